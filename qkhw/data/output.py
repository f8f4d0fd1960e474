"""CSV output that a spreadsheet will not run as formulas."""

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

_HARMLESS = re.compile(r"[+-]+|[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def as_text(cell: Any) -> str:
    """The cell as written, behind an apostrophe if a spreadsheet would take it for a formula."""
    text = "" if cell is None else str(cell)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _HARMLESS.fullmatch(text)
    return f"'{text}" if is_formula and isinstance(cell, str) else text


def write_csv(stream: TextIO, header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in rows)
