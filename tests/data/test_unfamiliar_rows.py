"""New rows that the training rows say nothing about, and wild cells among the training rows."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from qkhw import QuantumKernelSVC
from qkhw.data.outliers import usual_range
from qkhw.errors import InputError

IRIS = load_iris(as_frame=True).frame.set_axis(["sl", "sw", "pl", "pw", "species"], axis=1)
QUICK = ("--backend", "exact", "--feature-map", "z", "--scaling", "unit")


@pytest.fixture
def predict(qkhw):
    IRIS.assign(site=["north", "south"] * 75).to_csv("iris.csv", index=False)
    run = qkhw("run", "iris.csv", "--label", "species", *QUICK, "--json")["run_id"]

    def labelled(rows, *flags, status=0):
        rows.to_csv("new.csv", index=False)
        return qkhw("predict", run, "new.csv", *flags, status=status)

    return labelled


def test_far_values_count_as_the_edge_and_are_counted(predict):
    lengths = [5.5, 10, 12, 14, 55, 1e6]
    answer = predict(
        pd.DataFrame({"sl": 6.5, "sw": 3, "pl": lengths, "pw": 2, "site": "north"}), "--probabilities"
    )
    found = pd.read_csv(io.StringIO(answer.stdout))
    assert set(found.prediction) == {2} and len(found[1:].drop_duplicates()) == 1
    assert "5 cells of the new rows far outside" in answer.stderr and "pl (5)" in answer.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sl": IRIS.sl * 10}, "'sl' is far outside"),
        ({"sl": IRIS.sl / 100}, "'sl' is far outside"),
        ({"site": "N"}, "'site' is none of north, south"),
        ({"pw": np.nan}, "'pw' is empty"),
    ],
)
def test_a_column_that_is_mostly_unfamiliar_is_refused_by_name_before_spending(qkhw, predict, change, cause):
    rows = IRIS.assign(**{"site": "north"} | change)
    (line,) = predict(rows, "--backend", "fake_fez", "-o", "out.csv", status=2).stderr.splitlines()
    assert cause in line and not Path("out.csv").exists()
    assert not qkhw("cache", "info", "--json")["backends"]
    assert len(predict(rows, "--allow-unfamiliar").stdout.splitlines()) == 151


def test_a_few_rows_in_other_units_are_refused_and_a_few_odd_cells_counted(predict):
    predict((10 * IRIS[:3]).assign(site="north"), status=2)
    rows = IRIS.assign(site=["north"] * 148 + ["east", ""])
    assert "1 cell of the new rows with a text" in predict(rows).stderr
    assert "1 cell of the new rows empty" in predict(rows[-1:]).stderr


def test_a_column_as_empty_as_in_training_is_familiar(load, save, frame):
    frame.loc[np.arange(60) % 5 > 1, "share"] = np.nan
    assert len(load(frame[:35], test=save(frame[35:], "test.csv")).test) == 25


def test_test_rows_from_elsewhere_are_refused_too(load, save, frame):
    elsewhere = frame.assign(share=frame.share + 50, mass=frame.mass + 1)
    with pytest.raises(InputError, match="'share' is far outside"):
        load(frame, test=save(elsewhere, "test.csv"))
    with pytest.raises(InputError, match="'share' is far outside"):
        load(pd.concat([frame, elsewhere]), split="ordered", train=30, validation=30)
    assert load(frame, test=save(elsewhere, "test.csv"), allow_unfamiliar=True).test.X[:, 1].max() <= 1


def test_the_estimator_follows_the_same_rule():
    X = IRIS.drop(columns="species")
    model = QuantumKernelSVC(feature_map="z", scaling="unit").fit(X, IRIS.species)
    with pytest.raises(InputError, match="'sl' is far outside"):
        model.predict(10 * X)
    with pytest.warns(UserWarning, match="far outside"):
        model.set_params(allow_unfamiliar=True).predict(10 * X)


@pytest.mark.parametrize("wild", [[-99999], [1e9], [-999] * 12, [-999, 4000, 9999]])
@pytest.mark.slow(but="wild1")
def test_wild_training_cells_cost_no_accuracy_and_get_a_note(qkhw, wild):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    table = pd.DataFrame({"a": rng.normal(4.0 * y), "b": rng.normal(size=400), "y": y})
    table.loc[: len(wild) - 1, "a"] = wild
    table.to_csv("table.csv", index=False)
    result = qkhw("run", "table.csv", "--backend", "exact", "--split", "ordered", "--effort", 0.05, "--json")
    assert min(result["test"]["balanced_accuracy"], result["baselines"]["rbf"]["balanced_accuracy"]) > 0.95
    assert any(f"{wild[0]:g} in a on line 2" in note for note in result["data"]["notes"])


def test_a_rare_flag_and_a_long_tail_are_no_outliers(load):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"flag": np.arange(300) == 7, "size": rng.exponential(size=300), "y": [0, 1] * 150})
    prepared = load(table, split="ordered")
    np.testing.assert_allclose(prepared.train.X, table[["flag", "size"]][:100].astype(float))


@pytest.mark.parametrize(("far", "is_kept"), [(0.0, True), (20.0, True), (-999.0, False), (99.0, False)])
def test_a_common_far_value_among_few_is_a_level_unless_it_reads_as_a_code(far, is_kept):
    doses = np.tile([far, 9.9, 10.0, 10.1], 10)
    assert (far in usual_range(doses)) == is_kept
    assert far not in usual_range(np.append(doses[doses != far], far))
