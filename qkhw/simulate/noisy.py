"""The fast noisy simulator: P(outcome | x, x′) = Tr[E(x′) ρ(x)].

ρ is pushed forward through the first half of the template and each outcome's effect E is pulled back
through the second, both as real vectors over Pauli strings. N² circuits become 2N and a matrix product.
"""

from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from itertools import product

import numpy as np

from qkhw.devices import Device, Op, Overlap, Tile
from qkhw.devices.native import PAULIS
from qkhw.simulate.noise import gate_noise

MAX_GROUP_QUBITS = 9
_NUMBERS_PER_PASS = 1 << 17  # what stays in cache
_NUMBERS_HELD = 1 << 24

_ONE, _X, _Y, _Z = np.eye(2), PAULIS["x"], PAULIS["y"], PAULIS["z"]
_UP, _DOWN = np.diag([1, 0]), np.diag([0, 1])
_UNITARIES = {
    "sx": (_ONE - 1j * _X) / np.sqrt(2),
    "x": _X,
    "cz": np.kron(_UP, _ONE) + np.kron(_DOWN, _Z),
    "cx": np.kron(_UP, _ONE) + np.kron(_DOWN, _X),
    "ecr": (np.kron(_X, _ONE) - np.kron(_Y, _X)) / np.sqrt(2),
}


def entangled_groups(overlap: Overlap, width: int) -> list[list[int]]:
    groups = [{position} for position in range(width)]
    for pair in {op.qubits for op in overlap.forward if len(op.qubits) == 2}:
        joined = set().union(*(group for group in groups if group.intersection(pair)))
        groups = [group for group in groups if not group & joined] + [joined]
    return sorted(map(sorted, groups))


