"""From the label column to a number for each row."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from qkhw.data.cells import LARGEST_NUMBER, is_number
from qkhw.data.labels import Labels, unlabelled_note
from qkhw.data.table import Table
from qkhw.errors import InputError

_FEWEST_ROWS = 10
_BANDS = 4
# A change of unit, then rounding, leaves this much of a correlation.
_CORRELATION_OF_A_COPY = 0.9999


class Targets(Labels):
    """All rows are one stratum, so a split draws them at random."""

    @classmethod
    def read(cls, table: Table, *, label_was_given: bool) -> tuple[Self, list[str]]:
        name, targets = table.source.columns[table.label_at], cls._of(table)
        y = targets.y[targets.strata >= 0]
        if len(y) < _FEWEST_ROWS:
            raise InputError(
                f"The label column {name!r} has {len(y)} numbers, and a regression needs {_FEWEST_ROWS}."
            )
        if np.ptp(y) <= 1e-13 * np.abs(y).max():
            raise InputError(
                f"The label column {name!r} is {y[0]:g} in every row; choose another with --label."
            )
        notes = [] if label_was_given else [f"The label is the last column, {name!r}."]
        if len(np.unique(y)) == 2:
            notes.append(f"{name!r} has only two values; if they are classes, leave out --task regression.")
        return targets, notes + unlabelled_note(table, np.flatnonzero(targets.strata < 0))

    def of_test_file(self, table: Table) -> Self:
        return self._of(table)

    @cached_property
    def bands(self) -> np.ndarray:
        """Quantiles, with equal values in one."""
        below = np.searchsorted(np.sort(self.y), self.y)
        return np.unique(below * _BANDS // len(self.y), return_inverse=True)[1]

    def is_copied_by(self, values: pd.Series) -> bool:
        if values.dtype.kind != "f" or len(values) < _FEWEST_ROWS:
            return False
        y = pd.Series(self.y[values.index], values.index)
        # By rank too, which finds a logarithm of the label. Few rows can share an order by chance.
        methods = ("pearson", "spearman") if values.nunique() >= 3 * _FEWEST_ROWS else ("pearson",)
        return y.nunique() > 1 and any(abs(values.corr(y, each)) > _CORRELATION_OF_A_COPY for each in methods)

    @classmethod
    def _of(cls, table: Table) -> Self:
        name, column = table.source.columns[table.label_at], table.columns[table.label_at]
        words, has_number = column.word_rows(), ~np.isnan(column.numbers)
        for row in words[:1]:
            word = table.labels[row][:40]
            if is_number(word):
                fix = "check the decimal mark (--decimal)"
            elif len(words) > has_number.sum():
                fix = "give a column of numbers with --label, or leave out --task regression for classes"
            else:
                fix = "write a plain number, or empty the cell"
            raise InputError(f"Line {table.lines[row]} has {word!r} in the label column {name!r}; {fix}.")
        for row in np.flatnonzero(np.abs(column.numbers) > LARGEST_NUMBER)[:1]:
            raise InputError(
                f"Line {table.lines[row]} has {column.numbers[row]:g} in the label column {name!r}; "
                "write a finite number of ordinary size, or empty the cell."
            )
        return cls(column.numbers, np.where(has_number, 0, -1))
