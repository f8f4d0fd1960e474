import subprocess
import sys

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.circuit.library import zz_feature_map

from qkhw.runs import pipeline

SMALL = ("--train", 30, "--validation", 30)


def write_table(path, features, rows=120):
    X = np.random.default_rng(0).uniform(0, np.pi, size=(rows, features))
    header = ",".join([*(f"f{index}" for index in range(features)), "label"])
    np.savetxt(path, np.column_stack([X, X[:, 0] > np.pi / 2]), "%g", ",", header=header, comments="")
    return path


def without_spending(result):
    return {key: value for key, value in result.items() if key not in ("run_id", "usage")}


@pytest.mark.parametrize("measure", ["finalists", "all"])
@pytest.mark.slow(but="finalists")
def test_a_run_repeats_by_its_seed_and_then_buys_nothing(qkhw, measure):
    words = ("run", *SMALL, "--measure", measure, "--tiles", 3, "--json")
    first, elsewhere, again = qkhw(*words), qkhw(*words, "--store", "other"), qkhw(*words)
    assert without_spending(first) == without_spending(elsewhere) == without_spending(again)
    assert first["usage"] == elsewhere["usage"]
    assert ("search" in first["usage"]["by_stage"]) == (measure == "all")
    assert (again["usage"]["executions"], again["usage"]["jobs"]) == (0, 0)
    assert again["usage"]["cached_entries"] > 0
    assert {finalist["search"] for finalist in first["search"]["finalists"]} == {"bic", "ga"}
    assert first["test"]["balanced_accuracy"] > 0.85


def test_the_result_has_the_promised_keys(qkhw):
    result = qkhw("run", "--backend", "exact", *SMALL, "--json")
    promised = {
        "data": {"rows", "dropped_rows", "features", "classes"},
        "model": {"search", "qubits", "gate_cost", "native_cost"},
        "validation": {"accuracy"},
        "test": {"rows", "balanced_accuracy", "lowest_class_accuracy"},
        "baselines": {"rbf"},
        "usage": {"jobs", "executions", "qpu_seconds", "cached_entries"},
    }
    assert all(keys <= result[part].keys() for part, keys in promised.items())
    assert (result["state"], result["test"]["rows"]) == ("done", result["data"]["rows"] - 60)
    assert {"two_qubit_gates", "depth"} <= result["model"]["native_cost"].keys()


@pytest.mark.parametrize(
    ("words", "features", "qubits"),
    [([], 16, 8), (["--qubits", 3], 3, 3), (["--feature-map", "z"], 8, 8)],
)
@pytest.mark.slow(but="words2")
def test_only_a_search_of_free_width_puts_two_features_on_a_qubit(qkhw, tmp_path, words, features, qubits):
    table = write_table(tmp_path / "wide.csv", 20)
    result = qkhw("run", table, *SMALL, "--backend", "exact", "--reduction", "select", *words, "--json")
    assert (len(result["data"]["features"]), result["model"]["qubits"]) == (features, qubits)


def test_people_get_the_circuit_the_baseline_and_the_spending(qkhw):
    shown = qkhw("run", "--feature-map", "zz", *SMALL).stdout
    assert all(part in shown for part in ("q_0", "two-qubit", "RBF SVM", "executions", "(simulated)"))


def test_doubling_the_shots_of_a_fixed_map_buys_only_the_difference(qkhw):
    first, doubled = (
        qkhw("run", "--search", "none", *SMALL, "--shots", n, "--json")["usage"] for n in (100, 200)
    )
    assert doubled["executions"] == first["executions"]


def test_a_budget_that_lacks_its_unit_is_told_so(qkhw):
    assert "write 20s" in qkhw("run", "--search", "none", *SMALL, "--budget", 20, status=3).stderr


@pytest.mark.parametrize(("budget", "unit", "cap"), [("15s", "qpu_seconds", 15), ("2e4", "executions", 2e4)])
@pytest.mark.slow(but="15s")
def test_a_run_sizes_itself_to_its_budget_as_planned(qkhw, budget, unit, cap):
    plan, result = (qkhw(command, *SMALL, "--budget", budget, "--json") for command in ("plan", "run"))
    assert plan["fits"]
    assert result["usage"][unit] <= cap < qkhw("plan", *SMALL, "--store", "other", "--json")[unit]
    assert plan[unit] == pytest.approx(result["usage"][unit], rel=0.2)
    assert qkhw("plan", *SMALL, "--budget", budget, "--json")["cached_entries"] > 0


@pytest.mark.slow
def test_a_measured_search_leaves_enough_to_train_and_test(qkhw):
    result = qkhw("run", *SMALL, "--measure", "all", "--budget", "40s", "--json")
    assert result["usage"]["qpu_seconds"] <= 40
    assert {"search", "test"} <= result["usage"]["by_stage"].keys()


def test_a_run_that_cannot_fit_pauses_before_spending_and_resumes(qkhw):
    words = ("--feature-map", "z", *SMALL, "--budget", "3s", "--json")
    assert not qkhw("plan", *words)["fits"]
    paused = qkhw("run", *words, status=3)
    assert (paused["state"], paused["usage"]["executions"]) == ("paused", 0)
    resumed = qkhw("resume", "--budget", "5min", "--json")
    assert (resumed["run_id"], resumed["state"]) == (paused["run_id"], "done")
    qkhw("export", "--output", "out")
    assert qkhw("run", "out/job.toml", "--json")["test"] == resumed["test"]


