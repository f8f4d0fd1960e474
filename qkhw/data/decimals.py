"""Whether a file's numbers have a decimal point or a decimal comma."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from qkhw.data.cells import number_in
from qkhw.data.layout import HEAD_ROWS, Row
from qkhw.errors import InputError

_CELLS_ASKED = 100  # of a row
_HAS_MARK = re.compile("[.,]").search
_HUNDREDS = re.compile(r"-?(?!999)[1-9]\d\d").fullmatch


def find_decimal(rows: Sequence[Row], separator: str | None, if_unclear: str | None) -> str | None:
    """The mark that most numbers need, or None if none has one. 1,234 alone could be either."""
    votes: Counter[str] = Counter()
    either: dict[int, tuple[int, str]] = {}  # the first of each column
    for line, cells in (row for row in rows if _HAS_MARK("".join(row[1]))):
        for at, cell in islice((each for each in enumerate(cells) if _HAS_MARK(each[1])), _CELLS_ASKED):
            with_point, with_comma = number_in(cell, "."), number_in(cell, ",")
            if (with_point is None) != (with_comma is None):
                votes["," if with_point is None else "."] += 1
            elif with_point != with_comma:
                either.setdefault(at, (line, cell))
    if votes:
        return "," if votes[","] > votes["."] else "."
    for at, (line, cell) in either.items():
        # Three fixed decimals are common, but whoever writes 2.170 so also writes 970.000.
        has_hundreds = any(_HUNDREDS(cells[at].strip()) for _, cells in rows if at < len(cells))
        if "," in cell or separator == ";" or (separator and has_hundreds):
            if if_unclear is None:
                raise InputError(
                    f"{cell.strip()!r} on line {line} may have decimals or thousands; "
                    "name the decimal mark with --decimal . or --decimal ,"
                )
            return if_unclear
    return "." if either else None


def read_with_point(rows: Iterator[Row], separator: str | None, usual: str | None) -> Iterator[Row]:
    """For a file whose first rows show no mark. Raises InputError if later ones are unclear."""
    is_settled = False
    while not is_settled and (batch := list(islice(rows, HEAD_ROWS))):
        is_settled = find_decimal(batch, separator, "." if usual == "." else None) is not None
        yield from batch
    yield from rows
