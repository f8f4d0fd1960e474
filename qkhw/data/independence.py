"""A split whose sides are independent of each other, and the notes on what that took."""

from collections.abc import Sequence

import numpy as np

from qkhw.data.features import Feature
from qkhw.data.groups import (
    Grouping,
    are_copies,
    codes_of,
    groupings,
    id_among,
    identical_rows,
    unplaced_rows,
)
from qkhw.data.labels import Labels
from qkhw.data.split import Split, split_rows
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError
from qkhw.options import DataOptions


def independent_split(
    labels: Labels,
    features: Sequence[Feature],
    ids: Sequence[Feature],
    options: DataOptions,
    leave_test: bool,
) -> tuple[Split, list[str]]:
    """Keeps together as much as leaves a split possible: ids and copies, or copies alone, or nothing."""
    strata, identical = labels.strata, identical_rows(features)
    copies = identical if are_copies(identical, features) else None
    if options.group is None:
        ids = [each for each in ids if each.repeats] or id_among(features, identical, labels.bands)
    if split := _split_by_ids(strata, copies, ids, options, leave_test):
        return split, _group_notes(strata, split, options, leave_test)

    notes, named = [], listing(repr(each.name) for each in ids)
    shuffled = options.model_copy(update={"split": "balanced"})
    if options.split == "ordered" and _split_by_ids(strata, copies, ids, shuffled, leave_test):
        raise InputError(
            f"In file order, rows that share {named} fall on several sides of the split; "
            "use --split balanced, sort the rows by it, or give --group none."
        )
    if ids and options.group is not None:
        raise InputError(
            f"{named} has too few groups to give each side of the split its own; group by a finer column."
        )
    if ids:
        notes.append(f"{named} has too few values to keep its rows together, so test rows share them.")
    distinct = f"{identical.max() + 1:,} of {len(strata):,} rows are distinct"
    has_repeats = bool(identical.max() + 1 < len(strata)) and options.split != "ordered"
    if copies is not None and (split := split_rows(strata, Grouping(copies), options, leave_test=leave_test)):
        notes += [f"{distinct}; identical rows stay on one side of the split."] * has_repeats
        return split, notes + _set_aside(len(strata), split, leave_test)
    split = split_rows(strata, Grouping(np.arange(len(strata))), options, leave_test=leave_test)
    assert split is not None
    return split, notes + [f"Only {distinct}, too few to keep copies together."] * has_repeats


def _split_by_ids(
    strata: np.ndarray,
    copies: np.ndarray | None,
    ids: Sequence[Feature],
    options: DataOptions,
    leave_test: bool,
) -> Split | None:
    for grouping in groupings(copies, ids):
        at = np.flatnonzero(~unplaced_rows(strata, grouping.ids))
        placed = grouping._replace(groups=np.unique(grouping.groups[at], return_inverse=True)[1])
        if split := split_rows(strata[at], placed, options, leave_test=leave_test):
            return Split(at[split.train], at[split.validation], at[split.rest], grouping)
    return None


def _group_notes(strata: np.ndarray, split: Split, options: DataOptions, leave_test: bool) -> list[str]:
    grouping = split.grouping
    codes = np.array([codes_of(each) for each in grouping.ids])
    lacking = (codes < 0).all(axis=0)
    values, groups = codes.max() + 1, len(np.unique(grouping.groups[~lacking]))
    count = f"{groups:,} groups"
    if groups < values:
        count = f"{values:,} values, which shared rows or ids join into {count}"
    notes = [f"Rows that share {grouping.named} stay on one side of the split ({count})"]
    notes[0] += "; --group changes this." if options.group is None else "."
    if unplaced := int(unplaced_rows(strata, grouping.ids).sum()):
        notes.append(f"Set aside {counted(unplaced, 'row')} with no {grouping.named}, which may be anyone's.")
    elif lacking.any():
        notes.append(
            f"Each of the {counted(lacking.sum(), 'row')} with no {grouping.named} is its own group."
        )
    return notes + _set_aside(len(strata) - unplaced, split, leave_test)


def _set_aside(rows: int, split: Split, leave_test: bool) -> list[str]:
    if leave_test and (unused := rows - len(split.known) - len(split.rest)):
        return [f"Set aside {counted(unused, 'row')} of the groups that train or validate."]
    return []
