"""Text files, workbooks and arrays, all as named columns that arrive in chunks."""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from qkhw import limits
from qkhw.data.cells import cell_text, is_missing, is_number
from qkhw.data.layout import Layout, Row, find_decimal, find_layout, find_separator, split_lines
from qkhw.data.text import encoding_of, lines_of, reading
from qkhw.data.wording import listing
from qkhw.errors import InputError
from qkhw.options import FileOptions

WORKBOOKS = (".xlsx", ".xlsm")
_UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".feather", ".json", ".pkl", ".zip", ".gz")
_HEAD_ROWS = 200
_TOTALS = ("total", "totals", "grand total", "sum")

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


def open_source(
    path: Path, options: FileOptions, known_names: Collection[str] = (), usual_decimal: str | None = None
) -> Source:
    """`known_names` and `usual_decimal` settle what the file and the options leave unclear."""
    if path.is_fifo():
        raise InputError(f"{path} is a pipe, which can be read only once; save the table as a file.")
    suffix = path.suffix.lower()
    if suffix in _UNREADABLE:
        raise InputError(f"Cannot read {suffix} files; save {path.name} as CSV, .xlsx or .npy.")
    if suffix in (".npy", ".npz"):
        return _open_numpy(path)
    notes: list[str] = []
    if suffix in WORKBOOKS:
        rows, separator = _workbook_rows(path, options, notes), None
    else:
        rows, separator = _text_rows(path, options, notes)
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        raise InputError(f"{path.name} is empty; export the table again.")
    _check_width(path.name, max(len(cells) for _, cells in head))
    layout = find_layout(head, options.header, known_names)
    head = [row for row in head if row[0] >= layout.first_line]
    decimal = options.decimal or (find_decimal(head, separator, usual_decimal) if separator else ".")
    if layout.skipped_lines:
        notes.append(f"Skipped as titles or units: line {listing(map(str, layout.skipped_lines))}.")
    if layout.header is None:
        notes.append("There is no header, so the columns are numbered from 1.")
    if decimal == ",":
        notes.append("Numbers were read with a decimal comma.")
    table_rows = _without_totals(_table_rows(chain(head, rows), layout, notes), notes)

    def chunks(size: int) -> Iterator[Chunk]:
        while batch := list(islice(table_rows, size)):
            lines, cells = zip(*batch, strict=True)
            yield np.array(lines), list(zip(*cells, strict=True))

    names = _column_names(layout.header or [""] * (layout.span.stop - layout.span.start))
    source = Source(path.name, names, layout.header is not None, chunks, decimal, notes)
    if separator is None:
        return source
    encoding = options.encoding or encoding_of(path)
    return replace(source, has_more_rows=partial(_has_more_rows, path, encoding, separator, layout))


def _has_more_rows(path: Path, encoding: str, separator: str, layout: Layout, rows: int) -> bool:
    """By the lines below the header that have as many separators as a row, and something between them."""
    lines = islice(lines_of(path, encoding), layout.first_line - 1, None)
    blank, separators = f"{separator} \n", layout.span.stop - 1
    full = (line for line in lines if line.count(separator) >= separators and line.strip(blank))
    extra = list(islice(full, rows, rows + 2))
    return len(extra) > 1 or any(
        line.split(separator)[0].strip(' :"').casefold() not in _TOTALS for line in extra
    )


def array_source(name: str, columns: Sequence[np.ndarray], header: Sequence[str] | None = None) -> Source:
    def chunks(size: int) -> Iterator[Chunk]:
        for start in range(0, len(columns[0]), size):
            cells = [np.asarray(column[start : start + size]) for column in columns]
            yield np.arange(len(cells[0])) + start + 1, cells

    names = _column_names(header or [""] * len(columns))
    return Source(name, names, header is not None, chunks, has_more_rows=lambda rows: len(columns[0]) > rows)


def _check_width(name: str, width: int) -> None:
    limits.TABLE_COLUMNS.check(width, f"{name}, with {width:,},")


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


