"""Operators pushed through noisy steps, for many rows at once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

from qkhw.simulate.transfer import Channel, fused_by_row
from qkhw.threads import THREADS

# A pass should stay in cache, but needs enough columns for its matrix products to be efficient.
_NUMBERS_PER_PASS, _FEWEST_COLUMNS = 1 << 16, 16
_ROWS_FUSED_AT_ONCE = 64
_LARGE = 4**5


def evolved(
    start: dict[int, np.ndarray], steps: Sequence[Channel], angles: np.ndarray, precision: type
) -> np.ndarray:
    """Product operators, (4, variants) at each position, through the steps: (rows, variants, 4^positions).

    The first position of `start` is the slowest index. `precision` is that of large operators.
    """
    variants, size = next(iter(start.values())).shape[1], 4 ** len(start)
    steps = [step.in_order(list(start)) for step in steps]
    together = _NUMBERS_PER_PASS // (size * _FEWEST_COLUMNS) * -(-_FEWEST_COLUMNS // variants)
    result = np.empty((len(angles), variants, size), precision if size >= _LARGE else float)
    fill, rows = (_fill_together, together) if together else (_fill_one_by_one, _ROWS_FUSED_AT_ONCE)
    for first in range(0, len(angles), rows):
        fill(result[first : first + rows], start, steps, angles[first : first + rows])
    return result


def _fill_together(
    result: np.ndarray, start: dict[int, np.ndarray], steps: Sequence[Channel], angles: np.ndarray
) -> None:
    rows, variants, size = result.shape
    tiled = {position: np.tile(operators.astype(result.dtype), rows) for position, operators in start.items()}
    turns = np.repeat([np.cos(angles.T), -np.sin(angles.T), np.sin(angles.T)], variants, axis=2)
    operators = _through(tiled, steps, turns.astype(result.dtype))
    result[:] = operators.reshape(size, -1).T.reshape(result.shape)


def _fill_one_by_one(
    result: np.ndarray, start: dict[int, np.ndarray], steps: Sequence[Channel], angles: np.ndarray
) -> None:
    """For operators that each fill the processor's cache."""
    rows, variants, _ = result.shape
    fused = fused_by_row(steps, angles, result.dtype)
    starts = [
        {at: operators[:, [variant]].astype(result.dtype) for at, operators in start.items()}
        for variant in range(variants)
    ]

    def fill(row: int) -> None:
        for variant, alone in enumerate(starts):
            result[row, variant] = _through(alone, fused[row], np.empty((3, 0, 1), result.dtype)).ravel()

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(fill, range(rows)))


def _through(start: dict[int, np.ndarray], steps: Sequence[Channel], turns: np.ndarray) -> np.ndarray:
    """`turns` holds cos, −sin and sin of the angles, as (3, slots, columns)."""
    operators = _Factors(start, turns.shape[2])
    for positions, matrix, slot, sign in steps:
        if matrix is None:
            operators.turn(positions[0], turns[0, slot], turns[1:, slot, None][::sign])
        else:
            operators.apply(positions, matrix.astype(turns.dtype, copy=False))
    return operators.whole(tuple(start))


class _Factors:
    """Operators, one to a column, as a product of small tensors that stay apart until a gate joins them.

    A tensor has an axis of four Paulis for each of its positions, and then the columns.
    """

    def __init__(self, start: dict[int, np.ndarray], columns: int) -> None:
        self._columns = columns
        self._axes_of: dict[int, tuple[int, ...]] = {position: (position,) for position in start}
        self._tensors = {self._axes_of[position]: first for position, first in start.items()}
        self._spares: dict[int, np.ndarray] = {}  # by size: fresh memory can cost as much as filling it

    def turn(self, position: int, cos: np.ndarray, sines: np.ndarray) -> None:
        """An rz, which mixes X and Y. `sines` has what each takes of the other."""
        axes = self._axes_of[position]
        both = self._tensors[axes].reshape(4 ** axes.index(position), 4, -1, self._columns)[:, 1:3]
        crossed = both[:, ::-1] * sines
        both *= cos
        both += crossed

    def apply(self, positions: tuple[int, ...], matrix: np.ndarray) -> None:
        axes, tensor = self._take(positions[0])
        if positions[-1] not in axes:
            other_axes, other = self._take(positions[-1])
            if tensor.size == 4 and other_axes[0] == positions[-1]:
                # A lone qubit of a lone operator goes into the gate, which then has a quarter of the inputs.
                matrix, tensor = tensor.ravel() @ matrix.reshape(16, 4, 4), other
            else:
                tensor = self._joined(tensor, other)
            axes += other_axes
        at = axes.index(positions[0])
        if axes[at : at + len(positions)] != positions:  # a product needs them side by side
            order = (*positions, *(position for position in axes if position not in positions))
            tensor, axes, at = _reordered(tensor, axes, order), order, 0
        before = tensor.reshape(4**at, matrix.shape[1], -1)
        spare = self._spares.pop(before.size * len(matrix) // matrix.shape[1], None)
        self._tensors[axes] = _applied(matrix, before, spare)
        self._axes_of |= dict.fromkeys(axes, axes)
        if len(axes) > 2:  # smaller ones may be the caller's
            self._spares[before.size] = before

    def whole(self, order: tuple[int, ...]) -> np.ndarray:
        axes = tuple(position for own in self._tensors for position in own)
        return _reordered(reduce(self._joined, self._tensors.values()), axes, order)

    def _take(self, position: int) -> tuple[tuple[int, ...], np.ndarray]:
        axes = self._axes_of[position]
        return axes, self._tensors.pop(axes)

    def _joined(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first.reshape(-1, 1, self._columns) * second.reshape(1, -1, self._columns)


def _applied(matrix: np.ndarray, tensor: np.ndarray, spare: np.ndarray | None) -> np.ndarray:
    """Along the middle axis. If the last has length 1, one tall product beats many with a vector."""
    before, _, after = tensor.shape
    shape = (before, len(matrix), after)
    result = np.empty(shape, tensor.dtype) if spare is None else spare.reshape(shape)
    if after == 1:
        return np.matmul(tensor[:, :, 0], matrix.T, out=result[:, :, 0])
    return np.matmul(matrix, tensor, out=result)


def _reordered(tensor: np.ndarray, axes: tuple[int, ...], order: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(tensor.reshape(*[4] * len(axes), -1).transpose(*map(axes.index, order), -1))
