"""Noisy native gates as Pauli transfer matrices, and operators pushed through them for many rows at once."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, reduce
from itertools import product
from typing import NamedTuple

import numba
import numpy as np

from qkhw.devices import Device, Op, Tile
from qkhw.devices.native import PAULIS
from qkhw.simulate.exact import turn_plane
from qkhw.simulate.noise import gate_noise

# A pass should stay in cache, but needs enough columns for its matrix products to be efficient.
_NUMBERS_PER_PASS, _FEWEST_COLUMNS = 1 << 16, 16
# Beyond a few, threads only wait for the GIL.
_THREADS = min(os.cpu_count() or 1, 4)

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


@lru_cache(maxsize=1024)  # every job of a run meets the same circuits on the same tiles
def noisy_steps(ops: tuple[Op, ...], device: Device, tile: Tile, backwards: bool = False) -> list[Step]:
    """The ops with their noise, or their adjoints in reverse."""
    steps = []
    for op in ops:
        steps.append(
            Step(tuple(sorted(op.qubits)), _rz(op.offset) if op.name == "rz" else _noisy(op, device, tile))
        )
        if op.slot is not None:
            steps.append(Step(op.qubits, None, op.slot, op.sign))
    if backwards:
        steps = [
            Step(at, None if matrix is None else matrix.T, slot, -sign)
            for at, matrix, slot, sign in steps[::-1]
        ]
    return _joining_late(_fused(steps))


def _joining_late(steps: Sequence[Step]) -> list[Step]:
    """In an equivalent order that does all it can on small tensors before a gate joins two of them."""
    ordered: list[Step] = []
    tensor_of = {position: position for step in steps for position in step.positions}
    while steps:
        first, second = tensor_of[steps[0].positions[0]], tensor_of[steps[0].positions[-1]]
        tensor_of = {position: first if own == second else own for position, own in tensor_of.items()}
        waiting, held_up = [], set[int]()
        for step in steps:
            a, b = step.positions[0], step.positions[-1]
            if a in held_up or b in held_up or tensor_of[a] != tensor_of[b]:
                waiting.append(step)
                held_up.update(step.positions)
            else:
                ordered.append(step)
        steps = waiting
    return ordered


def _fused(steps: Sequence[Step]) -> list[Step]:
    """With all that lies between data angles multiplied out."""
    kept: dict[int, Step] = {}
    latest: dict[int, int] = {}
    for index, step in enumerate(steps):
        positions, matrix = step.positions, step.matrix
        before = [latest.get(position, -1) for position in positions]
        last = kept.get(before[0])
        if matrix is not None and last and last.matrix is not None and before[0] == before[-1]:
            if len(positions) < len(last.positions):
                matrix = _widened(matrix, last.positions.index(positions[0]))
            kept[before[0]] = Step(last.positions, matrix @ last.matrix)
            continue
        for side, earlier in enumerate(before if len(positions) == 2 else ()):
            if (lone := kept.get(earlier)) and lone.matrix is not None and len(lone.positions) == 1:
                matrix = matrix @ _widened(lone.matrix, side)
                step = Step(positions, matrix)
                del kept[earlier]
        kept[index] = step
        latest[positions[0]] = latest[positions[-1]] = index
    return list(kept.values())


def evolved(start: dict[int, np.ndarray], steps: Sequence[Step], angles: np.ndarray) -> np.ndarray:
    """Product operators, (4, variants) at each position, through the steps: (rows, variants, 4^positions)."""
    variants, size = next(iter(start.values())).shape[1], 4 ** len(start)
    result = np.empty((len(angles), variants, size))
    if rows := _NUMBERS_PER_PASS // (size * _FEWEST_COLUMNS) * -(-_FEWEST_COLUMNS // variants):
        for first in range(0, len(angles), rows):
            turns = np.repeat(angles[first : first + rows].T, variants, axis=1)
            result[first : first + rows] = (
                _through(start, steps, turns).reshape(size, -1).T.reshape(-1, variants, size)
            )
        return result

    # One operator fills the cache. Each goes alone, and with its row's angles known every rz fuses away too.
    def evolve(row: int) -> None:
        turns = angles[row]
        own = _fused([Step(at, _rz(sign * turns[slot]) if m is None else m) for at, m, slot, sign in steps])
        for variant in range(variants):
            alone = {position: operators[:, [variant]] for position, operators in start.items()}
            result[row, variant] = _through(alone, own, turns[:, None]).ravel()

    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(evolve, range(len(angles))))
    return result


def _through(start: dict[int, np.ndarray], steps: Sequence[Step], turns: np.ndarray) -> np.ndarray:
    # Positions stay in small tensors of their own until a gate joins them. The last axis is the columns.
    columns = turns.shape[1]
    axes_of: dict[int, tuple[int, ...]] = {position: (position,) for position in start}
    tensors = {axes_of[at]: np.tile(first, columns // first.shape[1]) for at, first in start.items()}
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
            tensor = _applied(matrix, tensor.reshape(4**at, len(matrix), -1))
        else:
            _turn(tensor.reshape(4**at, 4, -1, columns), np.cos(turns[slot]), sign * np.sin(turns[slot]))
        tensors[axes] = tensor
        axes_of |= dict.fromkeys(axes, axes)
    ((axes, tensor),) = tensors.items()
    return _reordered(tensor, axes, tuple(start))


def _applied(matrix: np.ndarray, tensor: np.ndarray) -> np.ndarray:
    """Along the middle axis. If the last has length 1, one tall product beats many with a vector."""
    return tensor[:, :, 0] @ matrix.T if tensor.shape[2] == 1 else matrix @ tensor


@numba.njit("void(f8[:, :, :, ::1], f8[::1], f8[::1])", cache=True, nogil=True)
def _turn(planes: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> None:
    """An rz on the second axis, where it turns X into Y."""
    for before in range(planes.shape[0]):
        for after in range(planes.shape[2]):
            turn_plane(planes[before, 1, after], planes[before, 2, after], cos, sin, 1.0)


def _reordered(tensor: np.ndarray, axes: tuple[int, ...], order: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(tensor.reshape(*[4] * len(axes), -1).transpose(*map(axes.index, order), -1))


def _widened(matrix: np.ndarray, side: int) -> np.ndarray:
    """A one-qubit matrix on the first (0) or second (1) of two positions."""
    pair = (matrix, _STILL) if side == 0 else (_STILL, matrix)
    return (pair[0][:, None, :, None] * pair[1][:, None]).reshape(16, 16)


def _rz(turn: float) -> np.ndarray:
    matrix = _STILL.copy()
    matrix[1, 1] = matrix[2, 2] = math.cos(turn)
    matrix[2, 1], matrix[1, 2] = math.sin(turn), -math.sin(turn)
    return matrix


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
