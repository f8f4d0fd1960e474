"""Every kind of table file, as named columns that arrive in chunks."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from qkhw.data.arrays import array_columns
from qkhw.data.arrow import ArrowFile
from qkhw.data.cells import Column, is_missing, is_number
from qkhw.data.decimals import find_decimal, read_with_point
from qkhw.data.files import File, check_width, unpack
from qkhw.data.layout import HEAD_ROWS, Layout, Row, find_layout, find_separator, split_lines
from qkhw.data.text import HOW_TO_DECODE, encoding_of, lines_of
from qkhw.data.totals import Parsed, says_total, without_named_totals, without_sums
from qkhw.data.wording import listing
from qkhw.data.workbooks import sheet_rows
from qkhw.errors import InputError
from qkhw.options import FileOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARROW = {".parquet": "Parquet", ".pq": "Parquet", ".feather": "Feather", ".arrow": "Feather"}
_UNREADABLE = {".numbers", ".json", ".jsonl", ".pkl", ".tar", ".tgz", ".7z", ".rar", ".zst"}
_UNREADABLE |= {".dta", ".sav", ".sas7bdat", ".rds", ".rdata", ".mat", ".h5", ".hdf5", ".sqlite"}
_NO_NAME = re.compile(r"(Unnamed: [\d.]+|\.\.\.\d+|row[._]?names?)?")
NOT_TEXT = (*WORKBOOKS, *_ARROW, ".npy", ".npz", ".zip", ".gz", ".bz2", ".xz")

Chunk = tuple[np.ndarray, Sequence[Any]]  # line numbers, and the cells of each column


@dataclass(frozen=True)
class Source:
    """An opened table, to be read once. `chunks` takes the number of rows in a chunk."""

    name: str
    columns: tuple[str, ...]
    has_header: bool
    chunks: Callable[[int], Iterator[Chunk]]
    decimal: str = "."
    notes: list[str] = field(default_factory=list)  # complete once the last chunk is read
    # Told without parsing, so that a table past a limit is refused at once.
    has_more_rows: Callable[[int], bool] = lambda rows: False
    index_width: int = 0  # so many first columns are marked as a pandas index
    unnamed_width: int = 0  # and so many look like one, for want of a name

    def parsed(self, size: int, positions: Sequence[int]) -> Iterator[Parsed]:
        """The chunks, with these columns parsed."""
        chunks = (
            Parsed(lines, cells, [Column.parse(cells[at], self.decimal) for at in positions])
            for lines, cells in self.chunks(size)
        )
        return without_sums(chunks, self.notes)


def open_source(
    path: Path,
    options: FileOptions,
    known_names: Collection[str] = (),
    usual_decimal: str | None = None,
    *,
    is_new: bool = False,
) -> Source:
    """`known_names` and `usual_decimal` settle what the file and the options leave unclear.

    `is_new` asks for rows to test or predict, which matters in a file that holds training rows too.
    """
    file, notes = unpack(path), list[str]()
    if file.suffix in _UNREADABLE:
        raise InputError(f"Cannot read {file.suffix} files; save {path.name} as CSV, .xlsx or Parquet.")
    if file.suffix in (".npy", ".npz"):
        return replace(array_source(path.name, *array_columns(file, is_new, notes)), notes=notes)
    if file.suffix in _ARROW:
        return _arrow_source(path.name, ArrowFile(file, _ARROW[file.suffix]), options.decimal or ".")
    if file.suffix in WORKBOOKS:
        rows, separator = sheet_rows(file, options, notes), None
    else:
        encoding = options.encoding or encoding_of(file)
        if not options.encoding and encoding and not encoding.startswith("utf"):
            notes.append(f"{path.name} was read as {encoding}; give --encoding if names look wrong.")
        rows, separator = _text_rows(path.name, lines_of(file, encoding))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{path.name} is empty; export the table again.")
    check_width(path.name, max(len(cells) for _, cells in head))
    layout = find_layout(head, options.header, known_names)
    head = [row for row in head if row[0] >= layout.first_line]
    rows = chain(head, rows)
    decimal = options.decimal or (separator and find_decimal(head, separator, usual_decimal))
    if not decimal:
        decimal, rows = ".", read_with_point(rows, separator, usual_decimal)
    if layout.skipped_lines:
        notes.append(f"Skipped as titles or units: line {listing(map(str, layout.skipped_lines))}.")
    if layout.header is None:
        notes.append("There is no header, so the columns are numbered from 1.")
    if decimal == ",":
        notes.append("Numbers were read with a decimal comma.")
    table_rows = without_named_totals(_table_rows(rows, layout, notes), notes)

    def chunks(size: int) -> Iterator[Chunk]:
        while batch := list(islice(table_rows, size)):
            lines, cells = zip(*batch, strict=True)
            yield np.array(lines), list(zip(*cells, strict=True))

    names = _column_names(layout.header or [""] * (layout.span.stop - layout.span.start))
    unnamed = _unnamed_width(layout.header or [])
    source = Source(
        path.name, names, layout.header is not None, chunks, decimal, notes, unnamed_width=unnamed
    )
    if separator is None:
        return source
    return replace(source, has_more_rows=partial(_has_more_rows, file, encoding, separator, layout))


def _has_more_rows(file: File, encoding: str | None, separator: str, layout: Layout, rows: int) -> bool:
    """By the lines below the header that have as many separators as a row, and something between them."""
    lines = islice(lines_of(file, encoding), layout.first_line - 1, None)
    blank, separators = f"{separator} \n", layout.span.stop - 1
    full = (line for line in lines if line.count(separator) >= separators and line.strip(blank))
    extra = list(islice(full, rows, rows + 2))
    return len(extra) > 1 or not all(says_total(line.split(separator)[0]) for line in extra)


def array_source(name: str, columns: Sequence[np.ndarray], header: Sequence[str] | None = None) -> Source:
    def chunks(size: int) -> Iterator[Chunk]:
        for start in range(0, len(columns[0]), size):
            cells = [np.asarray(column[start : start + size]) for column in columns]
            yield np.arange(len(cells[0])) + start + 1, cells

    names = _column_names(header or [""] * len(columns))
    return Source(name, names, header is not None, chunks, has_more_rows=lambda rows: len(columns[0]) > rows)


def _arrow_source(name: str, file: ArrowFile, decimal: str) -> Source:
    def chunks(size: int) -> Iterator[Chunk]:
        line = 1
        for cells in file.columns(size):
            yield np.arange(len(cells[0])) + line, cells
            line += len(cells[0])

    if not file.names:
        raise InputError(f"{name} is empty; export the table again.")
    check_width(name, len(file.names))
    names, unnamed = _column_names(file.names), _unnamed_width(file.names)
    return Source(name, names, True, chunks, decimal, [], file.has_more_rows, file.index_width, unnamed)


def _column_names(header: Sequence[str]) -> tuple[str, ...]:
    names = [" ".join(name.split()) for name in header]
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        seen[name] += 1
        if not name:
            names[at] = f"column {at + 1}"
        elif seen[name] > 1:
            names[at] = f"{name} ({seen[name]})"
    return tuple(names)


def _unnamed_width(header: Sequence[str]) -> int:
    """An index is saved in front without a name. pandas reads it back as `Unnamed: 0`, and R as `...1`."""
    unnamed = len(list(takewhile(_NO_NAME.fullmatch, header)))
    return unnamed if unnamed < len(header) - 1 else min(unnamed, 1)  # or else only the label has a name


def _table_rows(rows: Iterator[Row], layout: Layout, notes: list[str]) -> Iterator[Row]:
    start, stop = layout.span.start, layout.span.stop
    remarks, blanks, expected = [], [], layout.first_line
    for line, cells in rows:
        if line > expected:
            blanks.append(str(expected))
        expected = line + 1 + "".join(cells).count("\n")
        if len(cells) == 1 < stop and not (is_number(cells[0]) or is_missing(cells[0]) or "\n" in cells[0]):
            remarks.append(str(line))
        elif len(cells) < stop or "".join(cells[:start] + cells[stop:]).strip():
            raise InputError(
                f"Line {line} has {len(cells)} cells where the table has {stop}; "
                "look there for a missing or extra separator or quote."
            )
        else:
            yield line, cells[start:stop]
    if blanks:
        notes.append(f"Skipped blank rows at line {listing(blanks)}.")
    if remarks:
        notes.append(f"Skipped as remarks: line {listing(remarks)}.")


def _text_rows(name: str, lines: Iterator[str]) -> tuple[Iterator[Row], str]:
    # Excel's separator hint and a Markdown fence are blanked, so that line numbers stay true.
    lines = ("" if re.match(r'"?sep=.,*"?\s*$|```', line) else line for line in lines)
    head = list(islice(lines, HEAD_ROWS))
    if sum("\0" in line for line in head) > len(head) / 2:
        raise InputError(f"{name} is not text; {HOW_TO_DECODE}")
    separator = find_separator(head)
    return split_lines(chain(head, lines), separator), separator
