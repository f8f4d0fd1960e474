"""From a table's columns to a circuit's features, the same way for training rows and new ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from qkhw.data.cells import Column, fold
from qkhw.data.features import Feature, check_numbers
from qkhw.data.reduction import Reduction
from qkhw.data.table import match_name
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError


@dataclass(frozen=True)
class Encoder:
    """One source column as numbers."""

    name: str
    position: int
    fill: float | str  # stands in for missing cells and unseen texts
    categories: tuple[str, ...] = ()

    @classmethod
    def fit(cls, feature: Feature, rows: np.ndarray) -> Self:
        column = feature.column.take(rows)
        if feature.is_text:
            counts = Counter(value for value in column.values() if value is not None) or Counter([""])
            return cls(feature.name, feature.position, counts.most_common(1)[0][0], tuple(sorted(counts)))
        known = column.numbers[~np.isnan(column.numbers)]
        return cls(feature.name, feature.position, float(np.median(known)) if len(known) else 0.0)

    @property
    def _flagged(self) -> tuple[str, ...]:
        """Two categories need only one 0/1 column, which saves a qubit."""
        return self.categories[1:] if len(self.categories) == 2 else self.categories

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={category}" for category in self._flagged) or (self.name,)

    def encode(self, column: Column, lines: np.ndarray) -> np.ndarray:
        if not self.categories:
            check_numbers(self.name, column, lines)
            return np.where(np.isnan(column.numbers), self.fill, column.numbers)[:, None]
        alike = {fold(category): category for category in self.categories}
        values = column.values()
        meant = {
            value: value if value in self.categories else alike.get(fold(value or ""), self.fill)
            for value in set(values)
        }
        return (np.array([meant[value] for value in values])[:, None] == self._flagged).astype(float)


@dataclass(frozen=True)
class Preprocessor:
    """Encoding, filling and reduction as fitted on the training rows, and the shape of their table."""

    encoders: tuple[Encoder, ...]
    table_width: int
    label_at: int | None
    has_header: bool
    decimal: str = "."
    reduction: Reduction = field(default_factory=Reduction)

    @property
    def columns(self) -> tuple[str, ...]:
        """The source columns that `transform` needs."""
        return tuple(encoder.name for encoder in self.encoders)

    @property
    def encoded_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.encoders for name in encoder.outputs)

    @property
    def features(self) -> tuple[str, ...]:
        return self.reduction.names(self.encoded_names)

    def locate(self, names: Sequence[str], has_header: bool) -> list[int]:
        """Where each of `columns` is in a new table: by name if both have names, or else by position."""
        if has_header and self.has_header:
            found = [match_name(name, names) for name in self.columns]
            if absent := [repr(name) for name, at in zip(self.columns, found, strict=True) if at is None]:
                raise InputError(
                    f"The column {listing(absent)} is missing; add it, or rename one of {listing(names)}."
                )
            return [at for at in found if at is not None]
        positions = [encoder.position for encoder in self.encoders]
        by_width = {len(positions): list(range(len(positions))), self.table_width: positions}
        if self.label_at is not None:
            by_width[self.table_width - 1] = [at - (at > self.label_at) for at in positions]
        if len(names) not in by_width:
            raise InputError(
                f"The rows have {counted(len(names), 'column')}; give "
                f"{' or '.join(map(str, sorted(by_width)))}, in the order of the training table."
            )
        return by_width[len(names)]

    def encode(self, columns: Sequence[Column], lines: np.ndarray) -> np.ndarray:
        """All encoded features, before reduction. `lines` numbers the rows for error messages."""
        full = np.empty((len(lines), len(self.encoded_names)))
        start = 0
        for encoder, column in zip(self.encoders, columns, strict=True):
            stop = start + len(encoder.outputs)
            full[:, start:stop] = encoder.encode(column, lines).reshape(len(lines), stop - start)
            start = stop
        return full

    def transform(self, rows: Any) -> np.ndarray:
        """The circuit's features for a DataFrame (columns by name) or a matrix (by position)."""
        if np.ndim(rows) != 2:
            raise InputError("The new rows must be a table or a matrix with one row per sample.")
        frame = pd.DataFrame(rows)
        has_header = any(isinstance(name, str) for name in frame.columns)
        positions = self.locate([str(name) for name in frame.columns], has_header)
        columns = [Column.parse(frame.iloc[:, at].to_numpy()) for at in positions]
        return self.reduction.apply(self.encode(columns, np.arange(len(frame)) + 1))

    def to_json(self) -> dict[str, Any]:
        return TypeAdapter(type(self)).dump_python(self, mode="json")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError:
            raise InputError("The saved description of the columns is damaged; export it again.") from None
