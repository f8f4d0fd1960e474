"""One column of a table as numbers, and what the training rows showed of it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import StrictFloat

from qkhw.data.cells import Column, fold
from qkhw.data.features import Feature, check_numbers
from qkhw.data.outliers import usual_range
from qkhw.stored import Index

# A value is far if it lies beyond the training range by this share of it; more if the rows were few.
_MARGIN, _MARGIN_IN_ROWS = 0.25, 8
# Wild values are brought this near, in ranges: they stay apart, in case they mean something.
_TAMED_GAP = 0.5


@dataclass(frozen=True)
class Encoder:
    name: str
    position: Index
    fill: StrictFloat | str  # stands in for missing cells and unseen texts
    categories: tuple[str, ...] = ()
    # Angles wrap round, so a value beyond `near` counts as the nearer of `edges`.
    edges: tuple[StrictFloat, StrictFloat] | None = None
    near: tuple[StrictFloat, StrictFloat] | None = None
    gaps: StrictFloat = 0.0  # the share of training cells that were filled

    @classmethod
    def fit(cls, feature: Feature, train: np.ndarray, known: np.ndarray) -> Self:
        """`known` are the training and the validation rows, since a model is fitted to both."""
        column = feature.column.take(train)
        if feature.is_text:
            counts = Counter(value for value in column.values() if value is not None) or Counter([""])
            encoder = cls(feature.name, feature.position, counts.most_common(1)[0][0], tuple(sorted(counts)))
        else:
            numbers = column.numbers[~np.isnan(column.numbers)]
            encoder = cls(feature.name, feature.position, float(np.median(numbers)) if len(numbers) else 0.0)
        column = feature.column.take(known)
        return replace(encoder.within(column.numbers), gaps=float(encoder.empty(column).mean()))

    def within(self, numbers: np.ndarray, tamed: bool = True) -> Self:
        """The same with the range of these training values."""
        numbers = numbers[~np.isnan(numbers)]
        if self.categories or not len(numbers):
            return self
        low, high = _tame_range(numbers) if tamed else (float(numbers.min()), float(numbers.max()))
        margin = (high - low) * max(_MARGIN, _MARGIN_IN_ROWS / len(numbers))
        return replace(self, edges=(low, high), near=(low - margin, high + margin))

    @property
    def is_whole(self) -> bool:
        """Whether the parts fit together, which those of a damaged file may not."""
        if self.categories:
            return self.fill in self.categories
        if self.edges and self.near:
            in_order = self.near[0] <= self.edges[0] <= self.edges[1] <= self.near[1]
        else:
            in_order = self.edges == self.near
        return in_order and not isinstance(self.fill, str)

    @property
    def _flagged(self) -> tuple[str, ...]:
        """Two categories need only one 0/1 column, which saves a qubit."""
        return self.categories[1:] if len(self.categories) == 2 else self.categories

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={category}" for category in self._flagged) or (self.name,)

    def encode(self, column: Column, lines: np.ndarray) -> np.ndarray:
        if self.categories:
            meant = [self.fill if each is None else each for each in self._categories_of(column)]
            return (np.array(meant)[:, None] == self._flagged).astype(float)
        check_numbers(self.name, column, lines)
        numbers = column.numbers
        if self.edges:
            numbers = np.where(self.strange(column), numbers.clip(*self.edges), numbers)
        return np.where(np.isnan(numbers), self.fill, numbers)[:, None]

    def empty(self, column: Column) -> np.ndarray:
        if self.categories:
            return np.array([value is None for value in column.values()], dtype=bool)
        return np.isnan(column.numbers)

    def strange(self, column: Column) -> np.ndarray:
        """Which cells hold a far number, or a text that no training row had."""
        if self.categories:
            return np.array([each is None for each in self._categories_of(column)], bool) & ~self.empty(
                column
            )
        low, high = self.near or (-np.inf, np.inf)
        return (column.numbers < low) | (column.numbers > high)

    def _categories_of(self, column: Column) -> list[str | None]:
        alike, values = {fold(category): category for category in self.categories}, column.values()
        meant = {
            value: value if value in self.categories else alike.get(fold(value or ""))
            for value in set(values)
        }
        return [meant[value] for value in values]


def _tame_range(numbers: np.ndarray) -> tuple[float, float]:
    low, high = usual_range(numbers)
    room = _TAMED_GAP * (high - low)
    return float(max(numbers.min(), low - room)), float(min(numbers.max(), high + room))
