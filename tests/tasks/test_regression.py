from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qkhw import InputError, QuantumKernelSVC
from qkhw.tasks import KnownRows, Training
from qkhw.tasks.regression import Regression

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (300, 2))
y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + rng.normal(0, 0.05, 300)
QUICK = (
    "--task",
    "regression",
    "--backend",
    "exact",
    "--feature-map",
    "z",
    "--train",
    30,
    "--validation",
    30,
)


def write(name="table.csv", rows=slice(None), label=y, **columns):
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], **columns, "height": label})[rows].to_csv(name, index=False)
    return name


def test_the_head_is_scikit_learns_kernel_ridge():
    gram, new = rbf_kernel(X[:60]), rbf_kernel(X[60:], X[:60])
    head = Regression().fit(gram, KnownRows(X[:60], y[:60] + 50, 30).training(True, 20.0))
    mean = y[:60].mean()
    reference = KernelRidge(1 / 20, kernel="precomputed").fit(gram + 1, y[:60] - mean).predict(new + 1)
    np.testing.assert_allclose(head.outputs(new)[:, 0], reference + mean + 50, atol=1e-9)


def test_validation_leaves_out_whole_groups_and_its_metrics_are_scikit_learns():
    groups, gram, labels = np.arange(60) % 20, rbf_kernel(X[:60]), y[:60] - y[:60].mean()
    ridge = KernelRidge(1 / 20, kernel="precomputed")
    predicted = cross_val_predict(ridge, gram + 1, labels, groups=groups, cv=LeaveOneGroupOut())[30:]
    found = Regression().validate(
        gram, KnownRows(X[:60], labels, 30, 0, groups), C=20, is_noisy=False, by_holdout=False
    )
    scorers = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
    assert found.metrics == pytest.approx(
        {name: each(labels[30:], predicted) for name, each in scorers.items()}
    )


@pytest.mark.in_full
def test_the_baseline_keeps_up_with_a_grid_search():
    grid = {"kernelridge__alpha": np.logspace(-5, 0, 6), "kernelridge__gamma": np.logspace(-2, 1, 7)}
    rival = GridSearchCV(make_pipeline(StandardScaler(), KernelRidge(kernel="rbf")), grid).fit(X[:80], y[:80])
    odd_units = X * [1000, 0.01] + 50
    training = Training(odd_units[:80], y[:80], np.arange(80))
    predicted = Regression().baseline("rbf", training, odd_units[80:]).outputs
    assert root_mean_squared_error(y[80:], predicted) < 1.05 * root_mean_squared_error(
        y[80:], rival.predict(X[80:])
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (-1e12, 0), (1, 1e6)])
def test_the_labels_unit_changes_nothing(qkhw, factor, offset):
    plain, scaled = (qkhw("run", write(label=each), *QUICK, "--json") for each in (y, y * factor + offset))
    assert scaled["model"] == plain["model"] and plain["test"]["r2"] > 0.95
    assert scaled["test"]["rmse"] == pytest.approx(abs(factor) * plain["test"]["rmse"], rel=1e-4)
    for kind, own in scaled["baselines"].items():  # rounding decides a tree's ties
        slack = 0.03 if kind in ("forest", "boosting") else 1e-4
        assert own["r2"] == pytest.approx(plain["baselines"][kind]["r2"], abs=slack)


def test_shuffled_labels_explain_nothing(qkhw):
    assert qkhw("run", write(label=rng.permutation(y)), *QUICK, "--json")["test"]["r2"] < 0.05


def test_a_decimal_comma_and_gaps_give_the_clean_files_result(qkhw):
    clean = qkhw("run", write(), *QUICK, "--json")
    table = pd.read_csv("table.csv", float_precision="round_trip")
    table.loc[300] = [0.1, 0.2, np.nan]
    table.to_csv("german.csv", sep=";", decimal=",", index=False, na_rep="NA")
    messy = qkhw("run", "german.csv", *QUICK, "--json")
    assert messy["test"] == clean["test"] and messy["data"]["dropped_rows"] == 1


@pytest.mark.parametrize("copy", [(y * 39.37).round(2), -y, np.exp(y)], ids=["inches", "negated", "exponent"])
def test_a_column_that_may_be_a_copy_of_the_label_is_asked_about(qkhw, copy):
    assert "'again' gives the label by itself" in qkhw("run", write(again=copy), *QUICK, status=2).stderr
    assert qkhw("run", "table.csv", *QUICK, "--features", "again,a", "--json")["test"]["r2"] > 0.9


