"""Which columns become features, and why the others do not."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qkhw import limits
from qkhw.data.cells import Column, is_number
from qkhw.data.features import Feature, as_id, too_varied, typed
from qkhw.data.labels import Labels
from qkhw.data.leaks import divides_label, fixes_label, is_named_as_id, sorts_classes
from qkhw.data.table import Table, find_column
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError

_ID, _LABEL_AGAIN, _CONSTANT = "row id", "a second copy of the label", "constant"
_INDEX = "a saved index"
# In `Labels.agreement_with`: what a change of unit and rounding leave, and what is worth a note.
_AGREEMENT_OF_A_COPY, _HIGH_AGREEMENT = 0.9995, 0.995


class Columns(NamedTuple):
    features: list[Feature]
    ids: list[Feature]
    notes: list[str]  # on what was left out or needs care


def choose_columns(
    table: Table, labels: Labels, wanted: Sequence[str] | None, group_at: int | None, count: int | None = None
) -> Columns:
    """The column of groups is no feature, unless it is wanted.

    Constant columns stay if that makes the `count` that a given circuit takes.
    """
    others = [at for at in range(len(table.columns)) if at not in (table.label_at, group_at)]
    positions = others
    if wanted is not None:
        positions = list(dict.fromkeys(find_column(name, table.source) for name in wanted))
        if table.label_at in positions:
            label = table.source.columns[table.label_at]
            raise InputError(f"{label!r} is the label; take it out of --features, or give another --label.")

    candidates = [typed(table, at) for at in positions]
    objections = [_objection(feature, feature.values, labels, table) for feature in candidates]
    if count == objections.count(None) + objections.count(_CONSTANT) and not any(
        each.is_text for each in candidates
    ):
        objections = [None if each == _CONSTANT else each for each in objections]
    features, left_out, doubtful, gaps = [], [], [], {}
    for feature, objection in zip(candidates, objections, strict=True):
        values = feature.values
        if wanted is None and (ambiguity := _ambiguity(feature, values, labels, objection)):
            if len(positions) > 1:
                raise InputError(f"{feature.name!r} {ambiguity}; list the columns to use with --features.")
            objection = None
        if objection and wanted is None:
            left_out.append(f"{feature.name} ({objection})")
            continue
        if objection and feature.is_text:
            limits.CATEGORIES.check(values.nunique(), f"{feature.name!r}, with {values.nunique():,},")
        if doubt := objection or (wanted is None and _doubt(feature, values, labels)):
            doubtful.append(f"{feature.name} ({doubt})")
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
    unused = (as_id(table, at) for at in sorted(set(others) - {feature.position for feature in features}))
    return Columns(features, [each for each in unused if is_id(each, labels, table)], notes)


def is_id(feature: Feature, labels: Labels, table: Table) -> bool:
    return _objection(feature, feature.values, labels, table) == _ID


def _objection(feature: Feature, values: pd.Series, labels: Labels, table: Table) -> str | None:
    if values.empty:
        return "empty"
    if values.min() == values.max():
        return _CONSTANT
    if labels.is_copied_by(values):
        return _LABEL_AGAIN
    if not feature.column.is_whole():  # but 12.3 can be the third member of family 12
        repeats = 2 * values.nunique() <= len(values)
        return _ID if repeats and is_named_as_id(feature.name, values, is_text=True) else None
    if is_named_as_id(feature.name, values, feature.is_text):
        return _ID
    if feature.is_text:
        if not too_varied(values):
            return None
        return _ID if _acts_as_id(values, labels, table) else _variety(values)
    is_first, numbers = feature.position == 0, values.to_numpy()
    is_index = feature.position < table.source.unnamed_width
    if not _could_be_id(numbers):
        if (is_first or is_index) and _acts_as_id(values, labels, table):
            return _ID
        return _INDEX if is_index else None  # that of joined tables repeats, yet marks no groups
    is_counter = np.ptp(numbers) + 1 == len(numbers) == values.nunique()
    is_rising = bool((np.diff(numbers) > 0).all())
    # Without a name to go by, long numbers in front are far more often codes than measurements.
    is_code = numbers.min() >= 10_000 and (not table.source.has_header or numbers.max() < 2 * numbers.min())
    is_marked = feature.position < table.source.index_width
    return _ID if is_counter or is_marked or is_index or (is_first and (is_rising or is_code)) else None


def _variety(texts: pd.Series) -> str:
    """With an example only where numbers may be meant, since other texts can be people's names."""
    sample = texts.unique()[:200]
    words = [text for text in sample if not is_number(text)]
    has_numbers = 2 * len(words) < len(sample) or all(re.search(r"\d\.\d", word) for word in words)
    example = f", such as {words[0][:40]!r}" if words and has_numbers else ""
    return f"{texts.nunique():,} different texts{example}"


def _ambiguity(feature: Feature, values: pd.Series, labels: Labels, objection: str | None) -> str | None:
    """For a column that is either the best feature or a leak, where a wrong guess ruins the result."""
    if objection is None and labels.agreement_with(values) > _AGREEMENT_OF_A_COPY:
        return "gives the label by itself, as a second copy of it would"
    is_in_front = objection is None and feature.position == 0 and not (feature.is_text or feature.repeats)
    if is_in_front and _could_be_id(values.to_numpy()) and sorts_classes(values, labels.strata):
        return "gives the label by itself, as the row numbers of a sorted table would"
    is_id_by_its_numbers = objection == _ID and not (
        feature.is_text or feature.repeats or is_named_as_id(feature.name, values, False)
    )
    if is_id_by_its_numbers and labels.varies_smoothly_with(values):
        return "counts up like a row id, yet the label follows it"
    return None


def _doubt(feature: Feature, values: pd.Series, labels: Labels) -> str | None:
    could_be_id = not feature.is_text and _could_be_id(values.to_numpy())
    if (
        divides_label(values, labels.bands)
        or labels.agreement_with(values) > _HIGH_AGREEMENT
        or (could_be_id and sorts_classes(values, labels.strata))
    ):
        return "which alone gives the label, so check that it is known beforehand"
    return "whole numbers that hardly repeat, like an id" if could_be_id else None


def _acts_as_id(values: pd.Series, labels: Labels, table: Table) -> bool:
    if not fixes_label(values, labels.bands):
        return False
    # Any measurement does so in a table whose rows were copied.
    is_copy = pd.DataFrame(dict(enumerate(column.values() for column in table.columns))).duplicated()
    return fixes_label(values[~is_copy[values.index]], labels.bands)


def _could_be_id(numbers: np.ndarray) -> bool:
    return (
        Column(numbers).is_whole() and numbers.min() >= 0 and len(np.unique(numbers)) >= 0.85 * len(numbers)
    )
