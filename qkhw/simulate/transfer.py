"""Noisy native gates as Pauli transfer matrices, fused into as few steps as the data angles allow."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np

from qkhw.devices import Device, Op, Tile
from qkhw.simulate.disturbances import disturbance_matrix, is_disturbance
from qkhw.simulate.noise import gate_noise
from qkhw.simulate.unitaries import FIXED_GATES, kron, transfer_matrix

_STILL = np.eye(4)

# Constant gates on one qubit, each as its name and any angle.
_Run = tuple[tuple[str, float], ...]


class Channel(NamedTuple):
    """A matrix that is the same for every row, or else an rz by one of the row's angles."""

    positions: tuple[int, ...]
    matrix: np.ndarray | None
    slot: int = 0
    sign: int = 1

    def in_order(self, order: list[int]) -> "Channel":
        """With the position that comes first in `order` as the slower index."""
        if self.matrix is None or order.index(self.positions[0]) <= order.index(self.positions[-1]):
            return self
        return Channel(self.positions[::-1], _swapped(self.matrix))


@lru_cache(maxsize=1024)  # every job of a run meets the same circuits on the same tiles
def noisy_steps(ops: tuple[Op, ...], device: Device, tile: Tile, backwards: bool = False) -> list[Channel]:
    """As `fused_steps`, in the order that suits dense operators."""
    return _joining_late(fused_steps(ops, device, tile, backwards))


def fused_steps(ops: Sequence[Op], device: Device, tile: Tile, backwards: bool = False) -> list[Channel]:
    """The ops with their noise, or their adjoints in reverse."""
    steps: list[Channel] = []
    waiting: dict[int, list[tuple[str, float]]] = defaultdict(list)

    def flush(*positions: int) -> None:
        for at in positions:
            if turns := waiting.pop(at, None):
                steps.append(Channel((at,), _run_of(tuple(turns), device, tile[at])))

    for op in ops:
        if len(op.qubits) == 2:
            a, b = op.qubits
            before = tuple(waiting.pop(a, ())), tuple(waiting.pop(b, ()))
            matrix = _after_runs(op.name, op.offset, before, device, (tile[a], tile[b]), a > b)
            steps.append(Channel((min(a, b), max(a, b)), matrix))
            continue
        waiting[op.qubits[0]].append((op.name, op.offset))
        if op.slot is not None:
            flush(*op.qubits)
            steps.append(Channel(op.qubits, None, op.slot, op.sign))
    flush(*waiting)
    if backwards:
        steps = [
            Channel(at, None if matrix is None else matrix.T, slot, -sign)
            for at, matrix, slot, sign in steps[::-1]
        ]
    return _fused(steps)


def fused_for_rows(steps: Sequence[Channel], angles: np.ndarray) -> list[tuple[tuple[int, ...], np.ndarray]]:
    """With the rows' angles known, every rz fuses away too. Matrices may have a first axis of rows."""
    turned: list[Channel] = []
    waiting: dict[int, np.ndarray] = {}  # runs on one qubit are multiplied out while they are small
    for at, matrix, slot, sign in steps:
        matrix = _rz(sign * angles[:, slot]) if matrix is None else matrix
        if len(at) == 1:
            waiting[at[0]] = matrix @ waiting[at[0]] if at[0] in waiting else matrix
        elif waiting.keys() & at:
            turned.append(Channel(at, matrix @ kron(*(waiting.pop(position, _STILL) for position in at))))
        else:
            turned.append(Channel(at, matrix))
    turned += [Channel((position,), matrix) for position, matrix in waiting.items()]
    return [(at, matrices) for at, matrices, _, _ in _fused(turned) if matrices is not None]


def _joining_late(steps: Sequence[Channel]) -> list[Channel]:
    """In an equivalent order that does all it can on small tensors before a gate joins two of them."""
    ordered: list[Channel] = []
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


def _fused(steps: Sequence[Channel]) -> list[Channel]:
    """With all that lies between data angles multiplied out."""
    kept: dict[int, Channel] = {}
    latest: dict[int, int] = {}
    for index, step in enumerate(steps):
        positions, matrix = step.positions, step.matrix
        before = [latest.get(position, -1) for position in positions]
        last = kept.get(before[0])
        if matrix is not None and last and last.matrix is not None and before[0] == before[-1]:
            if len(positions) < len(last.positions):
                matrix = _widened(matrix, last.positions.index(positions[0]))
            kept[before[0]] = Channel(last.positions, matrix @ last.matrix)
            continue
        for side, earlier in enumerate(before if len(positions) == 2 else ()):
            if (lone := kept.get(earlier)) and lone.matrix is not None and len(lone.positions) == 1:
                matrix = matrix @ _widened(lone.matrix, side)
                step = Channel(positions, matrix)
                del kept[earlier]
        kept[index] = step
        latest[positions[0]] = latest[positions[-1]] = index
    return list(kept.values())


def _widened(matrix: np.ndarray, side: int) -> np.ndarray:
    """A one-qubit matrix on the first (0) or second (1) of two positions."""
    return kron(matrix, _STILL) if side == 0 else kron(_STILL, matrix)


def _swapped(matrix: np.ndarray) -> np.ndarray:
    return matrix.reshape(4, 4, 4, 4).transpose(1, 0, 3, 2).reshape(16, 16)


def _rz(turn: float | np.ndarray) -> np.ndarray:
    """One matrix for each turn."""
    matrix, sin = np.zeros((*np.shape(turn), 4, 4)), np.sin(turn)
    matrix[..., 0, 0] = matrix[..., 3, 3] = 1
    matrix[..., 1, 1] = matrix[..., 2, 2] = np.cos(turn)
    matrix[..., 2, 1], matrix[..., 1, 2] = sin, -sin
    return matrix


_fixed_rz = lru_cache(maxsize=1024)(_rz)


@lru_cache(maxsize=8192)  # the same few stand between the other gates of all circuits
def _run_of(turns: _Run, device: Device, qubit: int) -> np.ndarray:
    matrices = (
        _fixed_rz(offset) if name == "rz" else _on_qubits(name, offset, device, (qubit,))
        for name, offset in turns
    )
    return reduce(lambda before, matrix: matrix @ before, matrices, _STILL)


@lru_cache(maxsize=4096)
def _after_runs(
    name: str, offset: float, runs: tuple[_Run, _Run], device: Device, qubits: Tile, swapped: bool
) -> np.ndarray:
    """A two-qubit gate with the runs before it. If `swapped`, its second qubit is the slower index."""
    before = kron(*(_run_of(run, device, qubit) for run, qubit in zip(runs, qubits, strict=True)))
    matrix = _on_qubits(name, offset, device, qubits) @ before
    return _swapped(matrix) if swapped else matrix


@lru_cache(maxsize=8192)
def _on_qubits(name: str, offset: float, device: Device, qubits: Tile) -> np.ndarray:
    if is_disturbance(name):
        return disturbance_matrix(name, offset, device, qubits)
    return gate_noise(Op(name, tuple(range(len(qubits)))), device, qubits).transfer_matrix @ _ideal(name)


@cache
def _ideal(name: str) -> np.ndarray:
    return transfer_matrix(FIXED_GATES[name])
