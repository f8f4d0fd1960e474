"""A whole table in memory, within the size limits, and its columns by name or position."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from qkhw import limits
from qkhw.data.cells import Column, cell_text, fold, tidy
from qkhw.data.files import reading
from qkhw.data.sources import WORKBOOKS, Source
from qkhw.data.wording import listing
from qkhw.errors import InputError

_CHUNK_CELLS = 100_000


@dataclass(frozen=True)
class Table:
    source: Source
    columns: tuple[Column, ...]
    label_at: int
    labels: np.ndarray  # as written
    lines: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.lines):
            return self
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, labels=self.labels[rows], lines=self.lines[rows])


def check_file_size(path: Path) -> None:
    limit = limits.WORKBOOK_MEGABYTES if path.suffix.lower() in WORKBOOKS else limits.TABLE_MEGABYTES
    with reading(path):
        megabytes = path.stat().st_size / 1e6
    limit.check(megabytes, f"{path.name}, with {megabytes:,.0f} MB,")


def read_table(source: Source, label_at: int) -> Table:
    width = len(source.columns)
    most_rows = min(limits.TABLE_ROWS.most, limits.TABLE_CELLS.most // width)
    limit = limits.TABLE_ROWS if most_rows == limits.TABLE_ROWS.most else limits.TABLE_CELLS
    if source.has_more_rows(most_rows):
        raise limit.error(source.name)
    parts: list[list[Column]] = [[] for _ in range(width)]
    labels: list[str] = []
    lines = []
    for chunk_lines, cells, parsed in source.parsed(max(100, _CHUNK_CELLS // width), range(width)):
        if len(labels) + len(chunk_lines) > most_rows:
            raise limit.error(source.name)
        lines.append(chunk_lines)
        labels += [tidy(cell_text(cell, source.decimal)) for cell in cells[label_at]]
        for part, column in zip(parts, parsed, strict=True):
            part.append(column)
    if not labels:
        raise InputError(f"{source.name} has no rows; export the table again.")
    columns = tuple(Column.join(parts.pop(0)) for _ in range(width))  # popping frees the chunks
    return Table(source, columns, label_at, np.array(labels, dtype=object), np.concatenate(lines))


def is_position(wanted: str | int) -> bool:
    return re.fullmatch(r"-?\d+", str(wanted)) is not None


def match_name(name: str, names: Sequence[str]) -> int | None:
    """The column of exactly that name, or else the only one spelt like it."""
    if name in names:
        return names.index(name)
    alike = [at for at, other in enumerate(names) if fold(other) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(wanted: str | int, source: Source) -> int:
    """The index of a column given by name, or by position from 1 (from the end if negative)."""
    names = source.columns
    if isinstance(wanted, str) and (at := match_name(wanted, names)) is not None:
        return at
    if is_position(wanted) and 1 <= abs(position := int(wanted)) <= len(names):
        return position - 1 if position > 0 else len(names) + position
    by_name = f"{listing(names, 15)}, or " if source.has_header else ""
    raise InputError(
        f"{source.name} has no column {wanted!r}; choose {by_name}a position from 1 to {len(names)}."
    )
