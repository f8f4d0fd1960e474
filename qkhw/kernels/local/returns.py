"""The mean chance that a qubit is back at 0 after U†(x′)·U(x): as a program, and computed exactly."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from qkhw.devices import Device, Program, Section, Summary, route
from qkhw.errors import InputError
from qkhw.kernels.marginals import with_small_cones
from qkhw.maps import FeatureMap, Gate, angle_table, simplify
from qkhw.maps.simplify import without_constant_tail
from qkhw.maps.slots import there_and_back
from qkhw.simulate import cones
from qkhw.simulate.exact import Computed, bloch_vectors
from qkhw.simulate.statevector import MAX_ENTANGLED_QUBITS

_NUMBERS_AT_ONCE = 1 << 22
# Amplitudes times gates, for maps whose pairs have to be simulated one by one: about half an hour.
_MOST_WORK, _LARGEST_STATE = 2e12, 1 << 16
_QUICK_WORK_FOR_A_PAIR = 50_000


def simplified_gates(gates: Sequence[Gate]) -> tuple[Gate, ...]:
    """Constant last gates cancel against their inverses. A first CX stays: its inverse mixes two readings."""
    return simplify(gates, without_constant_tail, keep_readings=True)


@lru_cache(maxsize=256)
def return_program(feature_map: FeatureMap, device: Device) -> Program:
    circuit, shape, _ = route(with_small_cones(feature_map), device, simplified_gates)
    forward = Section(circuit, is_open_ended=True)
    return Program((forward, forward._replace(is_inverted=True)), shape, Summary.MARGINALS, "local overlap")


def can_simulate(feature_map: FeatureMap) -> bool:
    feature_map = _simplified(feature_map)
    is_small = len(feature_map.gates) << feature_map.qubits <= _QUICK_WORK_FOR_A_PAIR
    return is_small or cones.return_tapes(feature_map) is not None


def exact_gram(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray | None) -> Computed:
    """The mean of both orders of each pair."""
    feature_map = _simplified(feature_map)
    there = _mean_z(feature_map, X, X if Y is None else Y)
    back = there if Y is None else _mean_z(feature_map, Y, X)
    return Computed(0.5 + (there.values + back.values.T) / 4, there.error / 2)


@lru_cache(maxsize=256)
def _simplified(feature_map: FeatureMap) -> FeatureMap:
    return replace(feature_map, gates=simplified_gates(feature_map.gates))


def _mean_z(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray) -> Computed:
    if tapes := cones.return_tapes(feature_map):
        return Computed(cones.summed_returns(feature_map, tapes, X, Y) / feature_map.qubits)
    whole, pairs = there_and_back(feature_map), len(X) * len(Y)
    angles = feature_map.data_angles
    left, right = angle_table(angles, X), angle_table(angles, Y)

    def of_pairs(some: np.ndarray) -> Computed:
        found, error = bloch_vectors(whole, np.hstack([left[some // len(Y)], right[some % len(Y)]]))
        return Computed(found[..., 2].mean(axis=1), error)

    of_pairs(np.arange(1))  # a map that no number of rows would suit is refused as such
    state = 1 << whole.qubits if whole.qubits <= MAX_ENTANGLED_QUBITS else _LARGEST_STATE
    if pairs * len(whole.gates) * state > _MOST_WORK:
        raise InputError(
            f"this map is so deep that each of {pairs:,} pairs of rows has to be simulated by itself, which "
            "would take hours; use fewer rows, a shallower map or the projected kernel"
        )
    step = max(_NUMBERS_AT_ONCE // (1 + len(whole.gates)), 1)
    parts = [of_pairs(np.arange(first, min(first + step, pairs))) for first in range(0, pairs, step)]
    values = np.concatenate([part.values for part in parts]).reshape(len(X), len(Y))
    return Computed(values, max(part.error for part in parts))