def test_an_interrupted_run_ends_as_an_uninterrupted_one(qkhw, monkeypatch):
    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    whole = qkhw("run", *SMALL, "--store", "other", "--json")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "train_and_test", interrupt)
        assert "qkhw resume" in qkhw("run", *SMALL, status=3).stderr
    resumed = qkhw("resume", "--json")
    assert (without_spending(resumed), resumed["usage"]) == (without_spending(whole), whole["usage"])


def test_flags_override_a_job_file_whose_paths_are_beside_it(qkhw, tmp_path):
    (tmp_path / "study").mkdir()
    write_table(tmp_path / "study" / "table.csv", 2)
    (tmp_path / "study" / "map.qasm").write_text(qasm3.dumps(zz_feature_map(2)))
    (tmp_path / "study" / "job.toml").write_text(
        'data = "table.csv"\nfeature-map = "map.qasm"\ntrain = 20\nshots = 50\n'
    )
    result = qkhw("run", "study/job.toml", "--shots", 20, "--json")
    assert (result["data"]["train_rows"], result["backend"]["shots"], result["model"]["search"]) == (
        20,
        20,
        "none",
    )


def test_a_concentrated_or_too_deep_map_is_explained_and_nothing_is_bought(qkhw, tmp_path):
    table = write_table(tmp_path / "wide.csv", 30)
    concentrated = qkhw(
        "run", table, "--feature-map", "z", "--qubits", 30, "--scaling", "two_pi", *SMALL, status=2
    )
    assert "concentrated" in concentrated.stderr
    assert "signal" in qkhw("run", table, "--feature-map", "zz", "--qubits", 12, *SMALL, status=2).stderr
    assert qkhw("cache", "info", "--json")["backends"] == []


@pytest.mark.slow
def test_a_circuit_that_the_device_would_ruin_loses_to_a_shallower_one(qkhw):
    clean, noisy = (
        qkhw("run", "adhoc3", "--backend", backend, "--search", "bic", "--effort", 0.05, "--json")["model"][
            "native_cost"
        ]
        for backend in ("depolarizing:0", "depolarizing:0.15")
    )
    assert noisy["two_qubit_gates"] < clean["two_qubit_gates"]


def test_a_map_that_a_run_would_refuse_is_still_priced(qkhw, tmp_path):
    (tmp_path / "map.qasm").write_text(qasm3.dumps(zz_feature_map(40, reps=1, entanglement="linear")))
    plan = qkhw("plan", write_table(tmp_path / "wide.csv", 40), "--feature-map", "map.qasm", *SMALL, "--json")
    assert plan["executions"] > 0 and 1 <= plan["tiles"] <= 3
    assert "concentrated" in plan["objections"][0] and not plan["made_up_matrices"]


@pytest.mark.parametrize(
    ("content", "words", "cause"),
    [
        (None, ["missing.csv"], "missing.csv"),
        ("a,b,y\n" + "".join(f"{i % 7}.5,{i % 5}.1,1\n" for i in range(30)), ["file.csv"], "class"),
        (
            "a,b,y\ninf,1,0\n" + "".join(f"{i % 7}.5,{i % 5}.1,{i % 2}\n" for i in range(30)),
            ["file.csv"],
            "inf",
        ),
        (None, ["--backend", "fake_fezz"], "did you mean fake_fez"),
        (None, ["--backend", "depolarizing:2"], "probability"),
        ("shotz = 5\n", ["file.toml"], "did you mean 'shots'"),
        ("[ga]\npopulaton = 5\n", ["file.toml"], "did you mean 'population'"),
        ("shots = \n", ["file.toml"], "TOML"),
        ("\n", ["file.toml"], "sets nothing"),
        (None, ["--budget", "lots"], "budget"),
        (None, ["--shots", "0"], "shots"),
        (None, ["--shots", "many"], "shots"),
        (None, ["--mitigation", "magic"], "mitigation"),
        (None, ["--feature-map", "missing.qasm"], "missing.qasm"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(qkhw, tmp_path, content, words, cause):
    if content:
        (tmp_path / words[0]).write_text(content)
    (line,) = qkhw("run", *words, status=2).stderr.splitlines()
    assert cause in line


def test_help_and_status_import_no_numerical_library(tmp_path):
    check = "import sys; from qkhw.cli import cli; cli(['status'], standalone_mode=False)\n"
    check += "assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_the_covariant_map_takes_every_feature_as_it_is(qkhw, tmp_path):
    table = write_table(tmp_path / "wide.csv", 18)
    result = qkhw("run", table, "--feature-map", "covariant", *SMALL, "--backend", "exact", "--json")
    assert (result["model"]["qubits"], result["data"]["features"]) == (9, [f"f{at}" for at in range(18)])


def test_a_map_wider_than_the_default_device_runs_on_exact(qkhw, tmp_path):
    words = ("--feature-map", "z", "--qubits", 160, "--train", 6, "--validation", 6, "--backend", "exact")
    model = qkhw("run", write_table(tmp_path / "wide.csv", 160, 20), *words, "--json")["model"]
    assert model["qubits"] == 160 and model["native_cost"]["one_qubit_gates"] >= 160
