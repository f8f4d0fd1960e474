"""The gates as matrices, with a gate's first qubit as the slower index."""

from functools import cache, reduce
from itertools import product

import numpy as np

from qkhw.devices.native import PAULIS

LETTERS = {"i": np.eye(2), **PAULIS}
_ONE, _X, _Y, _Z = LETTERS.values()
PROJECTORS = np.diag([1, 0]), np.diag([0, 1])

FIXED_GATES = {
    "h": (_X + _Z) / np.sqrt(2),
    "sx": (_ONE - 1j * _X) / np.sqrt(2),
    "x": _X,
    "cz": np.kron(PROJECTORS[0], _ONE) + np.kron(PROJECTORS[1], _Z),
    "cx": np.kron(PROJECTORS[0], _ONE) + np.kron(PROJECTORS[1], _X),
    "ecr": (np.kron(_X, _ONE) - np.kron(_Y, _X)) / np.sqrt(2),
}


def unitaries(name: str, angles: float | np.ndarray) -> np.ndarray:
    """Of a `Gate`. A rotation has a matrix for each angle."""
    if name in FIXED_GATES:
        return FIXED_GATES[name]
    half, axis = np.asarray(angles)[..., None, None] / 2, _axis(name[1:])
    return np.cos(half) * np.eye(len(axis)) - 1j * np.sin(half) * axis


def kron(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of square matrices in the last two axes. For small ones, several times as quick as NumPy's."""
    both = first[..., :, None, :, None] * second[..., None, :, None, :]
    size = first.shape[-1] * second.shape[-1]
    return both.reshape(*both.shape[:-4], size, size)


def transfer_matrix(unitary: np.ndarray) -> np.ndarray:
    """On one or two qubits."""
    strings = _strings(len(unitary) // 2)
    return np.einsum("iab,jba->ij", strings, unitary @ strings @ unitary.conj().T).real / len(unitary)


@cache
def _strings(qubits: int) -> np.ndarray:
    return np.array([reduce(np.kron, letters) for letters in product(LETTERS.values(), repeat=qubits)])


@cache
def _axis(letters: str) -> np.ndarray:
    return reduce(np.kron, [LETTERS[letter] for letter in letters])
