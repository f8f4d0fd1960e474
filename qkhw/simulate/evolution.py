"""Operators pushed through noisy steps, for many rows at once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

from qkhw.simulate.transfer import Channel, fused_for_rows
from qkhw.threads import THREADS

# A pass should stay in cache, but needs enough columns for its matrix products to be efficient.
_NUMBERS_SIDE_BY_SIDE, _FEWEST_COLUMNS = 1 << 16, 16
_NUMBERS_IN_A_STACK, _ROWS_FUSED_AT_ONCE = 1 << 19, 256
_LARGE, _SMALLEST_STACKED = 4**5, 4**6


def evolved(
    start: dict[int, np.ndarray], steps: Sequence[Channel], angles: np.ndarray, precision: type
) -> np.ndarray:
    """Product operators, (4, variants) at each position, through the steps: (rows, variants, 4^positions).

    The first position of `start` is the slowest index. `precision` is that of large operators.
    """
    variants, size = next(iter(start.values())).shape[1], 4 ** len(start)
    steps = [step.in_order(list(start)) for step in steps]
    result = np.empty((len(angles), variants, size), precision if size >= _LARGE else float)
    start = {position: first.astype(result.dtype) for position, first in start.items()}
    together = _NUMBERS_SIDE_BY_SIDE // (size * _FEWEST_COLUMNS) * -(-_FEWEST_COLUMNS // variants)
    is_stacked = size >= _SMALLEST_STACKED
    fill, rows = (_fill_in_stacks, _ROWS_FUSED_AT_ONCE) if is_stacked else (_fill_side_by_side, together)
    for first in range(0, len(angles), rows):
        fill(result[first : first + rows], start, steps, angles[first : first + rows])
    return result


def _fill_side_by_side(
    result: np.ndarray, start: dict[int, np.ndarray], steps: Sequence[Channel], angles: np.ndarray
) -> None:
    """Small operators share each gate's matrix, and turn by their own angles in between."""
    rows, variants, size = result.shape
    operators = _Factors({position: np.tile(first, rows)[None] for position, first in start.items()})
    cos, sin = np.cos(angles.T), np.sin(angles.T)
    turns = np.array([cos, -sin, sin], result.dtype).repeat(variants, axis=2)
    for positions, matrix, slot, sign in steps:
        if matrix is None:
            operators.turn(positions[0], turns[0, slot], turns[1:, slot, None][::sign])
        else:
            operators.apply(positions, matrix[None].astype(result.dtype, copy=False))
    result[:] = operators.whole(tuple(start)).reshape(size, -1).T.reshape(result.shape)


def _fill_in_stacks(
    result: np.ndarray, start: dict[int, np.ndarray], steps: Sequence[Channel], angles: np.ndarray
) -> None:
    """For large operators it pays to multiply each row's angles into its own gates."""
    _, variants, size = result.shape
    fused = [(at, matrices.astype(result.dtype)) for at, matrices in fused_for_rows(steps, angles)]
    firsts = {position: first.T[..., None] for position, first in start.items()}
    flat, height = result.reshape(-1, size), max(_NUMBERS_IN_A_STACK // size, 1)

    def fill(first: int) -> None:
        rows, kinds = np.divmod(np.arange(first, min(first + height, len(flat))), variants)
        operators = _Factors({position: own[kinds] for position, own in firsts.items()})
        for positions, matrices in fused:
            operators.apply(positions, matrices[rows] if matrices.ndim == 3 else matrices[None])
        flat[first : first + height] = operators.whole(tuple(start)).reshape(-1, size)

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(fill, range(0, len(flat), height)))


class _Factors:
    """Operators as products of small tensors, which stay apart until a gate joins them.

    A tensor is (stack, four Paulis for each of its positions, columns). Columns share a gate's matrix,
    and each layer of the stack may have its own. The tensors that it starts from are overwritten.
    """

    def __init__(self, start: dict[int, np.ndarray]) -> None:
        self._height, _, self._columns = next(iter(start.values())).shape
        self._axes_of: dict[int, tuple[int, ...]] = {position: (position,) for position in start}
        self._tensors = {self._axes_of[position]: first for position, first in start.items()}
        self._spares: dict[int, np.ndarray] = {}  # by size: fresh memory can cost as much as filling it

    def turn(self, position: int, cos: np.ndarray, sines: np.ndarray) -> None:
        """An rz, which mixes X and Y. `sines` has what each takes of the other."""
        axes = self._axes_of[position]
        slower = self._height * 4 ** axes.index(position)
        both = self._tensors[axes].reshape(slower, 4, -1, self._columns)[:, 1:3]
        crossed = both[:, ::-1] * sines
        both *= cos
        both += crossed

    def apply(self, positions: tuple[int, ...], matrices: np.ndarray) -> None:
        """`matrices` has one for each layer, or one for all."""
        axes, tensor = self._take(positions[0])
        if positions[-1] not in axes:
            other_axes, other = self._take(positions[-1])
            if len(axes) == self._columns == 1 and other_axes[0] == positions[-1]:
                # A lone qubit goes into the gate, which then has a quarter of the inputs.
                matrices = (tensor.reshape(-1, 1, 1, 4) @ matrices.reshape(-1, 16, 4, 4))[:, :, 0]
                tensor = other
            else:
                tensor = self._joined(tensor, other)
            axes += other_axes
        at = axes.index(positions[0])
        if axes[at : at + len(positions)] != positions:  # a product needs them side by side
            order = (*positions, *(position for position in axes if position not in positions))
            tensor, axes, at = _reordered(tensor, axes, order), order, 0
        outputs, inputs = matrices.shape[1:]
        before = tensor.reshape(self._height, 4**at, inputs, -1)
        spare = self._spares.pop(before.size * outputs // inputs, None)
        self._tensors[axes] = _applied(matrices, before, spare)
        self._axes_of |= dict.fromkeys(axes, axes)
        self._spares[before.size] = before

    def whole(self, order: tuple[int, ...]) -> np.ndarray:
        axes = tuple(position for own in self._tensors for position in own)
        return _reordered(reduce(self._joined, self._tensors.values()), axes, order)

    def _take(self, position: int) -> tuple[tuple[int, ...], np.ndarray]:
        axes = self._axes_of[position]
        return axes, self._tensors.pop(axes)

    def _joined(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        height, columns = self._height, self._columns
        return first.reshape(height, -1, 1, columns) * second.reshape(height, 1, -1, columns)


def _applied(matrices: np.ndarray, tensor: np.ndarray, spare: np.ndarray | None) -> np.ndarray:
    """Along the third axis. If the last has length 1, one tall product beats many with a vector."""
    height, before, _, after = tensor.shape
    shape = (height, before, matrices.shape[1], after)
    result = np.empty(shape, tensor.dtype) if spare is None else spare.reshape(shape)
    if after == 1:
        return np.matmul(tensor[..., 0], matrices.swapaxes(1, 2), out=result[..., 0])
    return np.matmul(matrices[:, None], tensor, out=result)


def _reordered(tensor: np.ndarray, axes: tuple[int, ...], order: tuple[int, ...]) -> np.ndarray:
    apart = tensor.reshape(len(tensor), *[4] * len(axes), -1)
    return np.ascontiguousarray(apart.transpose(0, *(1 + axes.index(position) for position in order), -1))
