"""Fixed maps that not every row suits, and runs without validation rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit_machine_learning.circuit.library import raw_feature_vector
from sklearn.datasets import make_moons

from qkhw import InputError, QuantumKernel, QuantumKernelRegressor, QuantumKernelSVC
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps.files import read_circuit
from qkhw.runs.model import Model

X, y = make_moons(60, noise=0.1, random_state=0)
X_NEW, y_new = make_moons(100, noise=0.15, random_state=1)
FAR = np.array([[-1.6, 1.4], [2.6, -0.9], [-1.6, -0.9]])


def turned_by(function):
    x, circuit = ParameterVector("x", 2), QuantumCircuit(2)
    circuit.ry(function(x[0], x[1]), 0)
    circuit.ry(function(x[1], x[0]), 1)
    return circuit


@pytest.mark.parametrize(
    "function",
    [
        lambda a, _: 2 * a.arccos(),
        lambda a, _: a.log(),
        lambda a, _: 3 * a**0.5,
        lambda a, _: 1 / a,
        lambda a, _: (a - 7).log() + (3 * a - 24).arcsin(),
        lambda a, b: 3 * a + (0.6 - a * a - b * b) ** 0.5,
    ],
)
def test_the_default_scaling_finds_the_domain_and_keeps_new_rows_in_it(function, tmp_path):
    model = QuantumKernelSVC(feature_map=turned_by(function), allow_unfamiliar=True).fit(X, y)
    model.save(tmp_path / "model.json")
    rows = np.vstack([X_NEW, FAR])
    assert model.score(X_NEW, y_new) > 0.8
    loaded = QuantumKernelSVC.load(tmp_path / "model.json", allow_unfamiliar=True)
    assert loaded.predict_proba(rows) == pytest.approx(model.predict_proba(rows))


def test_only_what_is_outside_is_moved_and_only_to_the_edge():
    rows = np.random.default_rng(0).uniform(-0.95, 0.95, (40, 2))
    model = QuantumKernelRegressor(feature_map=turned_by(lambda a, _: a.arccos()), scaling="none")
    new = np.array([[1.02, 0.99], [-1.01, 1.03], [0.98, -0.2]])
    candidate = model.fit(rows, rows[:, 0])._model.members[0].candidate
    assert candidate.inputs(new) == pytest.approx(new.clip(-1, 1), abs=1e-12)


def test_a_named_scaling_may_reach_the_edge_but_not_leave_the_domain():
    circuit = turned_by(lambda a, _: a.arccos())
    assert QuantumKernelSVC(feature_map=circuit, scaling="symmetric").fit(X, y).score(X_NEW, y_new) > 0.85
    with pytest.raises(InputError, match=r"not a finite number for a row with x\d = "):
        QuantumKernelSVC(feature_map=circuit, scaling="standard").fit(X, y)
    with pytest.raises(InputError, match=r"x1 = 1\.5"):
        QuantumKernel(circuit, "exact").evaluate([[0.5, 1.5]])


def test_a_trained_map_keeps_new_rows_in_its_domain():
    weight = Parameter("w")
    circuit = turned_by(lambda a, _: weight * a.log())
    model = QuantumKernelSVC(feature_map=circuit, trainable=["w"], effort=0.2).fit(X, y)
    assert np.isfinite(model.predict_proba(np.vstack([X_NEW, FAR]))).all()


def test_an_estimator_takes_amplitudes_and_a_new_row_of_zeros():
    rows = np.random.default_rng(0).normal(size=(60, 4))
    share = rows[:, 0] ** 2 / (rows**2).sum(axis=1)
    model = QuantumKernelRegressor(feature_map=raw_feature_vector(4)).fit(rows[:40], share[:40])
    assert model.score(rows[40:], share[40:]) > 0.999 and np.isfinite(model.predict(np.zeros((1, 4))))


@pytest.mark.parametrize("backend", ["exact", pytest.param("fake_fez", marks=pytest.mark.slow)])
def test_a_run_without_validation_rows_exports_a_circuit_that_reads_back(qkhw, backend):
    pd.DataFrame(X).assign(label=y).to_csv("table.csv", index=False, header=["a", "b", "label"])
    Path("map.qasm").write_text(
        'include "stdgates.inc"; input array[float, 2] x; qubit[2] q;'
        "for int i in [0:1] { ry(2 * arccos(x[i]) + sin(x[i])) q[i]; }"
    )
    result = qkhw(
        "run", "table.csv", "--feature-map", "map.qasm", "--validation", 0, "--backend", backend, "--json"
    )
    assert (result["data"]["train_rows"], result["data"]["validation_rows"]) == (40, 0)
    assert result["test"]["balanced_accuracy"] > 0.8
    qkhw("export", "-o", "out")
    model = Model.load("out/model.json")
    candidate, rows = model.members[0].candidate, model.training.X[:8] * 0.9
    expected = exact_gram(candidate.feature_map, candidate.inputs(rows))
    assert exact_gram(read_circuit(Path("out/circuit.qasm")), rows) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "parameters", [{}, {"split": "ordered"}, {"group": 3}, {"scoring": "holdout"}, {"train": 500}]
)
def test_without_validation_rows_all_rows_train(parameters):
    rows = np.column_stack([X, np.arange(60) // 5]) if "group" in parameters else X
    model = QuantumKernelSVC(feature_map="z", validation=0, refit=False, **parameters).fit(rows, y)
    assert len(model._model.training.y) == 60 and model.validation_["balanced_accuracy"] > 0.8
