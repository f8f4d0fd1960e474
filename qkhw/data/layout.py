"""Where the table sits in a file's first rows: its separator, header and first data row."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from qkhw.data.cells import PLACEHOLDERS, fold, is_missing, is_number, number_in, resembles_number, tidy
from qkhw.errors import InputError

Row = tuple[int, list[str]]  # line number and cells

HEAD_ROWS = 200  # these decide the layout
_MAX_TITLE_ROWS = 50
_COLUMNS_COMPARED = 50  # at each end of a wide table


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    first_line: int
    span: slice  # the cells of a row that belong to the table, without empty margins
    skipped_lines: list[int]


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not blank."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An open quote would silently swallow the rows below it into the last cell.
            if cells and cells[-1].endswith("\n") and cells[-1].count(separator) >= len(cells) > 1:
                raise csv.Error
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"A cell on line {line} never ends; close its quote.") from None


def find_separator(lines: Sequence[str]) -> str:
    """The separator that gives the most rows one width. Commas and spaces also occur inside cells."""

    def agreement(separator: str) -> float:
        widths: Counter[int] = Counter()
        with suppress(InputError):  # the sample may end inside a quote
            widths.update(len(cells) for _, cells in split_lines(lines, separator))
        return max((rows / widths.total() for width, rows in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=agreement)
    return " " if agreement(best) < 0.5 < agreement(" ") else best


def find_layout(head: Sequence[Row], has_header: bool | None, known_names: Collection[str]) -> Layout:
    """`known_names` are columns that the caller will ask for; a row that holds them all is the header."""
    body = _Body([cells for _, cells in head])
    top = [cells for _, cells in head[:_MAX_TITLE_ROWS]]
    header_at = None if has_header is False else _find_header(top, body, known_names)
    if header_at is None:
        start = next((at for at, cells in enumerate(top) if not body.is_title(cells)), 0)
        if has_header:
            header_at, start = start, start + 1
    else:
        start = header_at + 1
        while start < len(top) - 1 and body.is_units(top[start]):
            start += 1
    if start == len(head):
        raise InputError("There are column names but no rows below them; export the table again.")

    header = None if header_at is None else [tidy(cell) for cell in top[header_at]]
    rows = [cells for _, cells in head[start:] if len(cells) == body.width]
    filled = {at for cells in rows for at, cell in enumerate(cells) if cell.strip()}
    if header is not None:
        header[0] = header[0].removeprefix("# ")  # as numpy.savetxt writes it
        if len(header) == body.width - 1 and body.width - 1 in filled and _has_row_names(rows):
            header.insert(0, "")  # as R writes it
        if len(header) <= max(filled, default=0):
            raise InputError(
                f"Line {head[start][0]} has {body.width} cells under {len(header)} column names; "
                "name every column, and quote cells that contain the separator."
            )
        filled |= {at for at, name in enumerate(header) if name}
    span = slice(min(filled, default=0), max(filled, default=0) + 1)
    skipped = [line for at, (line, _) in enumerate(head[:start]) if at != header_at]
    return Layout(None if header is None else header[span], head[start][0], span, skipped)


def _has_row_names(rows: Sequence[list[str]]) -> bool:
    first = [cells[0] for cells in rows]
    return len(set(first)) == len(first) > 2 and not any(is_number(cell) and "." in cell for cell in first)


def _find_header(top: Sequence[list[str]], body: "_Body", known_names: Collection[str]) -> int | None:
    wanted = {fold(name) for name in known_names}
    if wanted and not all(map(is_number, wanted)):
        for at, cells in enumerate(top):
            if wanted <= set(map(fold, cells)) and body.could_be_names(cells):
                return at
    if len(top) == 1:
        return None if any(map(is_number, top[0])) else 0
    candidates = []
    for at, cells in enumerate(top):
        if body.is_names(cells):
            candidates.append(at)
        elif body.is_data(cells):
            break
    # Group names above the header and units below it repeat themselves or leave gaps.
    return max(candidates, key=lambda at: len({cell.strip() for cell in top[at]} - {""}), default=None)


class _Body:
    """What ordinary rows look like, learnt from the later half of the first rows."""

    def __init__(self, rows: Sequence[list[str]]) -> None:
        later = rows[len(rows) // 2 :]
        self.width = Counter(map(len, later)).most_common(1)[0][0]
        later = [cells for cells in later if len(cells) == self.width]
        self.usual_fill = sorted(map(_fill, later))[len(later) // 2]
        self.has_fractions = any("." in cell and is_number(cell) for cells in later for cell in cells)
        self.numeric: dict[int, Callable[[str], bool]] = {}  # how each tells a cell of its own kind
        self.repeated: dict[int, set[str]] = {}
        for at in {*range(self.width)[:_COLUMNS_COMPARED], *range(self.width)[-_COLUMNS_COMPARED:]}:
            values = [cells[at] for cells in later if not _is_gap(cells[at])]
            counts = Counter(cells[at].strip() for cells in rows if len(cells) == self.width)
            if 2 * sum(map(is_number, values)) > len(values):
                self.numeric[at] = is_number
            elif 2 * sum(map(resembles_number, values)) > len(values):
                self.numeric[at] = resembles_number
            elif values and 2 * len(counts) <= counts.total():
                self.repeated[at] = {value for value, count in counts.items() if count > 1}

    def _compare(self, cells: list[str]) -> tuple[int, int]:
        """How many cells are like those below them, and how many stand out."""
        alike = [
            self.numeric[at](cell) if at in self.numeric else cell.strip() in self.repeated[at]
            for at, cell in enumerate(cells)
            if (at in self.numeric or at in self.repeated) and not _is_gap(cell)
        ]
        return sum(alike), len(alike) - sum(alike)

    def _is_full(self, cells: list[str]) -> bool:
        return 2 * _fill(cells) > self.usual_fill

    def _has_word_for_number(self, cells: list[str]) -> bool:
        return any(
            at in self.numeric and not _is_gap(cell) and not self.numeric[at](cell)
            for at, cell in enumerate(cells)
        )

    def could_be_names(self, cells: list[str]) -> bool:
        alike, unlike = self._compare(cells)
        return self._is_full(cells) and (unlike > 0 or alike == 0)

    def is_names(self, cells: list[str]) -> bool:
        if len(cells) < self.usual_fill - 1 or not self._is_full(cells):
            return False
        alike, unlike = self._compare(cells)
        if unlike > alike and (self._has_word_for_number(cells) or not self.numeric):
            return True
        # Names can be numbers too: 0, 1, 2 from pandas, or wavelengths followed by the label's name.
        numbers = [cell.strip() for cell in cells if number_in(cell, ".") is not None]
        if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
            return self.has_fractions and (unlike > 0 or len(numbers) == _fill(cells) > 2)
        axis = [number_in(cell, ".") or 0 for cell in numbers]
        return unlike > 0 and len(axis) > 4 and axis in (sorted(set(axis)), sorted(set(axis), reverse=True))

    def is_data(self, cells: list[str]) -> bool:
        alike, unlike = self._compare(cells)
        return len(cells) == self.width and self._is_full(cells) and alike > unlike

    def is_title(self, cells: list[str]) -> bool:
        alike, unlike = self._compare(cells)
        is_short = len(cells) != self.width or not self._is_full(cells)
        return is_short and (unlike > 0 or alike == 0) and not all(map(_is_gap, cells))

    def is_units(self, cells: list[str]) -> bool:
        is_dashes = not "".join(cells).strip(" -–—")
        return is_dashes or (self._has_word_for_number(cells) and self._compare(cells)[0] == 0)


def _fill(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_gap(cell: str) -> bool:
    return is_missing(cell) or cell.strip().casefold() in PLACEHOLDERS