def test_a_sweep_is_asked_about_but_a_row_number_is_left_out(qkhw):
    steps = np.arange(200, 500)
    sweep = write(label=np.sin(steps / 40) + y / 10, temperature=steps)
    assert "'temperature' counts up like a row id" in qkhw("run", sweep, *QUICK, status=2).stderr
    assert qkhw("run", write(temperature=steps), *QUICK, "--json")["data"]["features"] == ["a", "b"]


def test_the_only_feature_is_kept_however_well_it_gives_the_label(qkhw):
    pd.DataFrame({"dose": np.arange(100), "signal": 3.0 * np.arange(100) + 0.5}).to_csv(
        "line.csv", index=False
    )
    assert qkhw("run", "line.csv", *QUICK, "--json")["test"]["r2"] > 0.99


def test_a_code_for_a_missing_label_is_no_label_and_another_outlier_is_named(qkhw):
    clean = qkhw("run", write(), *QUICK, "--json")
    with Path("table.csv").open("a") as table:
        table.write("-9999,-9999,-9999\n0.1,0.2,-999\n")
    coded = qkhw("run", "table.csv", *QUICK, "--json")
    assert coded["test"] == clean["test"] and coded["data"]["dropped_rows"] == 2
    assert "450 on line 301" in qkhw("run", write(label=[*y[:-1], 450]), *QUICK).stderr


@pytest.mark.parametrize(
    ("labels", "message"), [(0 * y, "is 0 throughout"), (1000 * y + 5000, "Check the units")]
)
def test_test_labels_that_are_placeholders_or_in_other_units_are_refused(qkhw, labels, message):
    train, test = write("train.csv", slice(200)), write("test.csv", slice(200, None), labels)
    assert message in qkhw("run", train, "--test", test, *QUICK, status=2).stderr


@pytest.mark.parametrize("name", ["patient", "record"])
def test_a_patients_rows_do_not_predict_each_other(qkhw, name):
    of_patient = np.arange(300) % 60
    rows = X[of_patient] + rng.normal(0, 0.001, X.shape)
    table = {name: of_patient, "a": rows[:, 0], "b": rows[:, 1], "height": rng.normal(size=60)[of_patient]}
    pd.DataFrame(table).to_csv("table.csv", index=False)
    result = qkhw("run", "table.csv", *QUICK, "--json")
    assert any(f"share '{name}' stay on one side" in note for note in result["data"]["notes"])
    assert max(result["test"]["r2"], result["baselines"]["rbf"]["r2"]) < 0.2


def test_a_test_file_an_ordered_split_and_a_reduction_work(qkhw):
    noise = {f"n{at}": rng.normal(size=300) for at in range(3)}
    train, test = write("train.csv", slice(200), **noise), write("test.csv", slice(200, None), **noise)
    result = qkhw(
        "run", train, "--test", test, *QUICK, "--train", 100, "--split", "ordered", "--qubits", 2, "--json"
    )
    assert (result["data"]["features"], result["test"]["rows"]) == (["a", "b"], 100)
    assert result["test"]["r2"] > 0.95


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (np.full(300, 2.5), "is 2.5 in every row"),
        (np.where(y > 0, "tall", "short"), "leave out --task regression"),
        ([*y[:-1], "about 3"], "Line 301 has 'about 3'"),
        ([f"{each:.1f} kg" for each in y], "without a unit"),
        (y * 1e-200, "varies by less than"),
        ([*y[:-1], np.inf], "Line 301 has inf"),
        ([*y[:5], *[None] * 295], "has 5 numbers"),
    ],
)
def test_a_label_that_is_no_usable_number_gets_one_line(qkhw, label, message):
    (line,) = qkhw("run", write(label=label), *QUICK, status=2).stderr.splitlines()
    assert message in line


def test_what_only_suits_classes_is_refused(qkhw, tmp_path):
    assert "--task regression" in qkhw("run", write(), status=2).stderr
    (tmp_path / "job.toml").write_text('data = "table.csv"\nscoring = "holdout"\n')
    assert "scores classes" in qkhw("run", "job.toml", *QUICK, status=2).stderr
    qkhw("run", "table.csv", *QUICK)
    qkhw("export", "-o", "out")
    assert (
        "no probabilities"
        in qkhw("predict", "out/model.json", "table.csv", "--probabilities", status=2).stderr
    )
    with pytest.raises(InputError, match="holds a regression"):
        QuantumKernelSVC.load("out/model.json")


def test_a_noisy_matrix_gets_no_huge_C():
    gram, training = rbf_kernel(X[:60], gamma=0.1), KnownRows(X[:60], X[:60, 0] ** 2, 30).training(True, None)
    assert Regression().fit(gram, training, is_noisy=True).C <= 300 < Regression().fit(gram, training).C
