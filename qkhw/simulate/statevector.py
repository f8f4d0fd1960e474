"""Overlaps and expectation values without noise, from one state vector per row."""

from collections.abc import Iterator, Sequence

import numpy as np

from qkhw.maps import Rotation, angle_table
from qkhw.maps.paulis import Pauli
from qkhw.simulate.compiling import compiled, is_worth_loading
from qkhw.simulate.overlaps import fill_squared_overlaps

MAX_ENTANGLED_QUBITS = 22
_AMPLITUDES_AT_ONCE = 1 << 23
_QUBITS_IN_ONE_PRODUCT = 4  # a pass over the matrix costs more than so few amplitudes
_PLAIN_SECONDS_FOR_AN_AMPLITUDE = 1e-8
_QUICK_WORK = 2e8  # amplitudes times rotations


def can_simulate(rotations: Sequence[Rotation]) -> bool:
    """Whether the functions here may be called."""
    return all(len(qubits) <= MAX_ENTANGLED_QUBITS for qubits, _ in _groups(rotations))


def is_quick(rotations: Sequence[Rotation]) -> bool:
    """Whether a row takes under about a tenth of a second."""
    work = sum(len(members) << len(qubits) for qubits, members in _groups(rotations))
    return can_simulate(rotations) and work <= _QUICK_WORK


