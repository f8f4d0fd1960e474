"""Between a Gram matrix and the distinct pairs of rows that have to be measured for it."""

import numpy as np

from qkhw.devices import Program
from qkhw.kernels.interface import GramRequest


class Pairs:
    """Rows with equal angles are one input, and an entry and its transpose one pair.

    Attributes:
        angles: The program's inputs.
        rows: The pairs of inputs, as (pairs, 2).
    """

    def __init__(self, wanted: GramRequest, program: Program, with_diagonal: bool) -> None:
        every_row = wanted.rows if wanted.columns is None else np.vstack([wanted.rows, wanted.columns])
        self.angles, inputs = program.inputs(every_row)
        left = inputs[: len(wanted.rows), None]
        right = left.T if wanted.columns is None else inputs[None, len(wanted.rows) :]
        size = len(self.angles)
        # Columns stay on the mirror side, where they are few. Between two columns the lower input goes first.
        swapped = (left > right) & np.isin(left, right) & np.isin(right, left)
        keys = np.where(swapped, right * size + left, left * size + right)
        # A kernel that no feature turns is 1 everywhere.
        self._measured = (left != right) | (with_diagonal and bool(program.angles))
        distinct, self._pair_of = np.unique(keys[self._measured], return_inverse=True)
        self.rows = np.column_stack(np.divmod(distinct, size))

    def matrix(self, by_pair: np.ndarray, unmeasured: float) -> np.ndarray:
        filled = np.full(self._measured.shape, unmeasured)
        filled[self._measured] = by_pair[self._pair_of]
        return filled
