"""From a table's columns to a circuit's features, the same way for training rows and new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import StrictBool

from qkhw.data.cells import Column
from qkhw.data.encoder import Encoder
from qkhw.data.familiarity import Familiarity
from qkhw.data.reduction import Reduction
from qkhw.data.sources import Source, open_source
from qkhw.data.table import match_name
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError
from qkhw.options import FileOptions
from qkhw.stored import Count, Index, Stored, check_finite, require


@dataclass(frozen=True)
class Preprocessor(Stored):
    """Encoding, filling and reduction as fitted on the training rows, and the shape of their table."""

    encoders: tuple[Encoder, ...]
    table_width: Count
    label_at: Index | None
    has_header: StrictBool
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

    def open(self, path: Path, options: FileOptions) -> Source:
        """A file of rows to test or predict, read like the training table where it is unclear."""
        return open_source(path, options, self.columns if self.has_header else (), self.decimal, is_new=True)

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

    def transform(self, rows: Any, familiarity: Familiarity | None = None) -> np.ndarray:
        """The circuit's features for a DataFrame (columns by name) or a matrix (by position)."""
        if np.ndim(rows) != 2:
            raise InputError("The new rows must be a table or a matrix with one row per sample.")
        frame = pd.DataFrame(rows)
        has_header = any(isinstance(name, str) for name in frame.columns)
        positions = self.locate([str(name) for name in frame.columns], has_header)
        columns = [Column.parse(frame.iloc[:, at].to_numpy()) for at in positions]
        if familiarity:
            familiarity.add(columns)
        return self.reduction.apply(self.encode(columns, np.arange(len(frame)) + 1))

    def within(self, full: np.ndarray) -> Self:
        """The same with the whole ranges of these encoded rows."""
        starts = np.cumsum([0, *(len(encoder.outputs) for encoder in self.encoders)])
        encoders = (
            encoder.within(full[:, at], tamed=False)
            for encoder, at in zip(self.encoders, starts, strict=False)
        )
        return replace(self, encoders=tuple(encoders))

    def check_whole(self) -> None:
        check_finite(self.to_json())
        positions = {encoder.position for encoder in self.encoders} - {self.label_at}
        are_in_table = all(position < self.table_width for position in positions)
        require(are_in_table and 0 < len(positions) == len(self.encoders), "its columns do not fit its table")
        require(all(encoder.is_whole for encoder in self.encoders), "a column's encoding is damaged")
        require(self.reduction.takes(len(self.encoded_names)), "its reduction does not fit its columns")
        require(self.decimal in (".", ","), "its decimal mark is damaged")
