"""The overlap of two rows' states: as a program for a device, and computed exactly."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from qkhw.devices import Device, Program, Section, Summary, route, typical_tile
from qkhw.devices.cost import survival_of_parts
from qkhw.kernels.fidelity.factors import WIDEST_FACTORISED
from qkhw.kernels.fidelity.normal_form import normal_form, simplified_gates
from qkhw.maps import FeatureMap
from qkhw.maps.layering import edges_of, groups_of
from qkhw.simulate import mps, statevector

_QUICK_STATE = 14
_SHORTEST_CHAIN = 10  # with fewer connected qubits, state vectors beat matrix product states
_WIDEST_COUNTED_APART = 6
_ROWS_FOR_A_FACTOR = 3


@lru_cache(maxsize=256)
def overlap_program(feature_map: FeatureMap, device: Device) -> Program:
    """U(x), a barrier and its mirror image. Only qubits that matter are kept: maybe none."""
    circuit, shape, _ = route(feature_map, device, simplified_gates)
    # A Qiskit backend merges the last turns for nothing, and its noise then meets the map's own state.
    forward = Section(circuit, is_open_ended=device.translation is None)
    groups = tuple(map(tuple, groups_of(circuit.qubits, edges_of(circuit.gates))))
    is_split = len(groups) > 1 and max(map(len, groups)) <= _WIDEST_COUNTED_APART
    sections = forward, forward._replace(is_inverted=True)
    return Program(sections, shape, Summary.LONE_ONES, "overlap", groups=groups if is_split else ())


def is_factorised(program: Program, rows: float = np.inf) -> bool:
    """Whether a matrix of so many rows has factors. With few, those would be as many as its entries."""
    widest = max(map(len, program.parts))
    return 0 < widest <= WIDEST_FACTORISED and rows >= _ROWS_FOR_A_FACTOR * 4**widest


def signals_of_parts(program: Program, device: Device) -> np.ndarray:
    """The share that calibration predicts for each, on a middling tile."""
    return survival_of_parts(program, device, typical_tile(device, program.shape))


def can_simulate(feature_map: FeatureMap) -> bool:
    return (
        feature_map.qubits <= _QUICK_STATE
        or mps.crossings(_simplified(feature_map)) <= mps.FEW_CROSSINGS
        or statevector.is_quick(normal_form(feature_map))
    )


def overlaps(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray | None = None) -> mps.Computed:
    """K(x, y) for the rows of X against those of Y, or against themselves, in the quickest way."""
    is_chain = _is_quicker_as_a_chain(feature_map, len(X), len(X if Y is None else Y))
    if is_chain or not statevector.can_simulate(normal_form(feature_map)):
        return mps.squared_overlaps(_simplified(feature_map), X, Y)
    return mps.Computed(statevector.squared_overlaps(normal_form(feature_map), X, Y))


def exact_gram(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    return overlaps(feature_map, X, Y).values


def _is_quicker_as_a_chain(feature_map: FeatureMap, rows: int, columns: int) -> bool:
    if feature_map.qubits < _SHORTEST_CHAIN:
        return False
    simplified = _simplified(feature_map)
    if feature_map.qubits > _QUICK_STATE:
        return mps.crossings(simplified) <= mps.FEW_CROSSINGS
    connected = max(map(len, groups_of(simplified.qubits, edges_of(simplified.gates))))
    return connected >= _SHORTEST_CHAIN and mps.is_short(simplified, rows, columns)


@lru_cache(maxsize=256)
def _simplified(feature_map: FeatureMap) -> FeatureMap:
    return replace(feature_map, gates=simplified_gates(feature_map.gates))
