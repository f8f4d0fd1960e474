"""A map's unconnected groups, each as a map of its own. They are the same on every device."""

from dataclasses import replace
from functools import lru_cache

from qkhw.devices.routing import decomposed
from qkhw.kernels.fidelity.normal_form import simplified_gates
from qkhw.maps import FeatureMap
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
