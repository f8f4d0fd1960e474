"""Noisy native gates as Pauli transfer matrices, and operators pushed through them for many rows at once."""

from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from itertools import product
from math import cos, sin
from typing import NamedTuple

import numpy as np

from qkhw.devices import Device, Op, Tile
from qkhw.devices.native import PAULIS
from qkhw.simulate.noise import gate_noise

# A pass should stay in cache, but needs enough columns for its matrix products to be efficient.
_NUMBERS_PER_PASS, _FEWEST_COLUMNS = 1 << 16, 16

_ONE, _X, _Y, _Z = np.eye(2), PAULIS["x"], PAULIS["y"], PAULIS["z"]
_UP, _DOWN = np.diag([1, 0]), np.diag([0, 1])
_STILL = np.eye(4)
_UNITARIES = {
    "sx": (_ONE - 1j * _X) / np.sqrt(2),
    "x": _X,
    "cz": np.kron(_UP, _ONE) + np.kron(_DOWN, _Z),
    "cx": np.kron(_UP, _ONE) + np.kron(_DOWN, _X),
    "ecr": (np.kron(_X, _ONE) - np.kron(_Y, _X)) / np.sqrt(2),
}


class Step(NamedTuple):
    """A matrix that is the same for every row, or else an rz by one of the row's angles."""

    positions: tuple[int, ...]
    matrix: np.ndarray | None
    slot: int = 0
    sign: int = 1


def fused_steps(ops: Sequence[Op], device: Device, tile: Tile, backwards: bool = False) -> list[Step]:
    """The noisy ops, or their adjoints in reverse, with all that lies between data angles multiplied out."""
    steps: dict[int, Step] = {}
    latest: dict[int, int] = {}
    for index, op in enumerate(reversed(ops) if backwards else ops):
        positions = tuple(sorted(op.qubits))
        matrix = _rz(op.offset) if op.name == "rz" else _noisy(op, device, tile)
        matrix = matrix.T if backwards else matrix
        before = [latest.get(position, -1) for position in positions]
        last = steps.get(before[0])
        if last and last.matrix is not None and before[0] == before[-1]:
            if len(positions) < len(last.positions):
                matrix = _widened(matrix, last.positions.index(positions[0]))
            steps[before[0]] = last._replace(matrix=matrix @ last.matrix)
        else:
            for side, earlier in enumerate(before):
                if (lone := steps.get(earlier)) and lone.matrix is not None and len(lone.positions) == 1:
                    matrix = matrix @ _widened(lone.matrix, side)
                    del steps[earlier]
            steps[2 * index] = Step(positions, matrix)
            latest |= dict.fromkeys(positions, 2 * index)
        if op.slot is not None:
            steps[2 * index + 1] = Step(positions, None, op.slot, -op.sign if backwards else op.sign)
            latest[positions[0]] = 2 * index + 1
    return list(steps.values())


def evolved(start: dict[int, np.ndarray], steps: Sequence[Step], angles: np.ndarray) -> np.ndarray:
    """Product operators, (4, variants) at each position, through the steps: (4^positions, rows, variants)."""
    variants = next(iter(start.values())).shape[1]
    result = np.empty((4 ** len(start), len(angles), variants))
    rows = -(-max(_NUMBERS_PER_PASS // len(result), _FEWEST_COLUMNS) // variants)
    for first in range(0, len(angles), rows):
        turns = np.repeat(angles[first : first + rows].T, variants, axis=1)
        part = result[:, first : first + rows]
        part[:] = _through(start, steps, np.cos(turns), np.sin(turns)).reshape(part.shape)
    return result


def _through(
    start: dict[int, np.ndarray], steps: Sequence[Step], cos: np.ndarray, sin: np.ndarray
) -> np.ndarray:
    # Positions stay in small tensors of their own until a gate joins them. The last axis is the columns.
    columns = cos.shape[1]
    axes_of = {position: (position,) for position in start}
    tensors = {(position,): np.tile(first, columns // first.shape[1]) for position, first in start.items()}
    for positions, matrix, slot, sign in steps:
        axes = axes_of[positions[0]]
        tensor = tensors.pop(axes)
        if positions[-1] not in axes:
            others = axes_of[positions[-1]]
            tensor = tensor.reshape(-1, 1, columns) * tensors.pop(others).reshape(1, -1, columns)
            axes += others
        at = axes.index(positions[0])
        if axes[at : at + len(positions)] != positions:
            order = (*positions, *(position for position in axes if position not in positions))
            tensor, axes, at = _reordered(tensor, axes, order), order, 0
        if matrix is not None:
            tensor = matrix @ tensor.reshape(4**at, len(matrix), -1)
        else:
            _turn(tensor.reshape(4**at, 4, -1, columns), cos[slot], sign * sin[slot])
        tensors[axes] = tensor
        axes_of |= dict.fromkeys(axes, axes)
    ((axes, tensor),) = tensors.items()
    return _reordered(tensor, axes, tuple(start))


def _turn(planes: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> None:
    x, y = planes[:, 1], planes[:, 2]
    into_y, into_x = x * sin, y * sin
    x *= cos
    x -= into_x
    y *= cos
    y += into_y


def _reordered(tensor: np.ndarray, axes: tuple[int, ...], order: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(tensor.reshape(*[4] * len(axes), -1).transpose(*map(axes.index, order), -1))


def _widened(matrix: np.ndarray, side: int) -> np.ndarray:
    """A one-qubit matrix on the first (0) or second (1) of two positions."""
    pair = (matrix, _STILL) if side == 0 else (_STILL, matrix)
    return (pair[0][:, None, :, None] * pair[1][:, None]).reshape(16, 16)


@lru_cache(maxsize=1024)
def _rz(turn: float) -> np.ndarray:
    return np.array([[1, 0, 0, 0], [0, cos(turn), -sin(turn), 0], [0, sin(turn), cos(turn), 0], [0, 0, 0, 1]])


def _noisy(op: Op, device: Device, tile: Tile) -> np.ndarray:
    """With the lower position as the slower index."""
    matrix = _on_qubits(op.name, device, tuple(tile[position] for position in op.qubits))
    if op.qubits[0] > op.qubits[-1]:
        return matrix.reshape(4, 4, 4, 4).transpose(1, 0, 3, 2).reshape(16, 16)
    return matrix


@lru_cache(maxsize=8192)
def _on_qubits(name: str, device: Device, qubits: Tile) -> np.ndarray:
    return gate_noise(Op(name, tuple(range(len(qubits)))), device, qubits).transfer_matrix @ _ideal(name)


@cache
def _ideal(name: str) -> np.ndarray:
    unitary = _UNITARIES[name]
    strings = [reduce(np.kron, letters) for letters in product([_ONE, _X, _Y, _Z], repeat=len(unitary) // 2)]
    turned = unitary @ np.array(strings) @ unitary.conj().T
    return np.einsum("iab,jba->ij", strings, turned).real / len(unitary)
