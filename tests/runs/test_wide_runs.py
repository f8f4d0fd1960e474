"""Whole runs on tables and maps of many qubits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from qiskit import qpy
from qiskit.circuit.library import zz_feature_map
from sklearn.metrics.pairwise import rbf_kernel

from qkhw import QuantumKernelSVC
from qkhw.devices import load_device, route
from qkhw.options import RunSpec
from qkhw.runs.inputs import Inputs
from qkhw.search.spread import LAYER_KINDS, Layer
from qkhw.search.spread_steps import spread_starts
from tests.ibm.conftest import standin  # noqa: F401

PROJECTED = ["--kernel", "projected", "--json"]


def write(X, y, name="table.csv"):
    pd.DataFrame(X).add_prefix("f").assign(label=np.asarray(y, int)).to_csv(name, index=False)
    return name


def clouds(features, rows=90):
    """Two classes that differ a little in every feature."""
    y = np.arange(rows) % 2
    return write(np.random.default_rng(0).normal(size=(rows, features)) + y[:, None], y)


def save(circuit):
    with Path("map.qpy").open("wb") as stream:
        qpy.dump(circuit, stream)
    return "map.qpy"


@pytest.mark.slow
def test_the_whole_chip_is_planned_searched_exported_reported_and_predicts(qkhw):
    options = [clouds(156), *PROJECTED]
    plan, result = qkhw("plan", *options), qkhw("run", *options)
    assert len(result["data"]["features"]) == 156 and result["model"]["qubits"] > 150
    assert result["test"]["balanced_accuracy"] > 0.9
    assert (
        plan["qpu_seconds"] == pytest.approx(result["usage"]["qpu_seconds"], rel=0.15)
        and plan["qpu_seconds"] < 30
    )
    assert len(qkhw("resume").stdout.splitlines()) <= 44

    qkhw("export", "-o", "out")
    values, gram = pd.read_csv("out/expectations.csv"), np.load("out/gram.npz")
    assert values.part.value_counts().to_dict() == {"train": 30, "validation": 30, "test": 30}
    known = values.drop(columns="part").to_numpy()[:60] * np.repeat(
        np.sqrt(result["model"].get("weights", [1] * result["model"]["qubits"])), 3
    )
    np.testing.assert_allclose(
        rbf_kernel(known, gamma=result["model"]["gamma"]), gram["mitigated"], atol=1e-8
    )
    assert gram["expectation_errors"].shape == gram["expectations"].shape

    page = BeautifulSoup(Path(qkhw("report").stdout.strip()).read_text("utf-8"), "html.parser")
    assert len(page.select("#circuit .qubit")) == 8 and page.select_one("#qubits svg")
    for backend in ("fake_fez", "exact"):
        qkhw("predict", "out/model.json", "table.csv", "--backend", backend, "-o", "now.csv")
        assert (pd.read_csv("now.csv").prediction == pd.read_csv("table.csv").label).mean() > 0.9


@pytest.mark.parametrize("search", ["bic", "ga"])
@pytest.mark.slow
def test_each_search_gives_a_feature_many_qubits_where_that_helps(qkhw, search):
    rng = np.random.default_rng(0)
    levels, worth = rng.integers(20, size=(500, 2)), rng.normal(size=(2, 20))
    table = write(levels + 0.5, worth[0, levels[:, 0]] + worth[1, levels[:, 1]] > 0)
    result = qkhw("run", table, "--search", search, "--backend", "exact", "--effort", 0.3, *PROJECTED)
    assert result["model"]["qubits"] >= 6 and result["model"]["search"] == search
    assert result["test"]["balanced_accuracy"] > result["baselines"]["rbf"]["balanced_accuracy"] + 0.05


@pytest.mark.slow
def test_weights_find_the_few_features_that_matter_and_stay_even_on_noise(qkhw):
    rng = np.random.default_rng(0)
    X, options = rng.normal(size=(400, 40)), ["--feature-map", "z", "--qubits", 40, *PROJECTED]
    tuned = qkhw("run", write(X, X[:, 7] + X[:, 30] > 0), *options)
    assert set(np.argsort(tuned["model"]["weights"])[-2:]) == {7, 30}
    plain = qkhw("run", "table.csv", *options, "--gamma", tuned["model"]["gamma"])
    assert "weights" not in plain["model"]
    assert tuned["test"]["balanced_accuracy"] > plain["test"]["balanced_accuracy"] + 0.03
    assert "weights" not in qkhw("run", write(X, rng.integers(2, size=400)), *options)["model"]


@pytest.mark.parametrize("name", ["fake_fez", "fake_sherbrooke", "fake_guadalupe"])
def test_a_searchs_layers_lie_on_the_devices_couplers(qkhw, name):
    inputs, device = (
        Inputs.read(RunSpec(data=clouds(14), kernel="projected", backend=name)),
        load_device(name),
    )
    for start in spread_starts(inputs.problem(inputs.kernels[0], device))[::4]:
        layers = tuple(Layer(kind, at, 1.0) for at, kind in enumerate(LAYER_KINDS))
        feature_map = type(start)(**vars(start) | {"layers": layers}).candidate.feature_map
        pairs = sum({"cz": 1, "rzz": 2}.get(gate.name, 0) for gate in feature_map.gates)
        assert 0 < sum(len(gate.qubits) == 2 for gate in route(feature_map, device).circuit.gates) <= pairs


def test_a_table_wider_than_the_device_is_reduced_to_it(qkhw):
    result = qkhw("run", clouds(12), "--backend", "fake_manila", *PROJECTED)
    assert len(result["data"]["features"]) == 5 and result["test"]["balanced_accuracy"] > 0.7


@pytest.mark.slow
def test_the_best_kind_of_kernel_wins_unless_the_budget_cannot_pay_for_it(qkhw):
    options = ["adhoc", "--kernel", "best", "--train", 60, "--validation", 60, "--effort", 0.2, "--json"]
    result = qkhw("run", *options, "--backend", "exact")
    assert [rival["kernel"] for rival in result["search"]["kernels"]][:1] == [result["model"]["kernel"]]
    assert len(result["search"]["kernels"]) == 3 and result["test"]["balanced_accuracy"] > 0.85
    options += ["--tiles", 1]
    assert qkhw("plan", *options)["kernel"] != "projected"
    poor = qkhw("run", *options, "--budget", "25s")
    assert poor["model"]["kernel"] == "projected" and poor["usage"]["qpu_seconds"] <= 25


@pytest.mark.parametrize("backend", ["exact", "fake_fez"])
@pytest.mark.parametrize("kernel", ["fidelity", "local", "projected"])
@pytest.mark.slow(but="exact")
def test_a_chain_of_thirty_qubits_runs_with_each_kernel(qkhw, kernel, backend):
    chain = save(zz_feature_map(30, reps=1, entanglement="linear"))
    result = qkhw(
        "run", clouds(30), "--feature-map", chain, "--kernel", kernel, "--backend", backend, "--json"
    )
    assert result["model"]["qubits"] == 30 and result["test"]["balanced_accuracy"] > 0.85
    assert (0 < result["backend"].get("simulation_error", 0) < 0.002) == (backend != "exact")


@pytest.mark.slow
def test_a_map_too_deep_to_simulate_is_priced_with_its_signal_and_says_what_is_made_up(qkhw):
    X = np.random.default_rng(0).integers(2, size=(60, 60))
    X[:, :8] = 0  # a circuit's parameters need their columns, constant or not
    deep = save(zz_feature_map(60, reps=24, entanglement="pairwise"))
    options = [
        write(X, np.arange(60) % 2),
        "--feature-map",
        deep,
        "--kernel",
        "projected",
        "--scaling",
        "none",
    ]
    plan = qkhw("plan", *options, "--json")
    assert 5 < plan["qpu_seconds"] < 60 and 0 < plan["expected_signal"] < 0.2 and plan["made_up_matrices"]
    assert "made-up matrices" in qkhw("plan", *options).stdout
    assert "too deeply to simulate" in qkhw("run", *options, status=2).stderr


@pytest.mark.slow
def test_a_wide_search_is_measured_and_replaces_a_qubit_that_reads_at_random(qkhw, standin):  # noqa: F811
    options = [clouds(20, 45), "--backend", "ibm_smallcz", "--budget", "60s", "--effort", 0.2, *PROJECTED]
    first = qkhw("run", *options)
    bad = first["backend"]["tiles"][0][0]
    standin.chips["ibm_smallcz"].bad_qubits.add(bad)
    second = qkhw("run", *options, "--seed", 1, "--scaling", "unit")
    assert second["usage"]["jobs"] > first["usage"]["jobs"]
    assert min(each["test"]["balanced_accuracy"] for each in (first, second)) > 0.85
    qkhw("export", "-o", "out")
    assert bad not in np.load("out/outcomes.npz")[f"{len(pd.read_csv('out/outcomes.csv')) - 1}_qubits"]


def test_the_classifier_keeps_every_feature_and_its_tuned_kernel(qkhw):
    table = pd.read_csv(clouds(40))
    X, y = table.drop(columns="label"), table.label
    model = QuantumKernelSVC(kernel="best", effort=0.2).fit(X[:60], y[:60])
    assert model.feature_map_.features == 40 and model.score(X[60:], y[60:]) > 0.9
    model.save("model.json")
    assert json.loads(Path("model.json").read_text())["qkhw_model_format"] >= 6
    np.testing.assert_array_equal(
        QuantumKernelSVC.load("model.json").predict_proba(X), model.predict_proba(X)
    )


@pytest.mark.parametrize("backend", ["fake_sherbrooke", "fake_brisbane"])
@pytest.mark.slow
def test_a_table_wider_than_the_chip_runs_on_all_its_qubits_however_poor(qkhw, backend):
    result = qkhw("run", clouds(140), "--backend", backend, "--reduction", "select", *PROJECTED)
    assert result["model"]["qubits"] > 115 and result["test"]["balanced_accuracy"] > 0.9


def test_a_map_whose_single_qubits_see_nothing_is_refused_and_another_kernel_takes_it(qkhw):
    options = [clouds(8), "--feature-map", "covariant", "--backend", "exact"]
    assert "another --kernel" in qkhw("run", *options, "--kernel", "projected", status=2).stderr
    assert qkhw("run", *options, "--kernel", "best", "--json")["test"]["balanced_accuracy"] > 0.7


@pytest.mark.slow
def test_a_tie_between_kernels_goes_to_the_one_that_costs_least(qkhw):
    assert qkhw("plan", clouds(40), "--kernel", "best", "--json")["kernel"] == "projected"


@pytest.mark.parametrize("kernel", ["fidelity", "local", "projected"])
@pytest.mark.slow
def test_a_deep_map_of_middling_width_has_a_rough_dry_run_that_says_so(qkhw, kernel):
    options = [clouds(12, 24), "--feature-map", save(zz_feature_map(12)), "--scaling", "unit", "--tiles", 1]
    result = qkhw("run", *options, "--kernel", kernel, "--shots", 64, "--json")
    assert result["backend"]["simulation_error"] > 0.002


@pytest.mark.slow
def test_extrapolation_buys_nothing_more_for_a_map_without_two_qubit_gates(qkhw):
    options = [clouds(6), "--feature-map", "z", "--scaling", "unit", *PROJECTED]
    plain, folded = (qkhw("plan", *options, "--mitigation", each) for each in ("none", "zne"))
    assert plain["executions"] == folded["executions"]


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
@pytest.mark.slow
def test_a_map_that_would_take_minutes_to_simulate_is_priced_without_that(qkhw, kernel):
    options = [clouds(20), "--feature-map", save(zz_feature_map(20)), "--kernel", kernel, "--shots", 64]
    assert qkhw("plan", *options, "--json")["made_up_matrices"]
    assert "--engine aer" in qkhw("run", *options, status=2).stderr


@pytest.mark.slow
def test_a_model_from_exact_is_not_moved_to_a_device_that_cannot_be_forecast(qkhw):
    deep = save(zz_feature_map(24, reps=5, entanglement="linear"))
    qkhw("run", clouds(24, 18), "--feature-map", deep, "--scaling", "unit", "--backend", "exact")
    qkhw("export", "-o", "out")
    refusal = qkhw("predict", "out/model.json", "table.csv", "--backend", "fake_fez", status=2)
    assert "train it there" in refusal.stderr


def test_gamma_is_tuned_on_a_sample_of_many_rows(qkhw):
    options = [
        clouds(6, 900),
        "--feature-map",
        "z",
        "--backend",
        "exact",
        "--train",
        600,
        "--validation",
        100,
    ]
    assert qkhw("run", *options, *PROJECTED)["test"]["balanced_accuracy"] > 0.8
