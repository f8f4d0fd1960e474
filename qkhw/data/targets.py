"""From the label column to a number for each row."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from qkhw.data.cells import LARGEST_NUMBER, is_number, resembles_number
from qkhw.data.labels import Labels, unlabelled_note
from qkhw.data.leaks import is_named_as_id
from qkhw.data.outliers import is_code, usual_range
from qkhw.data.table import Table
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError

_FEWEST_ROWS = 10
_BANDS = 4
_SMOOTH_CORRELATION = 0.5


class Targets(Labels):
    """All rows are one stratum, so a split draws them at random."""

    @classmethod
    def read(cls, table: Table, *, label_was_given: bool) -> tuple[Self, list[str]]:
        name, y = table.source.columns[table.label_at], _numbers(table)
        if problem := _why_unusable(name, y[~np.isnan(y)], label_was_given):
            raise InputError(f"The label column {name!r} {problem}.")
        targets, notes = cls._without_codes(table, y, y[~np.isnan(y)])
        if len(np.unique(targets.y[targets.strata >= 0])) == 2:
            notes.append(f"{name!r} has only two values; if they are classes, leave out --task regression.")
        chosen = [] if label_was_given else [f"The label is the last column, {name!r}."]
        return targets, [*chosen, *unlabelled_note(table, np.flatnonzero(np.isnan(y))), *notes]

    @classmethod
    def of_array(cls, y: np.ndarray) -> Self:
        if np.ptp(y) <= 1e-13 * np.abs(y).max():
            raise InputError(f"y is {y[0]:g} in every row, so there is nothing to predict")
        if not 1 / LARGEST_NUMBER < np.ptp(y) < LARGEST_NUMBER:
            raise InputError(f"y varies by {np.ptp(y):g}; give it in another unit")
        return cls(y, np.zeros(len(y), int))

    def of_test_file(self, table: Table) -> Self:
        y = _numbers(table)
        return self._without_codes(table, y, np.concatenate([self.y, y[~np.isnan(y)]]))[0]

    @cached_property
    def bands(self) -> np.ndarray:
        """Quantiles, with equal values in one."""
        below = np.searchsorted(np.sort(self.y), self.y)
        return np.unique(below * _BANDS // len(self.y), return_inverse=True)[1]

    def agreement_with(self, values: pd.Series) -> float:
        """By rank, which finds a logarithm of the label too, and which no single row can sway."""
        y = pd.Series(self.y[values.index], values.index)
        if values.dtype.kind != "f" or len(y) < _FEWEST_ROWS or min(y.nunique(), values.nunique()) < 2:
            return 0.0
        return abs(values.rank().corr(y.rank()))

    def varies_smoothly_with(self, values: pd.Series) -> bool:
        in_order = pd.Series(self.y[values.sort_values().index]).rank()
        can_tell = min(in_order[1:].nunique(), in_order[:-1].nunique()) > 1
        return can_tell and in_order.autocorr() > max(_SMOOTH_CORRELATION, 3 / len(values) ** 0.5)

    def check_test(self, tested: np.ndarray, allow_unfamiliar: bool) -> None:
        if not np.ptp(tested):
            raise InputError(
                f"The label is {tested[0] + 0.0:g} throughout the {counted(len(tested), 'test row')}; "
                "leave more rows for the test, or use `qkhw predict` for rows without labels."
            )
        low, high = self.y.min(), self.y.max()
        far = (tested < 2 * low - high) | (tested > 2 * high - low)
        if 2 * far.sum() > len(tested) and not allow_unfamiliar:
            raise InputError(
                f"The test rows' label is far outside {low:g} to {high:g} in {far.sum():,} of "
                f"{len(tested):,} rows (such as {tested[far][0]:g}). "
                "Check the units, or give --allow-unfamiliar (allow_unfamiliar=True in Python)."
            )

    @classmethod
    def _without_codes(cls, table: Table, y: np.ndarray, peers: np.ndarray) -> tuple[Self, list[str]]:
        codes, others = wild_labels(y, peers)
        strata = np.where(np.isnan(y), -1, 0)
        strata[codes] = -1

        def where(rows: list[int]) -> str:
            return listing((f"{y[row]:g} on line {table.lines[row]}" for row in rows), 4)

        notes = []
        if codes:
            notes.append(
                f"Dropped {counted(len(codes), 'row')} whose label is a code for missing: {where(codes)}."
            )
        if others:
            notes.append(
                f"Some labels lie far from all the others, and will dominate the fit: {where(others)}."
            )
        return cls(y, strata), notes


def wild_labels(y: np.ndarray, peers: np.ndarray) -> tuple[list[int], list[int]]:
    """The rows whose wild value is written like a code for "missing", and those whose may be true."""
    low, high = usual_range(peers)
    wild = np.flatnonzero((y < low) | (y > high)).tolist()
    codes = [row for row in wild if is_code(y[row])]
    return codes, sorted(set(wild) - set(codes))


def _numbers(table: Table) -> np.ndarray:
    """NaN where the label is missing."""
    name, column = table.source.columns[table.label_at], table.columns[table.label_at]
    words = column.word_rows()
    for row in words[:1]:
        word = table.labels[row][:40]
        if is_number(word):
            fix = "check the decimal mark (--decimal)"
        elif resembles_number(word) or 2 * len(words) < len(table.labels):
            fix = "write a plain number without a unit or sign of currency, or empty the cell"
        else:
            fix = "give a column of numbers with --label, or leave out --task regression for classes"
        raise InputError(f"Line {table.lines[row]} has {word!r} in the label column {name!r}; {fix}.")
    for row in np.flatnonzero(np.abs(column.numbers) > LARGEST_NUMBER)[:1]:
        raise InputError(
            f"Line {table.lines[row]} has {column.numbers[row]:g} in the label column {name!r}; "
            f"write a number within ±{LARGEST_NUMBER:g}, or empty the cell."
        )
    return column.numbers


def _why_unusable(name: str, y: np.ndarray, was_given: bool) -> str | None:
    if len(y) < _FEWEST_ROWS:
        return f"has {len(y)} numbers, and a regression needs {_FEWEST_ROWS}"
    if np.ptp(y) <= 1e-13 * np.abs(y).max():
        return f"is {y[0]:g} in every row; choose another with --label"
    if np.ptp(y) < 1 / LARGEST_NUMBER:
        return f"varies by less than {1 / LARGEST_NUMBER:g}; write it in a smaller unit"
    if not was_given and np.array_equal(y, y.round()) and is_named_as_id(name, pd.Series(y), is_text=False):
        return "looks like an id; name the column to predict with --label"
    return None
