"""One-qubit expectation values without noise, from light cones: at any width, if the circuit is shallow."""

from collections.abc import Sequence
from functools import lru_cache
from math import pi

import numpy as np

from qkhw.maps import FeatureMap, Gate, angle_table
from qkhw.simulate import tape
from qkhw.simulate.steps import Step, backwards, gate_matrix
from qkhw.simulate.tape import Recorder, Tape

MOST_TERMS = 8_000_000
_XYZ, _Z = (1, 2, 3), (3,)
_NUMBERS_AT_ONCE = 1 << 22

# A gate's name, qubits, and its angle unless that depends on the data.
_Skeleton = tuple[tuple[str, tuple[int, ...], float | None], ...]


def bloch_tapes(feature_map: FeatureMap, most_terms: int = MOST_TERMS) -> list[Tape] | None:
    """For each qubit's X, Y and Z. None if they would hold more than so many terms."""
    return _tapes(feature_map.qubits, _skeleton(feature_map.gates), False, most_terms)


def return_tapes(feature_map: FeatureMap) -> list[Tape] | None:
    """For each qubit's Z after U(x) and U†(x′), with the cut between the two."""
    return _tapes(feature_map.qubits, _skeleton(feature_map.gates), True, MOST_TERMS)


def bloch_vectors(feature_map: FeatureMap, tapes: Sequence[Tape], X: np.ndarray) -> np.ndarray:
    """As (rows, qubits, 3)."""
    found = np.empty((len(X), len(tapes), 3))
    step = max(_NUMBERS_AT_ONCE // (1 + len(feature_map.gates)), tape.LANES)
    for first in range(0, len(X), step):
        rows = X[first : first + step]
        lanes = _lanes(feature_map, rows)
        by_qubit = np.array([tape.values(each, lanes, 3) for each in tapes])
        found[first : first + step] = by_qubit.transpose(2, 0, 1)[: len(rows)]
    return found


def summed_returns(
    feature_map: FeatureMap, tapes: Sequence[Tape], X: np.ndarray, Y: np.ndarray
) -> np.ndarray:
    """The sum over qubits of ⟨Z⟩ in U†(y)·U(x)|0…0⟩, as (rows of X, rows of Y)."""
    left, right = _lanes(feature_map, X), _lanes(feature_map, Y)
    total = np.zeros((len(X), len(Y)))
    # Many qubits in each product, since one alone has too few strings to be worth a pass over the matrix.
    batch = np.cumsum([len(each.at_cut) for each in tapes]) * (len(X) + len(Y)) // _NUMBERS_AT_ONCE
    for together in np.split(np.arange(len(tapes)), np.flatnonzero(np.diff(batch)) + 1):
        states = np.vstack([tape.values_at_cut(tapes[at], left) for at in together])
        effects = np.vstack([tape.weights_at_cut(tapes[at], right) for at in together])
        total += states[:, : len(X)].T @ effects[:, : len(Y)]
    return total


def _lanes(feature_map: FeatureMap, rows: np.ndarray) -> np.ndarray:
    return tape.in_lanes(angle_table(feature_map.data_angles, rows))


def _skeleton(gates: Sequence[Gate]) -> _Skeleton:
    """A search's candidates often differ only in their angles, and then share their tapes."""
    return tuple(
        (name, qubits, 0.0 if angle is None else None if angle.features else angle.evaluate(()))
        for name, qubits, angle in gates
    )


def _tapes(width: int, skeleton: _Skeleton, and_back: bool, most_terms: int) -> list[Tape] | None:
    paired = [qubit for _, qubits, _ in skeleton if len(qubits) > 1 for qubit in qubits]
    are_small = len(set(paired)) == len(paired)
    return (_small_tapes if are_small else _large_tapes)(width, skeleton, and_back, most_terms)


def _recorded(width: int, skeleton: _Skeleton, and_back: bool, most_terms: int) -> list[Tape] | None:
    def steps(sign: int) -> list[Step]:
        columns = iter(range(len(skeleton)))
        return [
            Step(qubits, gate_matrix(name, sign * pi / 2), next(columns))
            if angle is None
            else Step(qubits, gate_matrix(name, sign * angle))
            for name, qubits, angle in skeleton
        ]

    recorder = Recorder(*backwards(width, steps(1), steps(-1)[::-1] if and_back else ()), 0.0, most_terms)
    return recorder.record_each(range(width), _Z if and_back else _XYZ)


# One layer of two-qubit gates gives tiny tapes. A deeper map's can take 160 MB.
_small_tapes, _large_tapes = lru_cache(maxsize=64)(_recorded), lru_cache(maxsize=4)(_recorded)
