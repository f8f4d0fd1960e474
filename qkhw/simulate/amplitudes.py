"""The state itself of a map of a few qubits. `statevector` has it only up to its last Clifford gates."""

import numpy as np

from qkhw.maps import FeatureMap, angle_table
from qkhw.simulate.unitaries import unitaries


def amplitudes(feature_map: FeatureMap, X: np.ndarray) -> np.ndarray:
    """As (rows, 2^qubits), with the first qubit as the slowest index."""
    states = np.zeros((len(X), *[2] * feature_map.qubits), complex)
    states.reshape(len(X), -1)[:, 0] = 1
    angles = iter(angle_table([gate.angle for gate in feature_map.gates if gate.angle is not None], X).T)
    for name, qubits, angle in feature_map.gates:
        matrix = unitaries(name, 0.0 if angle is None else next(angles))
        axes, front = [1 + qubit for qubit in qubits], range(1, 1 + len(qubits))
        turned = matrix @ np.moveaxis(states, axes, front).reshape(len(X), matrix.shape[-1], -1)
        states = np.moveaxis(turned.reshape(states.shape), front, axes)
    return states.reshape(len(X), -1)