def _without_totals(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    """Drop a last row that starts with `Total`, unless rows above it do too."""
    is_a_value = False
    end: Row = (0, [])
    for (line, cells), following in pairwise(chain(rows, [end])):
        says_total = cells[0].strip(" :").casefold() in _TOTALS
        if says_total and following is end and not is_a_value:
            notes.append(f"Skipped as totals: line {line}.")
        else:
            is_a_value |= says_total
            yield line, cells


def _text_rows(path: Path, options: FileOptions, notes: list[str]) -> tuple[Iterator[Row], str]:
    encoding = options.encoding or encoding_of(path)
    if not options.encoding and not encoding.startswith("utf"):
        notes.append(f"{path.name} was read as {encoding}; give --encoding if names look wrong.")
    # Excel's separator hint and a Markdown fence are blanked, so that line numbers stay true.
    lines = ("" if re.match(r'"?sep=.,*"?\s*$|```', line) else line for line in lines_of(path, encoding))
    head = list(islice(lines, _HEAD_ROWS))
    if sum("\0" in line for line in head) > len(head) / 2:
        raise InputError(f"{path.name} is not text; save it as CSV in UTF-8, or give its --encoding.")
    separator = find_separator(head)
    return split_lines(chain(head, lines), separator), separator


@contextmanager
def _unpacking(path: Path, kind: str) -> Iterator[None]:
    with reading(path):
        try:
            yield
        except InputError:
            raise
        except (zipfile.BadZipFile, EOFError, KeyError, SyntaxError, ValueError):
            raise InputError(f"{path.name} is not {kind}; save it again, or save it as CSV.") from None


def _workbook_rows(path: Path, options: FileOptions, notes: list[str]) -> Iterator[Row]:
    import openpyxl

    def rows_of(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs store a wrong size
        for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            cells = [cell_text(value, options.decimal or ".") for value in values]
            if any(cell.strip() for cell in cells):
                yield line, cells

    def size_of(sheet: Any) -> int:
        return sum(bool(cell) for _, cells in islice(rows_of(sheet), _HEAD_ROWS) for cell in cells)

    with _unpacking(path, "an Excel workbook"):
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not used
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            if options.sheet is not None and options.sheet not in book.sheetnames:
                raise InputError(f"There is no sheet {options.sheet!r}; choose {listing(book.sheetnames)}.")
            sheet = book[options.sheet] if options.sheet else max(book.worksheets, key=size_of)
            if len(book.worksheets) > 1 and not options.sheet:
                notes.append(f"Read the sheet {sheet.title!r}; --sheet chooses another.")
            # A workbook does not store the empty cells at the end of a row.
            width = max((len(cells) for _, cells in islice(rows_of(sheet), _HEAD_ROWS)), default=0)
            for line, cells in rows_of(sheet):
                yield line, cells + [""] * (width - len(cells))


def _open_numpy(path: Path) -> Source:
    with _unpacking(path, "a NumPy file of numbers or text (object arrays are not loaded)"):
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            arrays = [stored]
        else:
            with stored:
                # Matrices first, so that the labels are the last column whichever was saved first.
                arrays = sorted((stored[key] for key in stored), key=lambda array: array.shape[1:] <= (1,))
    if len(arrays) == 1 and arrays[0].ndim == 1 and arrays[0].dtype.names:
        fields = arrays[0].dtype.names
        return array_source(path.name, [arrays[0][name] for name in fields], fields)
    if not (
        len(arrays) in (1, 2)
        and all(array.ndim in (1, 2) and array.size and len(array) == len(arrays[0]) for array in arrays)
        and all(array.dtype.kind in "biufSU" for array in arrays)
    ):
        raise InputError(
            f"{path.name} holds {listing(f'{array.dtype} {array.shape}' for array in arrays)}; "
            "save one real matrix with a row per sample, or np.savez(path, X=X, y=y)."
        )
    _check_width(path.name, sum(array[0].size for array in arrays))
    return array_source(path.name, [column for array in arrays for column in array.reshape(len(array), -1).T])
