"""Which columns become features, and whether as numbers or as categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qkhw.data.cells import Column, fold, is_number, resembles_number
from qkhw.data.labels import usual_spellings
from qkhw.data.table import Table, find_column
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError

MAX_CATEGORIES = 20
_LARGEST_NUMBER = 1e150  # beyond it, squares overflow
_ID_NAME = re.compile(
    r"(.*\W)?(id|uid|uuid|idx|index|key|code|no|nr|number|row|serial)|id\W.*|#|unnamed: \d+"
)


@dataclass(frozen=True)
class Feature:
    position: int
    name: str
    column: Column
    is_text: bool


def choose_features(table: Table, wanted: Sequence[str] | None) -> tuple[list[Feature], list[str]]:
    """The feature columns, and notes on what was left out or needs care."""
    if wanted is None:
        positions = [at for at in range(len(table.columns)) if at != table.label_at]
    else:
        positions = list(dict.fromkeys(find_column(name, table.source) for name in wanted))
        if table.label_at in positions:
            label = table.source.columns[table.label_at]
            raise InputError(f"{label!r} is the label; take it out of --features, or give another --label.")

    features, left_out, doubtful, gaps = [], [], [], {}
    for at in positions:
        feature = _typed(table, at)
        values = pd.Series(feature.column.words if feature.is_text else feature.column.numbers).dropna()
        objection = _objection(feature, values, table.source.has_header)
        if objection and wanted is None:
            left_out.append(f"{feature.name} ({objection})")
            continue
        if objection and feature.is_text and values.nunique() > MAX_CATEGORIES:
            raise InputError(
                f"{feature.name!r} has {values.nunique():,} different texts and the limit is "
                f"{MAX_CATEGORIES}; take it out of --features, or group its values."
            )
        if objection or (wanted is None and not feature.is_text and _could_be_id(values.to_numpy())):
            doubtful.append(f"{feature.name} ({objection or 'whole numbers that hardly repeat, like an id'})")
        features.append(feature)
        if missing := len(table.lines) - len(values):
            gaps[feature.name] = missing
    if not features:
        reason = f"left out {listing(left_out)}" if left_out else "it has only one column"
        raise InputError(f"{table.source.name} has no features: {reason}; add some, or give --features.")

    notes = []
    if left_out:
        notes.append(f"Left out {listing(left_out)}; --features chooses the columns.")
    if doubtful:
        notes.append(f"Kept {listing(doubtful)}; --features chooses the columns.")
    if texts := [feature.name for feature in features if feature.is_text]:
        notes.append(f"Text became 0/1 columns: {listing(texts)}.")
    if gaps:
        notes.append(
            f"Filled {counted(sum(gaps.values()), 'missing cell')} with the training rows' median or "
            f"commonest text: {listing(f'{name} ({count:,})' for name, count in gaps.items())}."
        )
    return features, notes


def check_numbers(name: str, column: Column, lines: np.ndarray) -> None:
    """Refuse a column of numbers that holds a word or an infinite value."""
    for row in column.word_rows()[:1]:
        word = column.values()[row]
        fix = "check the decimal mark (--decimal)" if is_number(word) else "write a plain number"
        raise InputError(
            f"Line {lines[row]} has {word[:40]!r} in the number column {name!r}; "
            f"{fix}, empty the cell, or leave the column out with --features."
        )
    for row in np.flatnonzero(np.abs(column.numbers) > _LARGEST_NUMBER)[:1]:
        raise InputError(
            f"Line {lines[row]} has {column.numbers[row]:g} in column {name!r}; "
            "write a finite number of ordinary size, or empty the cell."
        )


def _typed(table: Table, at: int) -> Feature:
    name, column = table.source.columns[at], table.columns[at]
    if _holds_numbers(column):
        check_numbers(name, column, table.lines)
        return Feature(at, name, Column(column.numbers), is_text=False)
    values = column.values()
    usual = usual_spellings(value for value in values if value is not None)
    words = np.array([usual.get(value) for value in values], dtype=object)
    return Feature(at, name, Column(np.full(len(words), np.nan), words), is_text=True)


def _holds_numbers(column: Column) -> bool:
    """Whether numbers were meant, so that a stray word is a mistake and not a category such as `5more`."""
    rows = column.word_rows()
    if len(rows) == 0:
        return True
    values = pd.Series(column.values()).dropna()
    numbers = np.count_nonzero(~np.isnan(column.numbers))
    if not _too_varied(values) and column.is_whole():
        return len(rows) < min(3, numbers)
    sample = column.take(rows[:200]).values()
    dressed = len(rows) * np.mean([resembles_number(word) for word in sample])
    return bool(numbers + dressed >= 0.8 * (numbers + len(rows)))


def _too_varied(values: pd.Series) -> bool:
    return values.nunique() > min(MAX_CATEGORIES, max(2, len(values) / 2))


def _objection(feature: Feature, values: pd.Series, has_header: bool) -> str | None:
    if values.empty:
        return "empty"
    if values.min() == values.max():
        return "constant"
    if feature.is_text:
        return f"{values.nunique():,} different texts" if _too_varied(values) else None
    numbers = values.to_numpy()
    if not feature.column.is_whole():
        return None
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", feature.name))
    if words.split()[-1:] == ["id"] or (_ID_NAME.fullmatch(words) and 2 * values.nunique() > len(values)):
        return "row id"
    if not _could_be_id(numbers):
        return None
    is_counter = np.ptp(numbers) + 1 == len(numbers) == values.nunique()
    is_first = feature.position == 0
    is_rising = bool((np.diff(numbers) > 0).all())
    # Without a name to go by, long numbers in front are far more often codes than measurements.
    is_code = numbers.min() >= 10_000 and (not has_header or numbers.max() < 2 * numbers.min())
    return "row id" if is_counter or (is_first and (is_rising or is_code)) else None


def _could_be_id(numbers: np.ndarray) -> bool:
    return (
        Column(numbers).is_whole() and numbers.min() >= 0 and len(np.unique(numbers)) >= 0.85 * len(numbers)
    )
