"""The state itself of a map of a few qubits. `statevector` has it only up to its last Clifford gates."""

from functools import lru_cache

import numpy as np

from qkhw.maps import FeatureMap, angle_table
from qkhw.simulate.unitaries import FIXED_GATES, unitaries

_MOST_REMEMBERED = 10_000  # amplitudes


def amplitudes(feature_map: FeatureMap, X: np.ndarray) -> np.ndarray:
    """As (rows, 2^qubits), with the first qubit as the slowest index."""
    angles = angle_table([gate.angle for gate in feature_map.gates if gate.angle is not None], X)
    gates = tuple(gate[:2] for gate in feature_map.gates)
    find = _remembered if len(X) << feature_map.qubits <= _MOST_REMEMBERED else _evolved
    return find(feature_map.qubits, gates, len(X), angles.T.tobytes())


def _evolved(
    width: int, gates: tuple[tuple[str, tuple[int, ...]], ...], rows: int, table: bytes
) -> np.ndarray:
    states, angles = np.zeros((rows, *[2] * width), complex), iter(np.frombuffer(table).reshape(-1, rows))
    states.reshape(rows, -1)[:, 0] = 1
    for name, qubits in gates:
        matrix = unitaries(name, 0.0 if name in FIXED_GATES else next(angles))
        axes, front = [1 + qubit for qubit in qubits], range(1, 1 + len(qubits))
        turned = matrix @ np.moveaxis(states, axes, front).reshape(rows, matrix.shape[-1], -1)
        states = np.moveaxis(turned.reshape(states.shape), front, axes)
    return np.ascontiguousarray(states.reshape(rows, -1))


_remembered = lru_cache(maxsize=256)(_evolved)  # a search's edit leaves most groups as they were
