"""Rows that are not independent of each other: copies, and those of one patient, site or the like."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qkhw.data.features import Feature
from qkhw.data.leaks import fixes_label
from qkhw.data.wording import listing

_FEWEST_DISTINCT_ROWS = 20


class Grouping(NamedTuple):
    groups: np.ndarray  # a number from 0 for each row, shared by rows that must stay together
    ids: tuple[Feature, ...] = ()  # the columns that say so; without any, the rows are copies

    @property
    def size(self) -> int:
        """How many groups there are."""
        return int(self.groups.max()) + 1

    @property
    def named(self) -> str:
        return listing((repr(each.name) for each in self.ids), separator=" or ")


def codes_of(feature: Feature) -> np.ndarray:
    """A number for each value of the column, and -1 for an empty cell."""
    return pd.factorize(feature.column.words if feature.is_text else feature.column.numbers)[0]


def identical_rows(features: Sequence[Feature]) -> np.ndarray:
    """A number for each row, shared by rows with identical features."""
    groups = np.zeros(len(features[0].column.numbers), dtype=np.int64)
    for codes in map(codes_of, features):
        groups, distinct = pd.factorize(groups * (codes.max() + 2) + codes)
        if len(distinct) == len(groups):
            break
    return groups


def are_copies(identical: np.ndarray, features: Sequence[Feature]) -> bool:
    """As opposed to rows that coincide because the columns allow few others, which new rows will do too."""
    distinct = int(identical.max()) + 1
    if distinct == len(identical) or distinct >= max(_FEWEST_DISTINCT_ROWS, len(identical) / 10):
        return True
    if len(features) == 1:
        return distinct >= _FEWEST_DISTINCT_ROWS and not features[0].column.is_whole()
    possible = np.log([max(codes_of(feature).max() + 1, 1) for feature in features]).sum()
    return possible >= np.log(10 * distinct)


def id_among(features: Sequence[Feature], identical: np.ndarray, bands: np.ndarray) -> list[Feature]:
    """The first feature that tells whose each row is, as a record number or a patient's weight does."""
    is_original = ~pd.Series(identical).duplicated()
    for feature in features:
        values = feature.values
        if fixes_label(values, bands) and fixes_label(values[is_original[values.index]], bands):
            return [feature]
    return []


def unplaced_rows(strata: np.ndarray, ids: Sequence[Feature]) -> np.ndarray:
    """Those with no id, which may be anyone's; none if a stratum, such as the controls, mostly has no id."""
    lacking = (
        np.all([codes_of(each) < 0 for each in ids], axis=0) if ids else np.zeros(len(strata), dtype=bool)
    )
    is_rare = all(
        2 * lacking[strata == code].sum() < np.count_nonzero(strata == code) for code in set(strata[lacking])
    )
    return lacking & is_rare


def groupings(copies: np.ndarray | None, ids: Sequence[Feature]) -> Iterator[Grouping]:
    """By all the ids together, and then by each alone, since two that cross can join every row."""
    finest_first = sorted(ids, key=lambda each: -codes_of(each).max())
    for chosen in [finest_first] * bool(ids) + [[each] for each in finest_first if len(ids) > 1]:
        links = [*map(codes_of, chosen), *([] if copies is None else [copies])]
        yield Grouping(joined(links), tuple(chosen))
        if copies is not None and copies.max() + 1 < len(copies):  # chance copies can join them all too
            yield Grouping(joined(links[:-1]), tuple(chosen))


def joined(links: Sequence[np.ndarray]) -> np.ndarray:
    """Groups in which rows that share a number in any of the arrays are together; -1 is shared with none."""
    rows = np.arange(len(links[0]))
    firsts = []
    for codes in links:
        _, first, of_row = np.unique(codes, return_index=True, return_inverse=True)
        firsts.append(np.where(codes < 0, rows, first[of_row]))
    ends = np.tile(rows, len(links)), np.concatenate(firsts)
    return connected_components(coo_array((np.ones(len(ends[0])), ends), (len(rows),) * 2), directed=False)[1]
