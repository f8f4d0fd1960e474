"""What a whole run says of itself: the verdict, the ablation, and the screen that shows them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qkhw.report.wording import class_names

ZZ = ("--feature-map", "zz", "--scaling", "none")
FEW = ("--train", 20, "--validation", 20)


def test_on_ad_hoc_data_entanglement_is_why_the_kernel_is_better(qkhw):
    result = qkhw("run", "adhoc3", *ZZ, "--method", "states", "--train", 60, "--validation", 60, "--json")
    exact = qkhw("run", "adhoc3", *ZZ, "--backend", "exact", "--train", 60, "--validation", 60, "--json")
    ablation = result["ablation"]
    assert (
        result["comparison"]["verdict"] == ablation["gain"]["verdict"] == "better"
        and not result["closed_form"]
    )
    assert ablation["without_entanglement"]["balanced_accuracy"] < 0.65
    assert ablation["without_noise"]["balanced_accuracy"] == exact["test"]["balanced_accuracy"]


@pytest.mark.in_full
def test_the_rival_is_chosen_without_the_test_rows(qkhw):
    X = np.random.default_rng(0).uniform(size=(500, 2))
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": (X[:, 0] * 8).astype(int) % 2})
    table[:120].to_csv("known.csv", index=False)
    table[120:].to_csv("test.csv", index=False)
    table[120:].assign(label=1 - table.label[120:]).to_csv("flipped.csv", index=False)
    options = ("known.csv", "--feature-map", "z", "--scaling", "unit", "--backend", "exact", "--json")
    true, flipped = (qkhw("run", *options, "--test", name) for name in ("test.csv", "flipped.csv"))
    comparison, baselines = true["comparison"], true["baselines"]
    assert list(baselines) == ["rbf", "laplace", "logistic", "forest", "boosting"]
    assert comparison["against"] == flipped["comparison"]["against"] != "logistic"
    assert (comparison["verdict"], flipped["comparison"]["verdict"]) == ("worse", "better")
    lead = true["test"]["balanced_accuracy"] - baselines[comparison["against"]]["balanced_accuracy"]
    assert comparison["difference"] == pytest.approx(lead)
    assert "though not above" not in qkhw("resume", true["run_id"]).stdout


@pytest.mark.parametrize(("feature_map", "is_closed"), [("z", True), ("zz", False)])
def test_a_closed_form_is_told_before_anything_is_spent(qkhw, feature_map, is_closed):
    options = ("moons", "--feature-map", feature_map, *FEW)
    assert qkhw("plan", *options, "--json")["closed_form"] == is_closed
    before, _ = qkhw("run", *options).stderr.split("Test rows…")
    assert ("has a classical closed form" in before) == is_closed and before.count("closed form") == 1


@pytest.mark.parametrize(
    ("features", "options"), [(3, ()), (6, ("--feature-map", "zz")), (60, ("--kernel", "projected"))]
)
def test_the_result_fits_a_screen_with_the_verdict_first(qkhw, features, options):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    table = pd.DataFrame(rng.normal(size=(90, features)) + y[:, None]).add_prefix("a long name of a column ")
    table.assign(kind=np.array(["wild_type", "mutant_1", "other"])[y]).to_csv("table.csv", index=False)
    lines = qkhw(
        "run", "table.csv", *FEW, "--effort", 0.1, "--backend", "exact", *options
    ).stdout.splitlines()
    assert lines[0].startswith("The quantum kernel is") and len(lines) <= 44 and max(map(len, lines)) <= 100
    assert any(line.split()[-3:] == ["mutant_1", "other", "wild_type"] for line in lines)
    if any("against cost" in line for line in lines):
        assert sum(line.rstrip().endswith("winner") for line in lines) == 1


def test_class_names_are_as_people_write_them():
    assert class_names(["-1.000000e+00", "1.0", "007", "2.5", "nan"]) == [
        "class -1",
        "class 1",
        "class 007",
        "class 2.5",
        "nan",
    ]


def test_a_name_serves_wherever_an_id_does(qkhw):
    name, options = "v1.2 'final'; --", ("moons", *ZZ, *FEW, "--backend", "exact")
    first = qkhw("run", *options, "--name", name, "--json")["run_id"]
    again = qkhw("submit", *options, "--name", name, "--seed", 1)
    assert first in again.stderr
    assert qkhw("resume", name, "--json")["run_id"] == again.stdout.strip() != first
    Path("new.csv").write_text("x0,x1\n0,1\n")
    assert qkhw("predict", name, "new.csv").stdout == qkhw("predict", again.stdout.strip(), "new.csv").stdout
    qkhw("run", *options, "--name", first)
    assert qkhw("status", first, "--json")["run_id"] == first
    assert "one line" in qkhw("run", *options, "--name", "a\nb", status=2).stderr


def test_runs_are_compared_on_the_rows_that_they_share(qkhw):
    common = (*FEW, "--backend", "exact", "--json")
    runs = [
        qkhw("run", "moons", *options, *common)
        for options in (ZZ, ("--feature-map", "z"), ("--feature-map", "z", "--seed", 1))
    ]
    ids = [*(run["run_id"] for run in runs), qkhw("run", "adhoc", *ZZ, *common)["run_id"]]
    _, same, reseeded, other = (each["against_first"] for each in qkhw("compare", *ids, "--json")["runs"])
    lead = runs[1]["test"]["balanced_accuracy"] - runs[0]["test"]["balanced_accuracy"]
    assert same["difference"] == pytest.approx(lead)
    assert 520 <= reseeded["rows"] < same["rows"] == 560 and other is None
    shown = qkhw("compare", *ids).stdout
    assert "seed=1" in shown and "not on the same labelled rows" in shown
    assert "two or more" in qkhw("compare", ids[0], ids[0], status=2).stderr


def test_naming_the_usual_label_is_no_difference_between_runs(qkhw, tmp_path):
    rows = np.random.default_rng(0).normal(size=(80, 2))
    columns = np.column_stack([rows, rows[:, 0] * rows[:, 1] > 0])
    np.savetxt(table := tmp_path / "t.csv", columns, delimiter=",", header="a,b,kind", comments="")
    common = ("run", table, *ZZ, "--backend", "exact", "--json")
    ids = [qkhw(*common, *named)["run_id"] for named in ((), ("--label", "kind"))]
    first, second = (run["options"] for run in qkhw("compare", *ids, "--json")["runs"])
    assert first == second


def test_status_tells_runs_apart_and_folds_calls_from_python(qkhw):
    from qiskit.circuit.library import z_feature_map

    from qkhw import QuantumKernel

    for seed in (0, 7):
        qkhw("submit", "moons", *ZZ, "--seed", seed, "--name", f"try-{seed}")
    for turn in range(4):
        QuantumKernel(z_feature_map(2), "fake_guadalupe", shots=8).evaluate(np.eye(2) * (turn + 1))
    _, first, second, calls = qkhw("status").stdout.splitlines()
    assert "try-0" in first and "seed" not in first and "seed=7" in second and "4 kernel" in calls
    assert qkhw("status", "--all").stdout.count("(kernel)") == 4
    spent = qkhw("usage", "--json")
    assert spent["recent_seconds"] == 0 < spent["simulated_seconds"] and "(4 kernel)" in qkhw("usage").stdout
