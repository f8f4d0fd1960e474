"""From one group's frequencies in all its Pauli bases to each row's pure state. It knows of no circuit."""

from functools import cache, reduce

import numpy as np

from qkhw.kernels.fidelity.products import unit
from qkhw.kernels.fidelity.states.bases import TURNS
from qkhw.kernels.mitigation import Estimate
from qkhw.simulate.unitaries import unitaries

_STEPS, _DAMPING = 10, 0.8
# Over the number of outcomes, this is added to a chance before it weighs one: readout blurs the smallest.
_BLUR = 0.03
_LEAST_SIGNAL = 0.05
_NUMBERS_AT_ONCE = 1 << 17

# The bra of each of one qubit's six outcomes: two for each basis.
_BRAS = (unitaries("ry", TURNS[:, 1]) @ unitaries("rz", TURNS[:, 0])).reshape(6, 2)


def reconstructed(frequencies: Estimate, allows_mixing: bool) -> Estimate:
    """The likeliest pure states, as (rows, amplitudes), and the variance of each row's in any one direction.

    `frequencies` are (rows, bases, outcomes), and may be negative after mitigation. Their variances are
    those of independent counts. If it `allows_mixing`, a row's state may have been mixed with plain noise.
    """
    values, variances = frequencies
    step = max(_NUMBERS_AT_ONCE // values[0].size, 1)
    parts = [
        _fitted(values[first : first + step], variances[first : first + step], allows_mixing)
        for first in range(0, len(values), step)
    ]
    return Estimate(*map(np.concatenate, zip(*parts, strict=True)))


def by_linear_inversion(frequencies: np.ndarray) -> np.ndarray:
    """The leading eigenvector of the matrix that would give just these frequencies."""
    rows, size = len(frequencies), frequencies.shape[2]
    qubits, matrix = size.bit_length() - 1, _qubit_by_qubit(frequencies)
    duals = (_BRAS.conj()[:, :, None] * _BRAS[:, None, :] - np.eye(2) / 3).reshape(6, 4)
    for _ in range(qubits):
        matrix = matrix.reshape(rows, 6, -1).swapaxes(1, 2) @ duals
    order = (0, *range(1, 2 * qubits, 2), *range(2, 2 * qubits + 1, 2))
    matrix = matrix.reshape(rows, *[2] * (2 * qubits)).transpose(order).reshape(rows, size, size)
    return np.linalg.eigh(matrix)[1][..., -1]


def _fitted(frequencies: np.ndarray, variances: np.ndarray, allows_mixing: bool) -> Estimate:
    """Fisher scoring. The bases tell about all directions much alike, so the information is one number."""
    states, size = by_linear_inversion(frequencies).astype(np.complex64), frequencies.shape[2]
    bras, excess = _bras(size), _qubit_by_qubit(frequencies).astype(np.float32) - 1 / size
    signal = np.ones((len(states), 1), np.float32)
    for _ in range(_STEPS):
        amplitudes = states @ bras.T
        chances = amplitudes.real**2 + amplitudes.imag**2
        ideal = chances - 1 / size
        if allows_mixing:
            signal = (_sums(excess, ideal) / _sums(ideal, ideal)).clip(_LEAST_SIGNAL, 1)
        expected = signal * ideal
        weights = 1 / (expected + (1 + _BLUR) / size)
        sensitivities = weights * chances * (1 - chances) * (2 * signal**2 / (size - 1))
        information = sensitivities.sum(axis=1, keepdims=True)
        slopes = 2 * signal * ((weights * (excess - expected) * amplitudes) @ bras.conj())
        slopes -= states * _sums(states.conj(), slopes)
        states = unit(states + _DAMPING * slopes / information)
    spread = _sums(sensitivities * weights, _qubit_by_qubit(variances)) / information**2
    return Estimate(unit(states.astype(complex)), spread[:, 0].clip(0))


def _sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)[:, None]


def _qubit_by_qubit(frequencies: np.ndarray) -> np.ndarray:
    """As (rows, 6^qubits), with each qubit's basis and outcome side by side."""
    rows, qubits = len(frequencies), frequencies.shape[2].bit_length() - 1
    order = (0, *(axis for qubit in range(1, qubits + 1) for axis in (qubit, qubits + qubit)))
    return frequencies.reshape(rows, *[3] * qubits, *[2] * qubits).transpose(order).reshape(rows, -1)


@cache
def _bras(size: int) -> np.ndarray:
    return reduce(np.kron, [_BRAS] * (size.bit_length() - 1)).astype(np.complex64)
