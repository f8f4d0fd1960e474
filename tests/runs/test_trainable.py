"""A fixed map's own weights."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import Statevector
from sklearn.base import clone

from qkhw import InputError, QuantumKernelRegressor, QuantumKernelSVC
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps.parameters import features_and_weights
from qkhw.maps.qiskit_io import from_qiskit

x, w = ParameterVector("x", 3), ParameterVector("θ", 3)


def weighted_turns():
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.ry(w[qubit] * x[qubit], qubit)
    return circuit


def rows(count=200):
    """Only the middle feature matters."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (count, 3))
    return X, np.cos(2 * X[:, 1]) + 0.02 * rng.normal(size=count)


@pytest.mark.parametrize(
    ("names", "wanted", "weights"),
    [
        (["x[0]", "θ[10]", "θ[2]"], ["θ"], ["θ[2]", "θ[10]"]),
        (["_x_0_", "_θ_0_", "_θ_1_"], ["theta"], ["_θ_0_", "_θ_1_"]),
        (["_x_0_", "_θ_0_", "_θ_1_"], ["θ[1]"], ["_θ_1_"]),
        (["a", "w0", "w1", "w_2", "ww"], ["w", "a"], ["a", "w0", "w1", "w_2"]),
        (["x1", "x10", "x11"], ["x1"], ["x1"]),
        (["a", "a1", "a2"], ["a"], ["a"]),
    ],
)
def test_a_name_is_one_parameter_or_else_a_vector(names, wanted, weights):
    assert features_and_weights(names, wanted)[1] == weights


def test_a_bound_map_has_the_kernel_that_qiskit_gives_the_bound_circuit():
    circuit, a = weighted_turns(), Parameter("a")
    circuit.rzz((a * x[0]).sin() + w[1] ** 2, 0, 1)
    circuit.rx(x[2] / a, 1)
    X, values = rows(6)[0], [0.7, -1.1, 0.0, 2.0]
    bound = circuit.assign_parameters(dict(zip([a, *w], values, strict=True)))
    states = np.array([Statevector(bound.assign_parameters(row)).data for row in X])
    found = exact_gram(from_qiskit(circuit, ["θ", "a"]).bound(values), X)
    np.testing.assert_allclose(found, np.abs(states.conj() @ states.T) ** 2, atol=1e-12)


@pytest.mark.parametrize("kernel", ["fidelity", "local", "projected", "best"])
def test_training_finds_the_frequency_and_silences_the_other_features(kernel):
    X, y = rows()
    model = QuantumKernelRegressor(feature_map=weighted_turns(), trainable=w, kernel=kernel, scaling="none")
    model = clone(model).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) > 0.99
    if kernel == "fidelity":
        np.testing.assert_allclose(np.abs(list(model.trained_.values())), [0, 2, 0], atol=0.05)


@pytest.mark.slow
def test_the_command_trains_then_measures_and_exports_the_bound_circuit(qkhw):
    X, y = rows(120)
    pd.DataFrame(X).add_prefix("f").assign(label=(y > 0).astype(int)).to_csv("table.csv", index=False)
    Path("map.qasm").write_text(qasm3.dumps(weighted_turns()), encoding="utf-8")
    run = ["table.csv", "--feature-map", "map.qasm", "--train", 40, "--validation", 20]
    assert "--trainable" in qkhw("run", *run, status=2).output
    assert "it has x, θ" in qkhw("run", *run, "--trainable", "phi", status=2).output
    plan, result = (qkhw(command, *run, "--trainable", "θ", "--json") for command in ("plan", "run"))
    assert result["test"]["balanced_accuracy"] > 0.9 and len(result["model"]["trained"]) == 3
    assert result["usage"]["executions"] == pytest.approx(plan["executions"], rel=0.2)
    qkhw("export", "--output", "out")
    qkhw("report")
    assert qasm3.load("out/circuit.qasm").num_parameters == 3
    assert QuantumKernelSVC.load("out/model.json").trained_ == result["model"]["trained"]
    assert qkhw("run", "out/job.toml", "--json")["model"] == json.loads(json.dumps(result["model"]))


def test_the_covariant_maps_angle_can_be_set_free():
    X = np.random.default_rng(0).normal(size=(40, 4))
    assert list(
        QuantumKernelSVC(feature_map="covariant", trainable="theta").fit(X, X[:, 0] > 0).trained_
    ) == ["θ"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trainable": ["θ"]}, "--feature-map"),
        ({"feature_map": "zz", "trainable": "θ"}, "--feature-map"),
        ({"feature_map": weighted_turns(), "trainable": ["θ", "x"]}, "none is left"),
        ({"feature_map": weighted_turns(), "trainable": ["θ[0]"]}, "takes 5 features"),
        ({"feature_map": weighted_turns(), "trainable": 3}, "trainable"),
    ],
)
def test_what_cannot_be_trained_is_refused(settings, message):
    X, y = rows(30)
    with pytest.raises(InputError, match=message):
        QuantumKernelSVC(**settings).fit(X, y > 0)


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_root_of_a_feature_gets_only_the_scalings_that_keep_it_positive(is_trained):
    X, circuit = np.random.default_rng(0).uniform(1, 5, (200, 1)), QuantumCircuit(1)
    circuit.ry(x[0] ** (w[0] if is_trained else 1.5), 0)
    y = np.cos(X[:, 0] ** 1.5)
    model = QuantumKernelRegressor(feature_map=circuit, trainable=["θ"] * is_trained).fit(X[:60], y[:60])
    assert model.scaling_.name == "none" and model.score(X[60:], y[60:]) > 0.99