def outcome_probabilities(
    overlap: Overlap, device: Device, tile: Tile, angles: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """For each pair of `angles` rows, the chance of all zeros and of a lone 1 at each position."""
    probabilities = np.ones((len(pairs), len(tile) + 1))
    for group in entangled_groups(overlap, len(tile)):
        # To this group, a lone 1 anywhere else looks like all zeros.
        own_outcome = [0] + [group.index(p) + 1 if p in group else 0 for p in range(len(tile))]
        probabilities *= _group_probabilities(overlap, device, tile, group, angles, pairs)[:, own_outcome]
    return probabilities.clip(0, 1)


def _group_probabilities(
    overlap: Overlap, device: Device, tile: Tile, group: list[int], angles: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    forward, mirror = ([op for op in half if op.qubits[0] in group] for half in overlap)
    zero_state = {position: np.array([[1.0], [0.0], [0.0], [1.0]]) for position in group}
    readings = {}
    for index, position in enumerate(group):
        qubit = device.qubits[tile[position]]
        reads_zero = (
            np.array([1 - qubit.flip_to_one + qubit.flip_to_zero, 0, 0, 1 - 2 * qubit.readout_error]) / 2
        )
        readings[position] = np.tile(reads_zero[:, None], len(group) + 1)
        readings[position][:, index + 1] = np.array([1, 0, 0, 0]) - reads_zero
    (lefts, left_of), (rights, right_of) = (np.unique(side, return_inverse=True) for side in pairs.T)
    left_step = max(_NUMBERS_HELD // 4 ** len(group) // 2, 1)
    right_step = max(min(left_step // (len(group) + 1), _NUMBERS_HELD // min(left_step, len(lefts)) // 8), 1)
    found = np.empty((len(pairs), len(group) + 1))
    for first_right in range(0, len(rights), right_step):
        rows = angles[rights[first_right : first_right + right_step]]
        effects = _evolved(readings, mirror[::-1], device, tile, rows, backwards=True)
        in_columns = np.flatnonzero(right_of // right_step == first_right // right_step)
        needed, needed_of = np.unique(left_of[in_columns], return_inverse=True)
        for first in range(0, len(needed), left_step):
            states = _evolved(
                zero_state, forward, device, tile, angles[lefts[needed[first : first + left_step]]]
            )
            table = (states[:, 0] @ effects.reshape(-1, effects.shape[2]).T).reshape(
                len(states), len(effects), -1
            )
            here = needed_of // left_step == first // left_step
            found[in_columns[here]] = table[needed_of[here] - first, right_of[in_columns[here]] - first_right]
    return found


@cache
def _ideal(name: str) -> np.ndarray:
    unitary = _UNITARIES[name]
    strings = [reduce(np.kron, letters) for letters in product([_ONE, _X, _Y, _Z], repeat=len(unitary) // 2)]
    turned = unitary @ np.array(strings) @ unitary.conj().T
    return np.einsum("iab,jba->ij", strings, turned).real / len(unitary)


@lru_cache(maxsize=8192)
def _noisy(name: str, device: Device, qubits: Tile) -> np.ndarray:
    return gate_noise(Op(name, tuple(range(len(qubits)))), device, qubits).transfer_matrix @ _ideal(name)


def _rz(turn: float | np.ndarray) -> np.ndarray:
    matrix = np.zeros((*np.shape(turn), 4, 4))
    matrix[..., 0, 0] = matrix[..., 3, 3] = 1
    matrix[..., 1, 1] = matrix[..., 2, 2] = np.cos(turn)
    matrix[..., 2, 1] = np.sin(turn)
    matrix[..., 1, 2] = -matrix[..., 2, 1]
    return matrix


def _evolved(
    start: dict[int, np.ndarray],
    ops: Sequence[Op],
    device: Device,
    tile: Tile,
    angles: np.ndarray,
    backwards: bool = False,
) -> np.ndarray:
    """Product operators, (4, variants) for each position, through the ops: (rows, variants, 4^positions)."""
    # Gates are fused into one 16 × 16 matrix per row for each stretch on a pair of positions.
    waiting = {position: np.eye(4) for position in start}
    blocks: list[tuple[tuple[int, ...], np.ndarray]] = []
    latest: dict[int, int] = {}
    for op in ops:
        if op.name == "rz":
            matrix = _rz(op.offset if op.slot is None else op.offset + op.sign * angles[:, op.slot])
        else:
            matrix = _noisy(op.name, device, tuple(tile[position] for position in op.qubits))
        matrix = matrix.mT if backwards else matrix
        a, b = op.qubits[0], op.qubits[-1]
        if a == b:
            waiting[a] = matrix @ waiting[a]
            continue
        matrix = matrix @ _side_by_side(waiting[a], waiting[b])
        waiting[a] = waiting[b] = np.eye(4)
        if latest.get(a, -1) == latest.get(b) and blocks[latest[a]][0] == op.qubits:
            blocks[latest[a]] = (op.qubits, matrix @ blocks[latest[a]][1])
        else:
            latest[a] = latest[b] = len(blocks)
            blocks.append((op.qubits, matrix))
    if not blocks:
        ((position, matrix),) = waiting.items()
        blocks.append(((position,), matrix))
    for index in set(latest.values()):
        pair, matrix = blocks[index]
        blocks[index] = (
            pair,
            _side_by_side(*(waiting[p] if latest[p] == index else np.eye(4) for p in pair)) @ matrix,
        )
    blocks = [(pair, np.broadcast_to(matrix, (len(angles), *matrix.shape[-2:]))) for pair, matrix in blocks]
    variants = next(iter(start.values())).shape[1]
    result = np.empty((len(angles), variants, 4 ** len(start)))
    step = max(_NUMBERS_PER_PASS // result[0].size, 1)
    for first in range(0, len(angles), step):
        rows = slice(first, first + step)
        result[rows] = _through(start, [(pair, matrix[rows]) for pair, matrix in blocks])
    return result


def _side_by_side(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = first[..., :, None, :, None] * second[..., None, :, None, :]
    return both.reshape(*both.shape[:-4], 16, 16)


def _through(
    start: dict[int, np.ndarray], blocks: Sequence[tuple[tuple[int, ...], np.ndarray]]
) -> np.ndarray:
    rows, variants = len(blocks[0][1]), next(iter(start.values())).shape[1]
    tensor = np.ones((rows, variants))
    axes: list[int] = []  # a position joins the tensor only when a block first needs it
    for pair, matrix in blocks:
        for position in pair:
            if position not in axes:
                tensor = start[position].T.reshape(variants, 4, *[1] * len(axes)) * tensor[:, :, None]
                axes.insert(0, position)
        order = [*pair, *(position for position in axes if position not in pair)]
        tensor = tensor.transpose(0, 1, *(2 + axes.index(position) for position in order))
        tensor = (matrix[:, None] @ tensor.reshape(rows, variants, matrix.shape[-1], -1)).reshape(
            tensor.shape
        )
        axes = order
    return tensor.transpose(0, 1, *(2 + axes.index(position) for position in start)).reshape(
        rows, variants, -1
    )
