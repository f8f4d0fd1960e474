"""A map's unconnected groups, each as a map of its own. They are the same on every device."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from qkhw.devices.routing import decomposed
from qkhw.kernels.fidelity.normal_form import simplified_gates
from qkhw.maps import FeatureMap, angle_table
from qkhw.maps.layering import edges_of, groups_of, relabelled


@lru_cache(maxsize=256)
def group_maps(feature_map: FeatureMap) -> dict[tuple[int, ...], FeatureMap]:
    """By their qubits, in rising order, and without those that cannot change the kernel."""
    gates = decomposed(feature_map.gates, simplified_gates)
    return {
        tuple(group): replace(feature_map, qubits=len(group), gates=own)
        for group in groups_of(feature_map.qubits, edges_of(gates))
        if (own := relabelled(gates, group))
    }


def distinct_rows(feature_map: FeatureMap, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each set that turns every gate alike, and each row's place among those."""
    angles = [angle for each in group_maps(feature_map).values() for angle in each.data_angles]
    # Adding zero makes both zeros the same bytes.
    keys = list(map(bytes, angle_table(angles, rows) + 0.0))
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    of_rows = np.array([places[key] for key in keys], int)
    return np.unique(of_rows, return_index=True)[1], of_rows


def copies_among(
    feature_map: FeatureMap, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that turn every gate as some column does, and the first such column of each."""
    firsts, places = distinct_rows(feature_map, np.vstack([columns, rows]))
    originals = firsts[places[len(columns) :]]
    copies = np.flatnonzero(originals < len(columns))
    return copies, originals[copies]
