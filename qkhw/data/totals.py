"""Last rows of totals or statistics, told by their first word or by their numbers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from qkhw.data.cells import LARGEST_NUMBER, Column
from qkhw.data.layout import Row
from qkhw.data.wording import listing

_TOTALS, _MEANS = {"total", "totals", "grand total", "sum"}, {"mean", "average"}
_SPREADS = {"sd", "std", "stdev", "std dev", "standard deviation", "sem", "min", "max", "minimum", "maximum"}
_SUMMARIES = _TOTALS | _MEANS | _SPREADS | {"count", "median", "25%", "50%", "75%"}
_FEWEST_ROWS_SUMMED = 5
_ROUNDING = 0.005  # of a sum, since the cells above it may show fewer digits than they hold


class Parsed(NamedTuple):
    lines: np.ndarray
    cells: Sequence[Any]  # of every column, as they were read
    columns: list[Column]


def says_total(cell: str) -> bool:
    return _name(cell) in _TOTALS


def without_named_totals(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    """Drop the last rows if they start with `Total`, or `Mean` and the like, unless rows above do too."""
    held, values, count = dict[str, Row](), set[str](), 0
    for row in rows:
        name, count = _name(row[1][0]), count + 1
        if held and (name in held or name not in _SUMMARIES):
            yield from held.values()
            values |= held.keys()
            held = {}
        if name in _SUMMARIES:
            held[name] = row
        else:
            yield row
    telling = _TOTALS | _MEANS if count - len(held) >= _FEWEST_ROWS_SUMMED else _TOTALS
    if held.keys() & telling and not held.keys() & values:
        notes.append(_note(*(line for line, _ in held.values())))
    else:
        yield from held.values()


def without_sums(chunks: Iterable[Parsed], notes: list[str]) -> Iterator[Parsed]:
    """Drop a last row whose numbers are mostly the sums of those above, and far beyond any of them."""
    rows, sums, largest = 0, np.zeros(1), np.zeros(1)
    for chunk, following in pairwise(chain(chunks, [None])):
        assert chunk is not None
        numbers = np.array([column.numbers for column in chunk.columns])
        above = numbers if following else numbers[:, :-1]
        above = np.where(np.abs(above) <= LARGEST_NUMBER, above, 0)
        rows += above.shape[1]
        sums, largest = sums + above.sum(axis=1), np.maximum(largest, np.abs(above).max(axis=1, initial=0))
        if following or rows < _FEWEST_ROWS_SUMMED or not _are_sums(numbers[:, -1], sums, largest):
            yield chunk
            continue
        notes.append(_note(chunk.lines[-1]))
        if len(kept := np.arange(len(chunk.lines) - 1)):
            cells, columns = [each[:-1] for each in chunk.cells], [each.take(kept) for each in chunk.columns]
            yield Parsed(chunk.lines[:-1], cells, columns)


def _are_sums(last: np.ndarray, sums: np.ndarray, largest: np.ndarray) -> bool:
    agrees = np.isclose(last, sums, rtol=_ROUNDING, atol=0)
    return 2 * agrees.sum() > np.isfinite(last).sum() and (agrees & (np.abs(last) > 2 * largest)).any()


def _name(cell: str) -> str:
    return cell.strip(' :"').casefold()


def _note(*lines: int) -> str:
    return f"Skipped as totals: line {listing(map(str, lines))}."
