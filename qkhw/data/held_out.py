"""Test rows that come in a file of their own."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qkhw.data.cells import Column, is_missing
from qkhw.data.features import Feature, as_id, check_numbers
from qkhw.data.groups import are_copies, codes_of, identical_rows, joined
from qkhw.data.labels import spelling_key
from qkhw.data.options import DataOptions
from qkhw.data.preprocessor import Preprocessor
from qkhw.data.sources import open_source
from qkhw.data.split import Split
from qkhw.data.table import Table, check_file_size, find_column, match_name, read_table
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError


class Pool(NamedTuple):
    """Rows that a side of the split can be drawn from."""

    columns: list[Column]  # those that the preprocessor needs
    y: np.ndarray  # -1 for a row that cannot be used
    lines: np.ndarray
    groups: np.ndarray


def read_test_file(
    path: Path,
    options: DataOptions,
    training: Table,
    preprocessor: Preprocessor,
    classes: Sequence[str],
    split: Split,
) -> tuple[Pool, list[str]]:
    try:
        table = _read(path, options, training, preprocessor)
        positions = preprocessor.locate(table.source.columns, table.source.has_header)
        columns = [table.columns[at] for at in positions]
        for encoder, column in zip(preprocessor.encoders, columns, strict=True):
            if not encoder.categories:
                check_numbers(encoder.name, column, table.lines)
        y = _known_codes(table, classes)
        ids = _ids(table, training, split, is_required=options.group is not None)
    except InputError as error:  # with two files in play, a line number alone would mislead
        raise InputError(f"Test file: {error}") from error
    notes = [f"Test rows come from {path.name}.", *(f"{path.name}: {note}" for note in table.source.notes)]
    if unlabelled := int((y < 0).sum()):
        notes.append(f"Dropped {counted(unlabelled, 'row')} of {path.name} with no label.")
    seen = np.zeros(len(y), dtype=bool)
    for own, theirs in ids:
        known = set(own.column.take(split.known).values()) - {None}
        seen |= np.array([value in known for value in theirs.column.values()])
    if shared := int((seen & (y >= 0)).sum()):
        overlap = (
            f"{counted(shared, 'row')} of {path.name} whose {split.grouping.named} is also a training row's"
        )
        if 2 * shared > (y >= 0).sum():
            raise InputError(f"A test on the {overlap} would be false; remove them, or give --group none.")
        y[seen] = -1
        notes.append(f"Dropped {overlap}.")
    if absent := [repr(label) for code, label in enumerate(classes) if code not in y]:
        notes.append(f"{path.name} has no row of class {listing(absent)}.")

    features = [as_id(table, at) for at in positions]
    identical = identical_rows(features)
    copies = identical if are_copies(identical, features) else np.arange(len(y))
    groups = joined([copies, *(codes_of(theirs) for _, theirs in ids)])
    return Pool(columns, y, table.lines, groups), notes


def _ids(table: Table, training: Table, split: Split, is_required: bool) -> list[tuple[Feature, Feature]]:
    """Each column that groups the training rows, with the same column of the test file if it has one."""
    by_name, pairs = table.source.has_header and training.source.has_header, []
    for own in split.grouping.ids:
        at = match_name(own.name, table.source.columns) if by_name else own.position
        if at is not None or is_required:
            pairs.append((own, as_id(table, find_column(own.name, table.source) if at is None else at)))
    return pairs


def _read(path: Path, options: DataOptions, training: Table, preprocessor: Preprocessor) -> Table:
    check_file_size(path)
    known_names = preprocessor.columns if preprocessor.has_header else ()
    source = open_source(path, options.model_copy(update={"sheet": None}), known_names, preprocessor.decimal)
    if source.has_header and preprocessor.has_header:
        return read_table(source, find_column(training.source.columns[training.label_at], source))
    if len(source.columns) != preprocessor.table_width:
        raise InputError(
            f"{source.name} has {counted(len(source.columns), 'column')}; give it the "
            f"{preprocessor.table_width} columns of {training.source.name}, label included."
        )
    return read_table(source, training.label_at)


def _known_codes(table: Table, classes: Sequence[str]) -> np.ndarray:
    decimal = table.source.decimal
    by_key = {spelling_key(label, decimal): code for code, label in enumerate(classes)}
    code_of = {}
    for label in dict.fromkeys(table.labels):
        code = classes.index(label) if label in classes else by_key.get(spelling_key(label, decimal))
        if code is None and not is_missing(label):
            raise InputError(
                f"Line {table.lines[table.labels == label][0]} of {table.source.name} has the label "
                f"{label!r}, which is not a training class ({listing(classes)}); correct or remove it."
            )
        code_of[label] = -1 if code is None else code
    if max(code_of.values()) < 0:
        raise InputError(f"No row of {table.source.name} has a label; fill them in, or use `qkhw predict`.")
    return np.array([code_of[label] for label in table.labels])
