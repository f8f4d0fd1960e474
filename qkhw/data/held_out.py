"""Test rows that come in a file of their own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from qkhw.data.cells import Column
from qkhw.data.features import Feature, as_id, check_numbers
from qkhw.data.groups import are_copies, codes_of, identical_rows, joined, unplaced_rows
from qkhw.data.labels import Labels
from qkhw.data.leaks import names_individuals
from qkhw.data.preprocessor import Preprocessor
from qkhw.data.split import Split
from qkhw.data.table import Table, check_file_size, find_column, match_name, read_table
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError
from qkhw.options import DataOptions

_FEW_COPIES, _SMALL_SHARE = 5, 0.05


class Pool(NamedTuple):
    """Rows that a side of the split can be drawn from."""

    columns: list[Column]  # those that the preprocessor needs
    labels: Labels
    lines: np.ndarray
    groups: np.ndarray


def read_test_file(
    path: Path,
    options: DataOptions,
    training: Table,
    preprocessor: Preprocessor,
    known_labels: Labels,
    split: Split,
    training_ids: Sequence[Feature],
) -> tuple[Pool, list[str]]:
    try:
        table = _read(path, options, training, preprocessor)
        positions = preprocessor.locate(table.source.columns, table.source.has_header)
        columns = [table.columns[at] for at in positions]
        for encoder, column in zip(preprocessor.encoders, columns, strict=True):
            if not encoder.categories:
                check_numbers(encoder.name, column, table.lines)
        labels = known_labels.of_test_file(table)
        if labels.strata.max() < 0:
            raise InputError(
                f"No row of {table.source.name} has a label; fill them in, or use `qkhw predict`."
            )
        ids, absent_ids = _ids(table, training, split, training_ids, options)
    except InputError as error:  # with two files in play, a line number alone would mislead
        raise InputError(f"Test file: {error}") from error
    strata = labels.strata.copy()
    notes = [f"Test rows come from {path.name}.", *(f"{path.name}: {note}" for note in table.source.notes)]
    if unlabelled := int((strata < 0).sum()):
        notes.append(f"Dropped {counted(unlabelled, 'row')} of {path.name} with no label.")
    if absent_ids:
        notes.append(f"{path.name} has no {listing(absent_ids)} to show that its groups are new ones.")

    named = listing((repr(own.name) for own, _ in ids), separator=" or ")
    leaks = {
        f"whose {named} is also a training row's": _of_known_groups(ids, split, len(strata)),
        f"with no {named}": unplaced_rows(strata, [theirs for _, theirs in ids]),
    }
    if not options.ignores_groups:
        known = [training.columns[encoder.position].take(split.known) for encoder in preprocessor.encoders]
        leaks["that copy a training row"] = _copies_of_known_rows(known, columns)
    for reason, rows in leaks.items():
        if count := int((rows & (strata >= 0)).sum()):
            these = f"{counted(count, 'row')} of {path.name} {reason}"
            if 2 * count > (strata >= 0).sum():
                raise InputError(f"A test on the {these} would be false; remove them, or give --group none.")
            strata[rows] = -1
            notes.append(f"Dropped {these}.")
    if absent := labels.absent_from(strata):
        notes.append(f"{path.name} has no row of class {listing(absent)}.")

    features = [as_id(table, at) for at in positions]
    identical = identical_rows(features)
    copies = identical if are_copies(identical, features) else np.arange(len(strata))
    groups = joined([copies, *(codes_of(theirs) for _, theirs in ids)])
    return Pool(columns, replace(labels, strata=strata), table.lines, groups), notes


def _ids(
    table: Table, training: Table, split: Split, training_ids: Sequence[Feature], options: DataOptions
) -> tuple[list[tuple[Feature, Feature]], list[str]]:
    """The ids that say whose each row is, as a column of either file, and those that the test file lacks."""
    by_name, pairs, absent = table.source.has_header and training.source.has_header, [], []
    single = [each for each in training_ids if options.group is None and not each.repeats]
    for own in (*split.grouping.ids, *single):
        at = match_name(own.name, table.source.columns) if by_name else own.position
        if at is None and options.group is not None:
            at = find_column(own.name, table.source)
        # Other ids may only number the rows of each file.
        says_whose = options.group is not None or own.repeats or names_individuals(own.name)
        if at is None:
            absent += [repr(own.name)] * says_whose
        elif (theirs := as_id(table, at)).repeats or says_whose:
            pairs.append((own, theirs))
    return pairs, absent


def _of_known_groups(ids: Sequence[tuple[Feature, Feature]], split: Split, rows: int) -> np.ndarray:
    seen = np.zeros(rows, dtype=bool)
    for own, theirs in ids:
        known = set(own.column.take(split.known).values()) - {None}
        seen |= np.array([value in known for value in theirs.column.values()])
    return seen


def _copies_of_known_rows(known: Sequence[Column], tested: Sequence[Column]) -> np.ndarray:
    """None of them if they are few, or no commoner than where the known rows coincide with each other."""
    both = [Column.join(pair) for pair in zip(known, tested, strict=True)]
    identical = identical_rows(
        [Feature(0, "", each, is_text=False) for each in both]
        + [Feature(0, "", each, is_text=True) for each in both if each.words is not None]
    )
    ours, theirs = np.split(identical, [len(known[0].numbers)])
    copies = np.isin(theirs, ours)
    by_chance = pd.Series(ours).duplicated(keep=False).mean()
    return copies & (copies.sum() > _FEW_COPIES and copies.mean() > 2 * by_chance + _SMALL_SHARE)


def _read(path: Path, options: DataOptions, training: Table, preprocessor: Preprocessor) -> Table:
    check_file_size(path)
    source = preprocessor.open(path, options.model_copy(update={"sheet": None}))
    if source.has_header and preprocessor.has_header:
        label = training.source.columns[training.label_at]
        if (at := match_name(label, source.columns)) is None:
            raise InputError(
                f"{source.name} has no column {label!r} of labels; add it, or use `qkhw predict`."
            )
        return read_table(source, at)
    if len(source.columns) != preprocessor.table_width:
        raise InputError(
            f"{source.name} has {counted(len(source.columns), 'column')}; give it the "
            f"{preprocessor.table_width} columns of {training.source.name}, label included."
        )
    return read_table(source, training.label_at)
