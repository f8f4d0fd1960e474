"""Noise-free kernels, from one state per row."""

from collections.abc import Iterator, Sequence

import numpy as np

from qkhw.errors import InputError
from qkhw.maps import FeatureMap, Rotation, angle_table
from qkhw.simulate.compiling import compiled

MAX_ENTANGLED_QUBITS = 22
_AMPLITUDES_AT_ONCE = 1 << 23


def can_simulate(feature_map: FeatureMap) -> bool:
    return all(width <= MAX_ENTANGLED_QUBITS for width, _ in _groups(feature_map.rotations))


def exact_gram(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    """K(x, y) for the rows of X against those of Y, or against themselves."""
    gram = None
    for width, rotations in _groups(feature_map.rotations):
        if width > MAX_ENTANGLED_QUBITS:
            raise InputError(
                f"the feature map entangles {width} qubits, and exact simulation stops at "
                f"{MAX_ENTANGLED_QUBITS}; measure it on a device"
            )
        factor = _group_gram(width, rotations, X, Y)
        gram = factor if gram is None else np.multiply(gram, factor, out=gram)
    return np.ones((len(X), len(X if Y is None else Y))) if gram is None else gram


def _groups(rotations: Sequence[Rotation]) -> Iterator[tuple[int, list[Rotation]]]:
    """The rotations of each set of qubits that no rotation joins to another, renumbered from 0."""
    masks: list[int] = []
    for x, z, _ in rotations:
        support = x | z
        masks = [mask for mask in masks if not mask & support] + [
            support | sum(m for m in masks if m & support)
        ]
    if len(masks) == 1:
        yield masks[0].bit_count(), list(rotations)
        return
    for mask in masks:
        qubits = [qubit for qubit in range(mask.bit_length()) if mask >> qubit & 1]
        members = [r for r in rotations if (r.x | r.z) & mask]
        yield (
            len(qubits),
            [Rotation(_packed(x, qubits), _packed(z, qubits), angle) for x, z, angle in members],
        )


def _packed(mask: int, qubits: Sequence[int]) -> int:
    return sum((mask >> qubit & 1) << position for position, qubit in enumerate(qubits))


def _group_gram(width: int, rotations: Sequence[Rotation], X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
    paulis = np.array([(x, z, (x & z).bit_count()) for x, z, _ in rotations], dtype=np.int64)
    angles = [rotation.angle for rotation in rotations]

    def states(rows: np.ndarray) -> np.ndarray:
        return prepare_states(width, paulis, angle_table(angles, rows))

    columns = X if Y is None else Y
    gram = np.empty((len(X), len(columns)))
    step = min(max(_AMPLITUDES_AT_ONCE >> width, 1), 4096)
    for first_column in range(0, len(columns), step):
        right = states(columns[first_column : first_column + step])
        for first_row in range(first_column if Y is None else 0, len(X), step):
            on_diagonal = Y is None and first_row == first_column
            left = right if on_diagonal else states(X[first_row : first_row + step])
            block = gram[first_row : first_row + step, first_column : first_column + step]
            _squared_overlaps(left, right, block)
            if Y is None and not on_diagonal:
                gram[first_column : first_column + step, first_row : first_row + step] = block.T
    return gram


def _squared_overlaps(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    # Real products, since NumPy halves the work of A @ A.T but not of a complex A @ A†.
    half = left.shape[1] // 2
    np.square(left @ right.T, out=out)
    imaginary = left[:, :half] @ right[:, half:].T
    imaginary -= imaginary.T if left is right else left[:, half:] @ right[:, :half].T
    out += np.square(imaginary, out=imaginary)


_LANES = 16


@compiled(fastmath=True, inline="always")
def turn_plane(u: np.ndarray, v: np.ndarray, cos: np.ndarray, sin: np.ndarray, sign: float) -> None:
    for lane in range(len(cos)):
        first, second, turn = u[lane], v[lane], sign * sin[lane]
        u[lane] = cos[lane] * first - turn * second
        v[lane] = cos[lane] * second + turn * first


@compiled("f8[:, ::1](i8, i8[:, ::1], f8[:, ::1])", fastmath=True, nogil=True)
def prepare_states(width: int, paulis: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Each row's state as its real parts, then its imaginary parts; `paulis` holds (x, z, |x & z|)."""
    rows, size = len(angles), 1 << width
    states = np.empty((rows, 2 * size))
    # Rows run side by side in the last axis, so every inner loop is one vector operation.
    state = np.empty((size, 2, _LANES))
    cos, sin = np.ones(_LANES), np.zeros(_LANES)
    for first in range(0, rows, _LANES):
        lanes = min(_LANES, rows - first)
        state[0, 0], state[0, 1] = 1.0, 0.0
        reached = 1  # the normal form opens one qubit at a time, so early rotations see a small state
        for step in range(len(paulis)):
            x, z, ys = paulis[step]
            for lane in range(lanes):
                cos[lane] = np.cos(angles[first + lane, step] / 2)
                sin[lane] = np.sin(angles[first + lane, step] / 2)
            if x >= reached:
                state[reached : 2 * reached] = 0.0
                reached *= 2
            # -i·P sends |b⟩ to ±|b ^ x⟩ if P holds an odd number of Ys, and else to ±i|b ^ x⟩.
            crossed = 1 - (ys & 1)
            phase = 1.0 if (ys + 3) & 3 < 2 else -1.0
            for a in range(reached):
                b = a ^ x
                if b < a:
                    continue
                parity = a & z
                for shift in (16, 8, 4, 2, 1):
                    parity ^= parity >> shift
                from_a = -phase if parity & 1 else phase
                # The map from a to b and the one back are minus each other's transpose: plane rotations.
                turn_plane(state[a, 0], state[b, crossed], cos, sin, from_a)
                if a != b:
                    turn_plane(state[a, 1], state[b, 1 - crossed], cos, sin, -from_a if crossed else from_a)
        for start in range(0, size, 64):
            for lane in range(lanes):
                for index in range(start, min(start + 64, size)):
                    states[first + lane, index] = state[index, 0, lane]
                    states[first + lane, size + index] = state[index, 1, lane]
    return states
