"""Splits, test files and reduction."""

import numpy as np
import pandas as pd
import pytest

from qkhw.data import DataOptions, prepare, prepare_arrays
from qkhw.errors import InputError


def table_of(counts, width=2):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(0).normal(size=(len(y), width))
    return pd.DataFrame(X).add_prefix("f").assign(y=y)


def class_rows(prepared):
    return [np.bincount(part.y).tolist() for part in (prepared.train, prepared.validation, prepared.test)]


def row_sets(prepared):
    return [set(map(tuple, part.X)) for part in (prepared.train, prepared.validation, prepared.test)]


@pytest.mark.parametrize(
    ("counts", "options", "expected"),
    [
        ([200, 800], {}, [[50, 50], [50, 50], [100, 700]]),
        ([200, 800], {"split": "stratified"}, [[20, 80], [20, 80], [160, 640]]),
        ([200, 800], {"train": 40}, [[20, 20], [50, 50], [130, 730]]),
        ([10, 500, 500], {}, [[3, 49, 48], [3, 48, 49], [4, 403, 403]]),
        ([15, 15], {}, [[5, 5], [5, 5], [5, 5]]),
        ([15, 15], {"train": 20}, [[10, 10], [2, 2], [3, 3]]),
        ([3, 3], {}, [[1, 1], [1, 1], [1, 1]]),
    ],
)
def test_sizes(counts, options, expected, load):
    prepared = load(table_of(counts), **options)
    assert class_rows(prepared) == expected
    assert len(set.union(*row_sets(prepared))) == sum(counts)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"train": 100}, "within 28"), ({"train": 1}, "2 classes"), ({"split": "ordered"}, "lack a class")],
)
def test_impossible_splits(options, message, load):
    with pytest.raises(InputError, match=message):
        load(table_of([15, 15]), **options)


def test_the_seed_decides(load):
    first, again, other = (row_sets(load(table_of([50, 50]), seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_identical_rows_stay_together(load):
    rows = table_of([150, 150])
    prepared = load(pd.concat([rows, rows[::2], rows[::5].assign(y=0)]))
    assert sum(map(len, row_sets(prepared))) == 300
    assert class_rows(prepared)[:2] == [[50, 50], [50, 50]]
    assert any("300 of 510 rows are distinct" in note for note in prepared.notes)


def test_few_distinct_rows_are_split_singly_and_said_so(load):
    prepared = load("a,b,y\n" + "0,0,0\n0,1,1\n1,0,1\n1,1,0\n" * 30)
    assert [len(rows) for rows in row_sets(prepared)] == [4, 4, 4]
    assert "40 of 40 test rows repeat the features of a training or validation row." in prepared.notes


def test_test_rows_can_be_sampled(save):
    prepared = prepare(DataOptions(data=save(table_of([200, 1000]))), max_test_rows=50)
    assert class_rows(prepared)[2] == [5, 45]
    assert "50 of the 1,000 test rows" in prepared.notes[-1]


def test_test_file_is_matched_by_name_and_overlap_noted(frame, load, save):
    test = save(frame[37:][["kind", "share", "mass"]], "test.csv")
    prepared = load(frame[:40], test=test)
    assert class_rows(prepared) == [[10, 10], [10, 10], [11, 12]]
    np.testing.assert_array_equal(prepared.test.X, frame[37:][["mass", "share"]])
    assert prepared.notes[-1].startswith("3 of 23 test rows repeat")
    with pytest.raises(InputError, match=r"Test file: Line 2 .* 'fair'"):
        load(frame, test=save(frame.replace("good", "fair"), "test.csv"))


def test_selection_finds_the_features_that_matter(load):
    rows = table_of([150, 150], width=12)
    rows[["f3", "f9"]] += 2 * rows[["y"]].to_numpy()
    prepared = load(rows, qubits=2)
    assert (prepared.features, prepared.qubits) == (("f3", "f9"), 2)
    np.testing.assert_array_equal(prepared.test.X, prepared.test.full[:, [3, 9]])


def test_auto_projects_when_the_signal_is_spread_thin(load):
    rows = table_of([150, 150], width=20)
    rows.iloc[:, :20] += rows[["y"]].to_numpy()
    assert load(rows, qubits=1).features == ("PC1",)


@pytest.mark.parametrize("reduction", ["select", "pca"])
def test_reduction_sees_only_training_rows(reduction, load):
    rows = table_of([60, 60], width=6).assign(y=[0, 1] * 60)
    changed = rows.copy()
    changed.iloc[40:, :3] += 5 * changed[["y"]][40:].to_numpy()
    first, second = (load(table, qubits=2, reduction=reduction, split="ordered") for table in (rows, changed))
    assert first.preprocessor.reduction == second.preprocessor.reduction


def test_no_reduction_and_fixed_circuits(save):
    path = save(table_of([20, 20], width=14))
    prepared = prepare(DataOptions(data=path, qubits=7, reduction="none"))
    assert (prepared.train.X.shape[1], prepared.qubits) == (14, 7)
    assert prepare(DataOptions(data=path), feature_count=14).train.X.shape[1] == 14
    with pytest.raises(InputError, match="takes 4 features but the data has 14"):
        prepare(DataOptions(data=path), feature_count=4)


@pytest.mark.parametrize("counts", [[1, 1], [1, 9], [2, 2, 6], [45, 46]])
@pytest.mark.parametrize("width", [1, 10])
@pytest.mark.parametrize("options", [{"reduction": "pca"}, {"train": 100, "validation": 100}])
def test_arrays_use_every_row(counts, width, options):
    rows = table_of(counts, width).assign(f0=7.0)
    X, y = rows.iloc[:, :-1].to_numpy(), rows.y.to_numpy()
    prepared = prepare_arrays(X, y, DataOptions(**options))
    assert len(prepared.train.y) + len(prepared.validation.y) == len(y)
    assert set(prepared.train.y) == set(y)
    assert prepared.test.X.shape == (0, len(prepared.features))
    np.testing.assert_array_equal(prepared.preprocessor.transform(prepared.train.full), prepared.train.X)


def test_arrays_with_repeated_rows_lose_none():
    rows = pd.concat([table_of([15, 15])] * 2)
    prepared = prepare_arrays(rows[["f0", "f1"]], rows.y, DataOptions(), feature_names=["a", "b"])
    assert len(prepared.train.y) + len(prepared.validation.y) == 60
    assert not set.intersection(*row_sets(prepared)[:2])
    assert prepared.features == ("a", "b")
