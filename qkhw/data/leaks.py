"""Columns that give the label away: a finer form of it, or the id of something that has several rows.

`bands` are those of `Labels`.
"""

import re

import numpy as np
import pandas as pd

from qkhw.data.cells import fold

_ROW_ID = re.compile(r"(.*\W)?(id|uid|uuid|idx|index|key|code|no|nr|number|row|serial)|id\W.*|#|unnamed: \d+")
_INDIVIDUAL = re.compile(
    r"(patient|subject|subj|participant|person|individual|volunteer|user|customer|client|donor|speaker"
    r"|student|household|animal|mouse|specimen)\W?(id|no|nr|num|number|code|name|#)?|[ps]id|id\W.*"
)
_FEWEST_INDIVIDUALS = 6
FEWEST_TO_TELL = 10  # fewer rows, or fewer ids, can follow the label by chance
_AGREEMENT_WITHIN_AN_ID = 0.9


def _words(name: str) -> str:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def names_individuals(name: str) -> bool:
    return bool(_INDIVIDUAL.fullmatch(_words(name)))


def is_named_as_id(name: str, values: pd.Series, is_text: bool) -> bool:
    """A few texts are more likely categories, whatever their column is called."""
    words, distinct = _words(name), values.nunique()
    if words.split()[-1:] == ["id"]:
        return not is_text or distinct >= _FEWEST_INDIVIDUALS
    if names_individuals(name):
        return distinct >= _FEWEST_INDIVIDUALS
    return bool(_ROW_ID.fullmatch(words)) and 2 * distinct > len(values)


def divides_label(values: pd.Series, bands: np.ndarray) -> bool:
    """Whether a few values each belong to one band, as a disease's stages do."""
    distinct = values.nunique()
    if not 1 < distinct <= min(FEWEST_TO_TELL, len(values) / FEWEST_TO_TELL):
        return False
    counts = _rows_by_value_and_band(values, bands)
    return bool((np.count_nonzero(counts, axis=1) == 1).all()) and len(set(counts.argmax(axis=1))) > 1


def sorts_classes(values: pd.Series, strata: np.ndarray) -> bool:
    """Whether each of several classes has one stretch of the column's numbers to itself."""
    in_order = strata[values.sort_values().index]
    changes = np.count_nonzero(np.diff(in_order))
    return len(values) >= 2 * FEWEST_TO_TELL and 0 < changes == len(set(in_order)) - 1


def fixes_label(values: pd.Series, bands: np.ndarray) -> bool:
    """Whether the column acts as a patient's id does: many values that repeat, each nearly in one band.

    A measurement that decides the label does so in a few stretches of its values, and an id at random.
    """
    distinct = values.nunique()
    if not FEWEST_TO_TELL <= distinct <= len(values) / 2:
        return False
    counts = _rows_by_value_and_band(values, bands)
    shared = counts[counts.sum(axis=1) > 1]
    # For each band, how often another row with the same value is of that band too.
    alike = (shared * (shared - 1) / (shared.sum(axis=1, keepdims=True) - 1)).sum(axis=0)
    if len(shared) < FEWEST_TO_TELL or (alike < _AGREEMENT_WITHIN_AN_ID * shared.sum(axis=0)).any():
        return False
    changes = np.count_nonzero(np.diff(shared.argmax(axis=1)))
    is_text = values.dtype.kind != "f"
    return changes > (0 if is_text else max(len(shared) / 4, bands.max() + 1))


def _rows_by_value_and_band(values: pd.Series, bands: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(values, sort=True)
    count = bands.max() + 1
    return np.bincount(codes * count + bands[values.index], minlength=len(distinct) * count).reshape(
        -1, count
    )
