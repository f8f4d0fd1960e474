"""From options to prepared rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from qkhw.data.built_in import BUILT_IN, DATA_SETS
from qkhw.data.cells import Column
from qkhw.data.features import Feature, choose_features
from qkhw.data.held_out import read_test_file
from qkhw.data.labels import find_classes
from qkhw.data.options import DEFAULT_QUBITS, DataOptions
from qkhw.data.prepared import Prepared, Rows
from qkhw.data.preprocessor import Encoder, Preprocessor
from qkhw.data.reduction import fit_reduction
from qkhw.data.sources import Source, open_source
from qkhw.data.split import Split, sample_rows, split_rows
from qkhw.data.table import MAX_CELLS, check_file_size, find_column, is_position, read_table
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError


def prepare(
    options: DataOptions, *, max_test_rows: int | None = None, feature_count: int | None = None
) -> Prepared:
    """Read, split and encode a table or a built-in set.

    Beyond `max_test_rows`, a stratified sample is tested. `feature_count` is what a fixed circuit takes:
    nothing is reduced, and any other number of features is an error.
    """
    source, options = _open(options)
    table = read_table(source, find_column(-1 if options.label is None else options.label, source))
    row_count = len(table.lines)
    labels = find_classes(table, label_was_given=options.label is not None)
    table, y = table.take(np.flatnonzero(labels.codes >= 0)), labels.codes[labels.codes >= 0]
    features, feature_notes = choose_features(table, options.features)
    split = split_rows(y, _groups(features), options, leave_test=options.test is None)
    notes = [*source.notes, *labels.notes, *feature_notes, *split.notes]

    encoders = tuple(Encoder.fit(feature, split.train) for feature in features)
    unreduced = Preprocessor(encoders, len(source.columns), table.label_at, source.has_header, source.decimal)
    columns = [feature.column for feature in features]
    preprocessor = _with_reduction(unreduced, columns, y, split, options, feature_count, notes)
    train, validation = (
        _rows(preprocessor, columns, y, table.lines, at) for at in (split.train, split.validation)
    )

    test_columns, test_y, test_lines, held_out = columns, y, table.lines, split.rest
    if options.test is not None:
        test_columns, test_y, test_lines, test_notes = read_test_file(
            Path(options.test).expanduser(), options, table, preprocessor, labels.classes
        )
        held_out = np.flatnonzero(test_y >= 0)
        notes += test_notes
    if max_test_rows is not None and len(held_out) > max_test_rows:
        sample = held_out[sample_rows(test_y[held_out], max_test_rows, options.seed)]
        notes.append(f"Testing on a stratified sample of {len(sample):,} of the {len(held_out):,} test rows.")
        held_out = sample
    test = _rows(preprocessor, test_columns, test_y, test_lines, held_out)

    return Prepared(
        name=source.name,
        train=train,
        validation=validation,
        test=test,
        classes=labels.classes,
        class_counts=tuple(np.bincount(y).tolist()),
        features=preprocessor.features,
        qubits=_qubits(options, preprocessor),
        rows=row_count,
        dropped_rows=row_count - len(y),
        notes=(*notes, *_overlap_notes(train, validation, test)),
        preprocessor=preprocessor,
    )


def prepare_arrays(
    X: np.ndarray,
    y: np.ndarray,
    options: DataOptions,
    *,
    feature_count: int | None = None,
    feature_names: Sequence[str] | None = None,
) -> Prepared:
    """Split a finite matrix and its class codes into training and validation rows, keeping every column."""
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=int)
    names = [f"x{at}" for at in range(X.shape[1])] if feature_names is None else map(str, feature_names)
    features = [Feature(at, name, Column(X[:, at]), is_text=False) for at, name in enumerate(names)]
    split = split_rows(y, _groups(features), _within(options, len(y), len(set(y))), leave_test=False)
    notes = list(split.notes)
    if len(split.rest):
        notes.append(
            f"Used {len(y) - len(split.rest):,} of {len(y):,} rows; train and validation set how many."
        )

    encoders = tuple(Encoder.fit(feature, split.train) for feature in features)
    unreduced = Preprocessor(encoders, X.shape[1], label_at=None, has_header=feature_names is not None)
    columns = [feature.column for feature in features]
    preprocessor = _with_reduction(unreduced, columns, y, split, options, feature_count, notes)
    train, validation, test = (
        _rows(preprocessor, columns, y, np.arange(len(y)) + 1, at)
        for at in (split.train, split.validation, split.rest[:0])
    )
    counts = np.bincount(y)
    return Prepared(
        name="arrays",
        train=train,
        validation=validation,
        test=test,
        classes=tuple(map(str, range(len(counts)))),
        class_counts=tuple(counts.tolist()),
        features=preprocessor.features,
        qubits=_qubits(options, preprocessor),
        rows=len(y),
        dropped_rows=0,
        notes=(*notes, *_overlap_notes(train, validation, test)),
        preprocessor=preprocessor,
    )


def _within(options: DataOptions, rows: int, classes: int) -> DataOptions:
    """Row counts as upper limits, since cross-validation hands over folds of any size."""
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


def _groups(features: Sequence[Feature]) -> np.ndarray:
    """A number for each row, shared by rows with identical features."""
    groups = np.zeros(len(features[0].column.numbers), dtype=np.int64)
    for feature in features:
        cells = feature.column.words if feature.is_text else feature.column.numbers
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        groups, distinct = pd.factorize(groups * len(values) + codes)
        if len(distinct) == len(groups):
            break
    return groups


def _with_reduction(
    preprocessor: Preprocessor,
    columns: Sequence[Column],
    y: np.ndarray,
    split: Split,
    options: DataOptions,
    feature_count: int | None,
    notes: list[str],
) -> Preprocessor:
    names = preprocessor.encoded_names
    if feature_count is not None and feature_count != len(names):
        raise InputError(
            f"The circuit takes {counted(feature_count, 'feature')} but the data has {len(names):,} "
            f"({listing(names)}); choose {feature_count} with --features, or use another circuit."
        )
    if feature_count is not None or options.reduction == "none" or len(names) <= options.most_features:
        return preprocessor
    train = _rows(preprocessor, columns, y, np.arange(len(y)), split.train)
    reduction = fit_reduction(options.reduction, train.full, train.y, options.most_features, options.seed)
    kept = reduction.names(names)
    if reduction.components:
        components = counted(len(kept), "principal component")
        done = f"Reduced {len(names):,} features to {components} of the training rows"
    else:
        done = f"Selected {len(kept)} of {len(names):,} features on the training rows ({listing(kept, 12)})"
    notes.append(f"{done}; --qubits and --reduction change this.")
    return replace(preprocessor, reduction=reduction)


def _rows(
    preprocessor: Preprocessor, columns: Sequence[Column], y: np.ndarray, lines: np.ndarray, at: np.ndarray
) -> Rows:
    if len(at) * len(preprocessor.encoded_names) > MAX_CELLS:
        raise InputError(
            f"With text as 0/1 columns the table has more than {MAX_CELLS:,} cells; "
            "use fewer rows, or fewer --features."
        )
    full = preprocessor.encode([column.take(at) for column in columns], lines[at])
    return Rows(preprocessor.reduction.apply(full), full, y[at])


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
