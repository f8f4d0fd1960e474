"""The label column as a task reads it: classes in `classes`, or a number in `targets`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from qkhw.data.table import Table
from qkhw.data.wording import counted, listing


@dataclass(frozen=True)
class Labels(ABC):
    """One entry for each row of a table.

    Attributes:
        y: What is to be predicted.
        strata: Numbers from 0, each of which every side of a split gets its share of; -1 drops the row.
        names: What each value of `y` stands for, if they are codes.
    """

    y: np.ndarray
    strata: np.ndarray
    names: tuple[str, ...] = ()

    @classmethod
    @abstractmethod
    def read(cls, table: Table, *, label_was_given: bool) -> tuple[Self, list[str]]:
        """The labels and notes on them. Raises InputError for a column that cannot be predicted."""

    @classmethod
    @abstractmethod
    def of_array(cls, y: np.ndarray) -> Self:
        """From finite values of `y` itself, for every row. Raises InputError if they cannot be predicted."""

    @abstractmethod
    def of_test_file(self, table: Table) -> Self:
        """Another table's labels, with the same meaning. Raises InputError for one that has none here."""

    @property
    def bands(self) -> np.ndarray:
        """A few codes that are equal for alike labels, by which ids are found and features are ranked."""
        return self.strata

    def is_copied_by(self, values: pd.Series) -> bool:
        """Whether a column, indexed by row, is surely the label again in other words."""
        return False

    def agreement_with(self, values: pd.Series) -> float:
        """How nearly a column has the labels' own order, from 0 to 1; 0 if they have none."""
        return 0.0

    def varies_smoothly_with(self, values: pd.Series) -> bool:
        """Whether rows that are neighbours in this column have alike labels, as in a sweep."""
        return False

    def check_test(self, tested: np.ndarray, allow_unfamiliar: bool) -> None:
        """Raises InputError if these values of `y` cannot test a model of these labels."""
        return

    @property
    def counts(self) -> tuple[int, ...]:
        """The rows that have each of the names."""
        return tuple(int(np.count_nonzero(self.y == code)) for code in range(len(self.names)))

    def absent_from(self, strata: np.ndarray) -> list[str]:
        """The names, quoted, that none of these rows has."""
        return [repr(name) for code, name in enumerate(self.names) if code not in strata]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], strata=self.strata[rows])


def unlabelled_note(table: Table, rows: np.ndarray | list[int]) -> list[str]:
    lines = listing(map(str, table.lines[rows]), 5)
    return [f"Dropped {counted(len(rows), 'row')} with no label: line {lines}."] if len(rows) else []
