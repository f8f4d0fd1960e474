"""A column as numbers or as categories."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qkhw import limits
from qkhw.data.cells import LARGEST_NUMBER, Column, fold, is_number, resembles_number
from qkhw.data.classes import usual_spellings
from qkhw.data.leaks import is_named_as_id
from qkhw.data.table import Table
from qkhw.errors import InputError


@dataclass(frozen=True)
class Feature:
    position: int
    name: str
    column: Column
    is_text: bool

    @property
    def values(self) -> pd.Series:
        """The cells that are not empty, by row."""
        return pd.Series(self.column.words if self.is_text else self.column.numbers).dropna()

    @property
    def repeats(self) -> bool:
        return not self.values.is_unique


def as_id(table: Table, at: int) -> Feature:
    """A column whose values only name things, so that words may stand among its numbers."""
    name, column = table.source.columns[at], table.columns[at]
    if not len(column.word_rows()):
        return Feature(at, name, Column(column.numbers), is_text=False)
    words = np.array([None if value is None else fold(value) for value in column.values()], dtype=object)
    return Feature(at, name, Column(np.full(len(words), np.nan), words), is_text=True)


def check_numbers(name: str, column: Column, lines: np.ndarray) -> None:
    """Refuse a column of numbers that holds a word or an infinite value."""
    for row in column.word_rows()[:1]:
        word = column.values()[row]
        fix = "check the decimal mark (--decimal)" if is_number(word) else "write a plain number"
        raise InputError(
            f"Line {lines[row]} has {word[:40]!r} in the number column {name!r}; "
            f"{fix}, empty the cell, or leave the column out with --features."
        )
    for row in np.flatnonzero(np.abs(column.numbers) > LARGEST_NUMBER)[:1]:
        raise InputError(
            f"Line {lines[row]} has {column.numbers[row]:g} in column {name!r}; "
            "write a finite number of ordinary size, or empty the cell."
        )


def typed(table: Table, at: int) -> Feature:
    name, column = table.source.columns[at], table.columns[at]
    if _holds_numbers(column):
        if len(column.word_rows()) and is_named_as_id(name, (mixed := as_id(table, at)).values, True):
            return mixed
        check_numbers(name, column, table.lines)
        return Feature(at, name, Column(column.numbers), is_text=False)
    values = column.values()
    usual = usual_spellings(value for value in values if value is not None)
    words = np.array([usual.get(value) for value in values], dtype=object)
    return Feature(at, name, Column(np.full(len(words), np.nan), words), is_text=True)


def _holds_numbers(column: Column) -> bool:
    """Whether numbers were meant, so that a stray word is a mistake and not a category such as `5more`."""
    rows = column.word_rows()
    if len(rows) == 0:
        return True
    values = pd.Series(column.values()).dropna()
    numbers = np.count_nonzero(~np.isnan(column.numbers))
    if not too_varied(values) and column.is_whole():
        return len(rows) < min(3, numbers)
    sample = column.take(rows[:200]).values()
    dressed = len(rows) * np.mean([resembles_number(word) for word in sample])
    return bool(numbers + dressed >= 0.8 * (numbers + len(rows)))


def too_varied(values: pd.Series) -> bool:
    return values.nunique() > min(limits.CATEGORIES.most, max(2, len(values) / 2))
