"""From options to prepared rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qkhw import limits
from qkhw.data.arrays import with_own_test
from qkhw.data.blank_ids import check_ids_are_written_out
from qkhw.data.built_in import BUILT_IN, DATA_SETS
from qkhw.data.cells import Column
from qkhw.data.choice import choose_columns
from qkhw.data.classes import Classes
from qkhw.data.encoder import Encoder
from qkhw.data.familiarity import Familiarity
from qkhw.data.features import Feature, as_id
from qkhw.data.held_out import Pool, read_test_file
from qkhw.data.independence import independent_split
from qkhw.data.labels import Labels
from qkhw.data.prepared import Prepared, Rows
from qkhw.data.preprocessor import Preprocessor
from qkhw.data.reduction import fit_reduction
from qkhw.data.sources import Source, array_source, open_source
from qkhw.data.split import Split, sample_rows
from qkhw.data.table import check_file_size, find_column, is_position, read_table
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError
from qkhw.options import DEFAULT_QUBITS, DataOptions


def prepare(
    options: DataOptions,
    *,
    labelling: type[Labels] = Classes,
    max_test_rows: int | None = None,
    feature_count: int | None = None,
) -> Prepared:
    """Read, split and encode a table or a built-in set.

    Args:
        options: The table, its columns and its split.
        labelling: How the label column is read, and so how the rows are split.
        max_test_rows: Beyond it, a stratified sample is tested.
        feature_count: What a fixed circuit takes. Nothing is reduced, and any other number is an error.

    Raises:
        InputError: With the cause and its fix, if the table cannot be used as it is.
    """
    source, options = _open(with_own_test(options))
    table = read_table(source, find_column(-1 if options.label is None else options.label, source))
    row_count = len(table.lines)
    labels, label_notes = labelling.read(table, label_was_given=options.label is not None)
    labelled = np.flatnonzero(labels.strata >= 0)
    table, labels = table.take(labelled), labels.take(labelled)
    if (group_at := _group_column(options, source)) == table.label_at:
        raise InputError("--group names the label; give the column that says whose each row is.")
    if options.group is None or group_at is not None:
        check_ids_are_written_out(table, labels, group_at)
    features, ids, column_notes = choose_columns(table, labels, options.features, group_at, feature_count)
    if options.group is not None:
        ids = [] if group_at is None else [as_id(table, group_at)]
    split, split_notes = independent_split(labels, features, ids, options, leave_test=options.test is None)

    pool = Pool([feature.column for feature in features], labels, table.lines, split.grouping.groups)
    layout = Preprocessor((), len(source.columns), table.label_at, source.has_header, source.decimal)
    preprocessor, train, validation, known_notes = _fitted(
        layout, features, pool, split, options, feature_count
    )
    notes = [*source.notes, *label_notes, *column_notes, *split_notes, *known_notes]

    held_out = split.rest
    if options.test is not None:
        pool, test_notes = read_test_file(
            Path(options.test).expanduser(), options, table, preprocessor, labels, split, ids
        )
        held_out = np.flatnonzero(pool.labels.strata >= 0)
        notes += test_notes
    elif untested := labels.absent_from(labels.strata[held_out]):
        notes.append(f"Class {listing(untested)} has too few groups to be tested.")
    if max_test_rows is not None and len(held_out) > max_test_rows:
        sample = held_out[sample_rows(pool.labels.strata[held_out], max_test_rows, options.seed)]
        notes.append(f"Testing on a stratified sample of {len(sample):,} of the {len(held_out):,} test rows.")
        held_out = sample
    # Rows drawn at random from the training table differ from its other rows only by chance.
    is_set_apart = options.test is not None or options.split == "ordered"
    labels.take(split.known).check_test(pool.labels.y[held_out], options.allow_unfamiliar or not is_set_apart)
    test, familiarity = _rows(preprocessor, pool, held_out), _familiarity(preprocessor, pool, held_out)
    if is_set_apart and not options.allow_unfamiliar:
        familiarity.check("The test rows")
    notes += familiarity.notes("test", with_empty=options.test is not None)

    return Prepared(
        name=source.name,
        train=train,
        validation=validation,
        test=test,
        classes=labels.names,
        class_counts=labels.counts,
        features=preprocessor.features,
        qubits=_qubits(options, preprocessor),
        rows=row_count,
        dropped_rows=row_count - len(labelled),
        notes=(*notes, *_overlap_notes(train, validation, test)),
        preprocessor=preprocessor,
    )


def prepare_arrays(
    X: np.ndarray,
    y: np.ndarray,
    options: DataOptions,
    *,
    labelling: type[Labels] = Classes,
    feature_count: int | None = None,
    feature_names: Sequence[str] | None = None,
    lines: np.ndarray | None = None,
) -> Prepared:
    """Split a finite matrix and its labels, as numbers, into training and validation rows.

    Every column is a feature, except the one that `options.group` names. `lines` numbers the rows, from 1.
    """
    X, labels = np.asarray(X, dtype=float), labelling.of_array(y)
    names = [f"x{at}" for at in range(X.shape[1])] if feature_names is None else list(map(str, feature_names))
    features = [Feature(at, name, Column(X[:, at]), is_text=False) for at, name in enumerate(names)]
    group_at = _group_column(options, array_source("X", list(X.T), names))
    ids = [] if group_at is None else [features.pop(group_at)]
    if not features:
        raise InputError("X has no column besides that of the groups.")
    split, notes = independent_split(
        labels, features, ids, _within(options, len(y), len(set(labels.strata))), leave_test=False
    )
    if len(split.known) < len(y):
        notes.append(f"Used {len(split.known):,} of {len(y):,} rows; train and validation set how many.")

    lines = np.arange(len(y)) + 1 if lines is None else lines
    pool = Pool([feature.column for feature in features], labels, lines, split.grouping.groups)
    layout = Preprocessor((), X.shape[1], label_at=None, has_header=feature_names is not None)
    preprocessor, train, validation, known_notes = _fitted(
        layout, features, pool, split, options, feature_count
    )
    test = train.take(np.arange(0))
    return Prepared(
        name="arrays",
        train=train,
        validation=validation,
        test=test,
        classes=labels.names,
        class_counts=labels.counts,
        features=preprocessor.features,
        qubits=_qubits(options, preprocessor),
        rows=len(y),
        dropped_rows=0,
        notes=(*notes, *known_notes, *_overlap_notes(train, validation, test)),
        preprocessor=preprocessor,
    )


def _within(options: DataOptions, rows: int, classes: int) -> DataOptions:
    """Row counts as upper limits, since cross-validation hands over folds of any size."""
    if options.validation == 0:
        return options.model_copy(update={"train": options.train and min(options.train, rows)})
    if (options.train or classes) + (options.validation or classes) <= rows:
        return options
    if options.train and options.validation and rows >= 2 * classes:
        share = rows * options.validation // (options.train + options.validation)
        validation = min(max(share, classes), rows - classes)
        return options.model_copy(update={"train": rows - validation, "validation": validation})
    return options.model_copy(update={"train": None, "validation": None})


def _open(options: DataOptions) -> tuple[Source, DataOptions]:
    """The source, and the options with a built-in set's own defaults filled in."""
    if data_set := DATA_SETS.get(options.data):
        defaults = {key: value for key, value in data_set.defaults.items() if getattr(options, key) is None}
        return data_set.open(options.data), options.model_copy(update=defaults)
    path = Path(options.data).expanduser()
    if not path.suffix and not path.is_file():
        raise InputError(f"{options.data!r} is not a file; give a table, or one of {listing(BUILT_IN)}.")
    check_file_size(path)
    asked_for = [options.label or -1, *(options.features or ())]
    return open_source(path, options, [str(name) for name in asked_for if not is_position(name)]), options


