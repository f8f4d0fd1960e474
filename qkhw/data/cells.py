"""What one cell means: a number, a word or nothing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd

LARGEST_NUMBER = 1e150  # beyond it, squares overflow
_MISSING = {"", "?", "na", "n/a", "n.a.", "<na>", "nan", "null"}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# These are gaps among numbers, but real values among words.
PLACEHOLDERS = {"-", "--", "–", "—", ".", "none", "missing", "unknown"}
_USUAL_GAPS = dict.fromkeys(["", "?", "NA", "N/A", "n/a", "NULL", "null", "#N/A"], "nan")
_NAMED_NUMBERS = {"true": 1.0, "false": 0.0, "inf": math.inf, "-inf": -math.inf, "∞": math.inf}
_NAMED_NUMBERS |= {"+inf": math.inf, "infinity": math.inf, "-infinity": -math.inf, "-∞": -math.inf}
_NUMBER_PATTERN = r"[+-]?((\d+|[1-9]\d{0,2}([%s '’]\d{3})+)([%s]\d*)?|[%s]\d+)(e[+-]?\d+)?"
_NUMBER = {mark: re.compile(_NUMBER_PATTERN % (thousands, mark, mark)) for mark, thousands in (".,", ",.")}
_DRESSED_NUMBER = re.compile(r"[-+(<>~≈$€£¥ ]*(\d[\d.,' ]*?)\s*[^\d.,]{0,8}")


def tidy(cell: str) -> str:
    """The cell without differences that nobody can see."""
    return unicodedata.normalize("NFC", cell.replace("\0", "").strip())


def fold(text: str) -> str:
    """A key shared by spellings that differ only in case, width, spacing or a final period."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip().removesuffix(".")


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING


def number_in(cell: str, decimal: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).strip().casefold().replace("−", "-")
    if _NUMBER[decimal].fullmatch(text):
        return float(re.sub(rf"[^\de+{decimal}-]", "", text).replace(",", "."))
    return _NAMED_NUMBERS.get(text)


def is_number(cell: str) -> bool:
    return number_in(cell, ".") is not None or number_in(cell, ",") is not None


def resembles_number(cell: str) -> bool:
    """True also for numbers with a unit, a currency sign or brackets, which are not read as numbers."""
    dressed = _DRESSED_NUMBER.fullmatch(cell.strip())
    return is_number(dressed[1] if dressed else cell)


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def cell_text(value: Any, decimal: str = ".") -> str:
    """A cell of a workbook, array or DataFrame as a CSV file would hold it."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if pd.isna(value) is True:  # of a list, it is an array
        return ""
    if isinstance(value, float | np.floating | Decimal):
        # Through its digits, so that a 32-bit 0.1 stays 0.1.
        return number_text(float(str(value))).replace(".", decimal)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


@dataclass(frozen=True)
class Column:
    """Parsed cells. A missing cell is NaN in `numbers` and None in `words`."""

    numbers: np.ndarray
    words: np.ndarray | None = None  # left out when there are none, to halve the memory

    @classmethod
    def parse(cls, cells: Sequence[str] | np.ndarray, decimal: str = ".") -> Self:
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "biuf":
                return cls(cells.astype(float))
            cells = [cell_text(cell, decimal) for cell in cells]
        try:
            return cls(_plain_numbers(cells, decimal))
        except ValueError:
            meanings = {cell: _meaning(cell, decimal) for cell in set(cells)}
            words = np.array([meanings[cell][1] for cell in cells], dtype=object)
            return cls(np.array([meanings[cell][0] for cell in cells]), words if any(words) else None)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        numbers = np.concatenate([part.numbers for part in parts])
        if all(part.words is None for part in parts):
            return cls(numbers)
        words = [np.full(len(part.numbers), None) if part.words is None else part.words for part in parts]
        return cls(numbers, np.concatenate(words))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.numbers[rows], None if self.words is None else self.words[rows])

    def is_whole(self) -> bool:
        """Whether no number has a fraction."""
        return np.array_equal(self.numbers, self.numbers.round(), equal_nan=True)

    def word_rows(self) -> np.ndarray:
        """The rows that cannot be read as a number or as a gap between numbers."""
        if self.words is None:
            return np.empty(0, dtype=int)
        return np.flatnonzero([bool(word) and word.casefold() not in PLACEHOLDERS for word in self.words])

    def values(self) -> np.ndarray:
        """Every cell as text, for a column of categories; None where missing."""
        values = np.full(len(self.numbers), None) if self.words is None else self.words.copy()
        rows = np.flatnonzero(~np.isnan(self.numbers))
        values[rows] = [number_text(number) for number in self.numbers[rows]]
        return values


def _plain_numbers(cells: Sequence[str], decimal: str) -> np.ndarray:
    """The fast path. Raises ValueError if any cell needs a closer look."""
    joined = "".join(cells)
    if "_" in joined or (decimal == "," and "." in joined):
        raise ValueError("Python would read 1_2 as 12, and a thousands point as a decimal point")
    if decimal == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        return np.array([_USUAL_GAPS.get(cell, cell) for cell in cells], dtype=float)


def _meaning(cell: str, decimal: str) -> tuple[float, str | None]:
    text = tidy(cell)
    if is_missing(text):
        return math.nan, None
    number = number_in(text, decimal)
    return (math.nan, text) if number is None else (number, None)
