"""Rows and columns that would make the test figure or its interval false."""

import numpy as np
import pandas as pd
import pytest

from qkhw import QuantumKernelSVC
from qkhw.data import DataOptions, prepare, prepare_arrays
from qkhw.errors import InputError
from qkhw.tasks.classification.metrics import accuracy_report


def patients(count=30, rows=20, seed=0):
    """Rows that tell whose they are, and nothing of a label that is drawn for each patient."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), rows)
    table = pd.DataFrame(rng.normal(size=(count, 3))[who] + 0.05 * rng.normal(size=(len(who), 3)))
    labels = rng.permutation(count) % 2
    return pd.concat([pd.Series(who + 100, name="who"), table.add_prefix("f")], axis=1).assign(y=labels[who])


def owners(prepared, table):
    """Of the rows that are as in the table, which one with a far value is not."""
    names = ["f0", "f1", "f2"]
    whose = dict(zip(map(tuple, table[names].to_numpy().round(9)), table.iloc[:, 0], strict=True))
    at = [prepared.features.index(name) for name in names]
    parts = prepared.train, prepared.validation, prepared.test
    return [{whose.get(tuple(row)) for row in part.X[:, at].round(9)} - {None} for part in parts]


def assert_apart(sides):
    assert all(sides) and sum(map(len, sides)) == len(set.union(*sides))


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "subject", "Participant no.", "recording"])
@pytest.mark.parametrize("spelled", [int, "P{}".format])
@pytest.mark.parametrize(("count", "rows"), [(30, 20), (24, 150), (200, 2)])
def test_an_id_that_repeats_keeps_its_rows_on_one_side(load, name, spelled, count, rows):
    table = patients(count, rows).sample(frac=1, random_state=0)
    table = table.assign(who=table.who.map(spelled)).rename(columns={"who": name})
    prepared = load(table)
    assert prepared.features == ("f0", "f1", "f2")
    assert_apart(owners(prepared, table))
    assert any(f"share {name!r}" in note for note in prepared.notes)


@pytest.mark.parametrize("split", ["balanced", "stratified", "ordered"])
def test_group_names_any_column_even_where_a_group_has_both_labels(load, split):
    table = patients(8, 45).assign(y=lambda rows: np.arange(len(rows)) % 2).rename(columns={"who": "clinic"})
    assert "clinic" in load(table).features
    prepared = load(table, group="clinic", split=split)
    assert "clinic" not in prepared.features
    assert_apart(owners(prepared, table))


def test_ids_that_cross_do_not_join_every_row(load):
    table = patients().rename(columns={"who": "patient_id"})
    table.insert(1, "visit_id", np.arange(len(table)) % 20)
    assert_apart(owners(load(table), table))


def test_grouping_can_be_turned_off_and_too_few_groups_are_refused(load):
    table = patients().rename(columns={"who": "patient_id"})
    assert set.intersection(*owners(load(table, group="none"), table))
    with pytest.raises(InputError, match="too few groups"):
        load(patients(4), group="who")
    with pytest.raises(InputError, match="names the label"):
        load(table, group="y")


def test_random_labels_of_patients_score_chance_in_validation_and_test(qkhw, tmp_path):
    patients(60, 10).rename(columns={"who": "patient_id"}).to_csv("table.csv", index=False)
    result = qkhw("run", "table.csv", "--backend", "exact", "--effort", 0.1, "--json")
    assert result["test"]["interval"][0] < 0.5 < result["test"]["interval"][1]
    assert result["validation"]["balanced_accuracy"] < 0.8
    assert result["baselines"]["rbf"]["balanced_accuracy"] < 0.8


def test_a_test_file_may_not_hold_the_training_patients(load, save):
    table = patients().rename(columns={"who": "patient_id"})
    with pytest.raises(InputError, match="also a training row's"):
        load(table[::2], test=save(table[1::2], "test.csv"))
    prepared = load(table[:400], test=save(table[380:], "test.csv"))
    assert (len(prepared.test), len(set(prepared.test.groups))) == (200, 10)


def test_the_estimator_takes_a_column_of_groups(tmp_path):
    table = patients(20, 5)
    X = table.drop(columns="y")
    prepared = prepare_arrays(X, table.y, DataOptions(group="who"), feature_names=X.columns)
    assert not set(prepared.train.groups) & set(prepared.validation.groups)
    model = QuantumKernelSVC(feature_map="z", group="who").fit(X, table.y)
    assert model.feature_map_.features == 3
    assert (model.predict(X) == model.predict(X.drop(columns="who"))).all()


@pytest.mark.parametrize(("distinct", "times"), [(60, 9), (60, 40), (16, 12)])
def test_copies_stay_together_however_many_and_count_once(load, distinct, times):
    prepared = load(pd.concat([patients(distinct, 1).drop(columns="who")] * times))
    assert_apart([set(map(tuple, part.X)) for part in (prepared.train, prepared.validation, prepared.test)])
    assert len(set(prepared.test.groups)) == len(prepared.test) / times


@pytest.mark.parametrize(
    "second",
    [lambda y: np.where(y, "oak", "elm"), lambda y: 7 - 2.5 * y, lambda y: np.r_[1 - y[0], np.nan, y[2:]]],
)
def test_a_second_copy_of_the_label_is_left_out_unless_it_is_named(load, second):
    table = patients(120, 1).drop(columns="who")
    table.insert(0, "kind", second(table.y.to_numpy()))
    prepared = load(table)
    assert prepared.features == ("f0", "f1", "f2")
    assert any("kind (a second copy of the label)" in note for note in prepared.notes)
    assert load(table, features="kind,f0").features[0].startswith("kind")


def test_a_column_that_only_mostly_agrees_with_a_rare_label_is_kept(load):
    table = patients(1000, 1).drop(columns="who").assign(y=np.arange(1000) < 10)
    table.insert(0, "flag", np.arange(1000) < 20)
    assert "flag" in load(table).features


@pytest.mark.parametrize(
    ("sizes", "rows_each", "classes_share_groups"),
    [
        ((15, 15), 9, False),
        ((7, 7), 20, False),
        ((10, 10), 10, True),
        ((4, 400), 1, False),
        ((14, 1400), 1, False),
    ],
)
def test_the_interval_covers_with_copies_groups_and_rare_classes(sizes, rows_each, classes_share_groups):
    rng, y, covered = np.random.default_rng(0), np.repeat([0, 1], sizes), []
    groups = np.concatenate([np.arange(n) for n in sizes]) if classes_share_groups else np.arange(len(y))
    for truth in rng.uniform(0.5, 0.98, 300):
        guess = np.where((rng.random(len(y)) < truth)[groups], y, 1 - y)
        rows = (np.repeat(each, rows_each) for each in (y, guess, groups))
        low, high = accuracy_report(next(rows), next(rows), 2, next(rows))["interval"]
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.9


def test_a_test_file_may_not_hold_later_visits_of_patients_who_train_once(load, save):
    table = patients(60, 3).rename(columns={"who": "patient"})
    with pytest.raises(InputError, match="also a training row's"):
        load(table[::3], test=save(table[1::3], "test.csv"))
    prepared = load(table[:90], test=save(table[90:].drop(columns="patient"), "test.csv"))
    assert any("test.csv has no 'patient'" in note for note in prepared.notes)


def test_ids_that_only_number_the_rows_of_each_file_are_not_compared(load, save):
    first, second = (patients(60, 1, seed).rename(columns={"who": "id"}) for seed in (0, 1))
    assert len(load(first, test=save(second, "test.csv")).test) == 60


def test_a_test_file_is_rid_of_copies_of_the_training_rows(load, save):
    table = patients(200, 1).drop(columns="who").assign(kind=["a", "b"] * 100)[["kind", "f0", "f1", "y"]]
    assert len(load(table[:80], test=save(table, "test.csv")).test) == 120
    assert len(load(table[:80], test=save(table, "test.csv"), group="none").test) == 200
    with pytest.raises(InputError, match="copy a training row"):
        load(table, test=save(table, "test.csv"))


def test_test_rows_that_coincide_as_the_training_rows_do_are_kept(load, save):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 7))).add_prefix("f")
    assert len(load(table[:200], test=save(table[200:], "test.csv")).test) == 200


def test_file_order_that_mixes_the_patients_is_refused(load):
    table = patients(60, 6).rename(columns={"who": "patient"}).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="In file order, rows that share 'patient'"):
        load(table, split="ordered")


@pytest.mark.parametrize(("name", "scale"), [("subject", 0.1), ("mrn", 13), ("weight", 0.37)])
def test_any_column_that_tells_the_patients_apart_groups_them_despite_a_slip(load, name, scale):
    table = patients(60, 6)
    table.loc[0, "y"] = 1 - table.y[0]
    prepared = load(table.assign(**{name: table.who * scale})[["f0", name, "f1", "f2", "y"]])
    assert_apart(owners(prepared, table))


def test_a_measurement_of_copied_rows_is_no_id(load):
    table = patients(60, 1).assign(who=lambda rows: rows.who.sample(frac=1, random_state=0).to_numpy() * 3)
    prepared = load(pd.concat([table] * 9))
    assert "who" in prepared.features and not any("share 'who'" in note for note in prepared.notes)


def test_rows_without_an_id_are_set_aside_unless_a_class_has_none(load):
    table = patients(60, 6).rename(columns={"who": "patient"})
    prepared = load(table.assign(patient=table.patient.mask(table.index % 7 == 0)))
    assert_apart(owners(prepared, table))
    assert any("52 rows with no 'patient'" in note for note in prepared.notes)
    prepared = load(table.assign(patient=table.patient.mask(table.y == 0)))
    assert any("180 rows with no 'patient' is its own group" in note for note in prepared.notes)


def test_the_estimator_takes_texts_as_ids():
    table = patients(20, 5)
    X = table.drop(columns="y")
    named, numbered = (
        QuantumKernelSVC(feature_map="z", group="who").fit(rows, table.y).predict_proba(rows)
        for rows in (X.assign(who=X.who.map("P{}".format)), X)
    )
    assert named == pytest.approx(numbered)


def test_a_column_whose_values_each_belong_to_one_class_is_pointed_out(load):
    table = patients(120, 1).drop(columns="who")
    table.insert(0, "stage", np.where(table.y, ["I", "II"] * 60, "healthy"))
    assert any("stage (which alone gives the label" in note for note in load(table).notes)


def test_the_shuffled_index_of_part_of_a_sorted_table_is_no_feature(tmp_path):
    table = pd.DataFrame({"noise": np.random.default_rng(0).normal(size=90), "label": np.arange(90) // 30})
    table.sample(60, random_state=0).to_csv(tmp_path / "part.csv")
    assert prepare(DataOptions(data=str(tmp_path / "part.csv"))).features == ("noise",)