def _group_column(options: DataOptions, source: Source) -> int | None:
    if options.group is None or (options.ignores_groups and options.group not in source.columns):
        return None
    return find_column(options.group, source)


def _fitted(
    layout: Preprocessor,
    features: Sequence[Feature],
    pool: Pool,
    split: Split,
    options: DataOptions,
    feature_count: int | None,
) -> tuple[Preprocessor, Rows, Rows, list[str]]:
    """The preprocessor for a table of this layout, its training and validation rows, and notes on them."""
    encoders = tuple(Encoder.fit(feature, split.train, split.known) for feature in features)
    preprocessor = replace(layout, encoders=encoders)
    names, notes = preprocessor.encoded_names, _wild_notes(encoders, pool, split.known)
    if feature_count is not None and feature_count != len(names):
        fix = f"choose {feature_count} with --features"
        if feature_count > len(names):
            fix = "name the parameters that are weights with --trainable (trainable= in Python)"
        raise InputError(
            f"The circuit takes {counted(feature_count, 'feature')} but the data has {len(names):,} "
            f"({listing(names)}); {fix}, or use another circuit."
        )
    if feature_count is None and options.reduction != "none" and len(names) > options.most_features:
        rows = _rows(preprocessor, pool, split.train)
        reduction = fit_reduction(
            options.reduction,
            rows.full,
            pool.labels.bands[split.train],
            options.most_features,
            options.seed,
            rows.groups,
        )
        preprocessor = replace(preprocessor, reduction=reduction)
        notes.append(_reduction_note(preprocessor))
    return (
        preprocessor,
        _rows(preprocessor, pool, split.train),
        _rows(preprocessor, pool, split.validation),
        notes,
    )