def squared_overlaps(rotations: Sequence[Rotation], X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    """|⟨ψ(x)|ψ(y)⟩|² for the rows of X against those of Y, or against themselves."""
    gram = None
    for qubits, members in _groups(rotations, _QUBITS_IN_ONE_PRODUCT):
        factor = _group_gram(len(qubits), members, X, Y)
        gram = factor if gram is None else np.multiply(gram, factor, out=gram)
    return np.ones((len(X), len(X if Y is None else Y))) if gram is None else gram


def expectations(rotations: Sequence[Rotation], observables: Sequence[Pauli], X: np.ndarray) -> np.ndarray:
    """⟨ψ(x)|P|ψ(x)⟩ of Hermitian Paulis, as (rows, observables)."""
    values, turned = np.tile([1j**k for _, _, k in observables], (len(X), 1)), 0
    for qubits, members in _groups(rotations):
        turned |= sum(1 << qubit for qubit in qubits)
        parts = [(_packed(x, qubits), _packed(z, qubits)) for x, z, _ in observables]
        step = max(_AMPLITUDES_AT_ONCE >> (len(qubits) + 2), _LANES)
        for first in range(0, len(X), step):
            states = _states(len(qubits), members, X[first : first + step])
            values[first : first + step] *= _group_expectations(states, parts)
    # The other qubits are still in |0⟩, where a flip has no expectation.
    return values.real * [not x & ~turned for x, _, _ in observables]


def _groups(
    rotations: Sequence[Rotation], joined_up_to: int = 0
) -> Iterator[tuple[list[int], Sequence[Rotation]]]:
    """Each set of qubits that no rotation joins to another, with its rotations renumbered from 0.

    Small sets are put together, up to so many qubits.
    """
    masks: list[int] = []
    for x, z, _ in rotations:
        support = x | z
        masks = [mask for mask in masks if not mask & support] + [
            support | sum(m for m in masks if m & support)
        ]
    for at in reversed(range(1, len(masks))):
        if (masks[at - 1] | masks[at]).bit_count() <= joined_up_to:
            masks[at - 1] |= masks.pop(at)
    for mask in masks:
        qubits = [qubit for qubit in range(mask.bit_length()) if mask >> qubit & 1]
        if len(masks) == 1 and len(qubits) == mask.bit_length():
            yield qubits, rotations
            continue
        members = [r for r in rotations if (r.x | r.z) & mask]
        yield qubits, [Rotation(_packed(x, qubits), _packed(z, qubits), angle) for x, z, angle in members]


def _packed(mask: int, qubits: Sequence[int]) -> int:
    return sum((mask >> qubit & 1) << position for position, qubit in enumerate(qubits))


def _states(width: int, rotations: Sequence[Rotation], rows: np.ndarray) -> np.ndarray:
    paulis = np.array([(x, z, (x & z).bit_count()) for x, z, _ in rotations], dtype=np.int64)
    angles = np.ascontiguousarray(angle_table([rotation.angle for rotation in rotations], rows))
    plain_seconds = len(rotations) * (len(rows) << width) * _PLAIN_SECONDS_FOR_AN_AMPLITUDE
    return (_prepare_states if is_worth_loading(plain_seconds) else _plain_states)(width, paulis, angles)


def _plain_states(width: int, paulis: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """As `_prepare_states`, for work that is over before that could be loaded."""
    states = np.zeros((1 << width, len(angles)), complex)
    states[0], reached = 1, 1
    for (x, z, ys), half in zip(paulis.tolist(), angles.T / 2, strict=True):
        reached = max(reached, 1 << x.bit_length())
        sources, own = np.arange(reached) ^ x, states[:reached]
        flipped = own.take(sources, axis=0)
        flipped *= 1j ** (ys + 3) * np.sin(half)
        flipped.view(float)[:] *= np.where(np.bitwise_count(sources & z) & 1, -1.0, 1.0)[:, None]
        own.view(float)[:] *= np.cos(half).repeat(2)
        own += flipped
    return np.hstack([states.real.T, states.imag.T])


def _group_expectations(states: np.ndarray, parts: Sequence[tuple[int, int]]) -> np.ndarray:
    """⟨X^x Z^z⟩ for each part (x, z), as (rows, parts)."""
    found = {part: _pauli_expectations(states, *part) for part in set(parts)}
    return np.column_stack([found[part] for part in parts])


@compiled(fastmath=True, nogil=True)
def _pauli_expectations(states: np.ndarray, x: int, z: int) -> np.ndarray:
    size, found = states.shape[1] // 2, np.empty(len(states), np.complex128)
    for row, state in enumerate(states):
        real, imaginary = 0.0, 0.0
        for a in range(size):
            b, sign = a ^ x, 1.0 - 2.0 * _parity(a & z)
            real += sign * (state[b] * state[a] + state[size + b] * state[size + a])
            imaginary += sign * (state[b] * state[size + a] - state[size + b] * state[a])
        found[row] = complex(real, imaginary)
    return found


@compiled(inline="always")
def _parity(bits: int) -> int:
    for shift in (16, 8, 4, 2, 1):
        bits ^= bits >> shift
    return bits & 1


def _group_gram(width: int, rotations: Sequence[Rotation], X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
    columns = X if Y is None else Y
    gram = np.empty((len(X), len(columns)))
    step = min(max(_AMPLITUDES_AT_ONCE >> width, 1), 4096)
    for first_column in range(0, len(columns), step):
        right = _states(width, rotations, columns[first_column : first_column + step])
        for first_row in range(first_column if Y is None else 0, len(X), step):
            on_diagonal = Y is None and first_row == first_column
            left = right if on_diagonal else _states(width, rotations, X[first_row : first_row + step])
            block = gram[first_row : first_row + step, first_column : first_column + step]
            fill_squared_overlaps(left, right, block)
            if Y is None and not on_diagonal:
                gram[first_column : first_column + step, first_row : first_row + step] = block.T
    return gram


_LANES = 16


@compiled(fastmath=True, inline="always")
def _turn_plane(u: np.ndarray, v: np.ndarray, cos: np.ndarray, sin: np.ndarray, sign: float) -> None:
    for lane in range(len(cos)):
        first, second, turn = u[lane], v[lane], sign * sin[lane]
        u[lane] = cos[lane] * first - turn * second
        v[lane] = cos[lane] * second + turn * first


@compiled(fastmath=True, nogil=True)
def _prepare_states(width: int, paulis: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Each row's state as its real parts, then its imaginary parts; `paulis` holds (x, z, |x & z|)."""
    rows, size = len(angles), 1 << width
    states = np.empty((rows, 2 * size))
    # Rows run side by side in the last axis, so every inner loop is one vector operation.
    state = np.empty((size, 2, _LANES))
    cos, sin = np.ones(_LANES), np.zeros(_LANES)
    for first in range(0, rows, _LANES):
        lanes = min(_LANES, rows - first)
        state[0, 0], state[0, 1] = 1.0, 0.0
        reached = 1  # rotations that reach only the lower qubits see a small state
        for step in range(len(paulis)):
            x, z, ys = paulis[step]
            for lane in range(lanes):
                cos[lane] = np.cos(angles[first + lane, step] / 2)
                sin[lane] = np.sin(angles[first + lane, step] / 2)
            while x >= reached:
                state[reached : 2 * reached] = 0.0
                reached *= 2
            # -i·P sends |b⟩ to ±|b ^ x⟩ if P holds an odd number of Ys, and else to ±i|b ^ x⟩.
            crossed = 1 - (ys & 1)
            phase = 1.0 if (ys + 3) & 3 < 2 else -1.0
            for a in range(reached):
                b = a ^ x
                if b < a:
                    continue
                from_a = -phase if _parity(a & z) else phase
                # The map from a to b and the one back are minus each other's transpose: plane rotations.
                _turn_plane(state[a, 0], state[b, crossed], cos, sin, from_a)
                if a != b:
                    _turn_plane(state[a, 1], state[b, 1 - crossed], cos, sin, -from_a if crossed else from_a)
        state[reached:] = 0.0
        for start in range(0, size, 64):
            for lane in range(lanes):
                for index in range(start, min(start + 64, size)):
                    states[first + lane, index] = state[index, 0, lane]
                    states[first + lane, size + index] = state[index, 1, lane]
    return states
