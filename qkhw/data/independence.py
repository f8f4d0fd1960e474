"""A split whose sides are independent of each other, and the notes on what that took."""

from collections.abc import Sequence

import numpy as np

from qkhw.data.features import Feature
from qkhw.data.groups import Grouping, are_copies, groupings, identical_rows
from qkhw.data.options import DataOptions
from qkhw.data.split import Split, split_rows
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError


def independent_split(
    y: np.ndarray, features: Sequence[Feature], ids: Sequence[Feature], options: DataOptions, leave_test: bool
) -> tuple[Split, list[str]]:
    """Keeps together as much as leaves a split possible: ids and copies, or copies alone, or nothing."""
    identical = identical_rows(features)
    copies = identical if are_copies(identical, features) else None
    for grouping in groupings(copies, ids):
        if split := split_rows(y, grouping, options, leave_test=leave_test):
            note = (
                f"Rows that share {grouping.named} stay on one side of the split ({grouping.size:,} groups)"
            )
            note += "; --group changes this." if options.group is None else "."
            return split, [note, *_shortfalls(y, split, leave_test)]

    notes, named = [], listing(repr(each.name) for each in ids)
    if ids and options.group is not None:
        fix = "use --split balanced" if options.split == "ordered" else "group by a finer column"
        raise InputError(f"{named} has too few groups to give each side of the split its own; {fix}.")
    if ids:
        notes.append(f"{named} has too few values to keep its rows together, so test rows share them.")
    distinct = f"{identical.max() + 1:,} of {len(y):,} rows are distinct"
    has_repeats = bool(identical.max() + 1 < len(y)) and options.split != "ordered"
    if copies is not None and (split := split_rows(y, Grouping(copies), options, leave_test=leave_test)):
        notes += [f"{distinct}; identical rows stay on one side of the split."] * has_repeats
        return split, notes + _shortfalls(y, split, leave_test)
    split = split_rows(y, Grouping(np.arange(len(y))), options, leave_test=leave_test)
    assert split is not None
    return split, notes + [f"Only {distinct}, too few to keep copies together."] * has_repeats


def _shortfalls(y: np.ndarray, split: Split, leave_test: bool) -> list[str]:
    notes = []
    if leave_test and (unused := len(y) - len(split.known) - len(split.rest)):
        notes.append(f"Set aside {counted(unused, 'row')} of the groups that train or validate.")
    if leave_test and (untested := len(set(y) - set(y[split.rest]))):
        notes.append(f"{untested} of the classes had too few groups to be tested.")
    return notes