def _wild_notes(encoders: Sequence[Encoder], pool: Pool, known: np.ndarray) -> list[str]:
    wild = [
        f"{column.numbers[row]:g} in {encoder.name} on line {pool.lines[row]}"
        for encoder, column in zip(encoders, pool.columns, strict=True)
        if encoder.edges
        for row in np.sort(known[encoder.strange(column.take(known))])
    ]
    if not wild:
        return []
    return [f"Outliers count as just beyond the other training values: {listing(wild, 4)}."]


def _reduction_note(preprocessor: Preprocessor) -> str:
    before, kept = len(preprocessor.encoded_names), preprocessor.features
    if preprocessor.reduction.components:
        done = (
            f"Reduced {before:,} features to {counted(len(kept), 'principal component')} of the training rows"
        )
    else:
        done = f"Selected {len(kept)} of {before:,} features on the training rows ({listing(kept, 12)})"
    return f"{done}; --qubits and --reduction change this."


def _rows(preprocessor: Preprocessor, pool: Pool, at: np.ndarray) -> Rows:
    limits.TABLE_CELLS.check(len(at) * len(preprocessor.encoded_names), "The table")
    full = preprocessor.encode([column.take(at) for column in pool.columns], pool.lines[at])
    return Rows(preprocessor.reduction.apply(full), full, pool.labels.y[at], pool.groups[at], pool.lines[at])


def _familiarity(preprocessor: Preprocessor, pool: Pool, at: np.ndarray) -> Familiarity:
    familiarity = Familiarity(preprocessor.encoders)
    familiarity.add([column.take(at) for column in pool.columns])
    return familiarity


def _qubits(options: DataOptions, preprocessor: Preprocessor) -> int:
    return options.qubits or min(DEFAULT_QUBITS, len(preprocessor.features))


def _overlap_notes(train: Rows, validation: Rows, test: Rows) -> list[str]:
    """Rows can also become identical by filling or selection, so compare what the circuit sees."""
    seen = {row.tobytes() for row in train.X + 0.0}  # adding zero turns -0.0 into 0.0
    notes = []
    for name, rows, earlier in [
        ("validation", validation, "training"),
        ("test", test, "training or validation"),
    ]:
        if repeated := sum((row + 0.0).tobytes() in seen for row in rows.X):
            notes.append(
                f"{repeated:,} of {counted(len(rows), f'{name} row')} repeat the features of a {earlier} row."
            )
        seen |= {row.tobytes() for row in validation.X + 0.0}
    return notes
