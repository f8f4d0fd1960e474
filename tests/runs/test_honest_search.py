"""What a search keeps: nothing on shuffled labels, and what is real on others."""

import re

import numpy as np
import pandas as pd
import pytest
from qiskit import qasm3, qpy
from qiskit.quantum_info import Statevector, partial_trace, purity

from qkhw import InputError, QuantumKernelRegressor, QuantumKernelSVC
from qkhw.kernels import KERNELS, GramRequest, entangled_share
from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.search import refining

ESTIMATORS = {"classification": QuantumKernelSVC, "regression": QuantumKernelRegressor}


def table(seed, rows=160, features=4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, features)), rng


def winner(model):
    return model._model.members[0].candidate


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("task", ESTIMATORS)
@pytest.mark.slow(but="fidelity")
def test_on_shuffled_labels_both_searches_keep_a_start(task, kernel):
    X, rng = table(len(task + kernel))
    y = rng.normal(size=len(X)) if task == "regression" else rng.permutation(len(X)) % 2
    model = ESTIMATORS[task](kernel=kernel, qubits=4 if kernel == "fidelity" else 12).fit(X, y)
    assert winner(model).angles == 0
    assert model.validation_["r2" if task == "regression" else "balanced_accuracy"] < (
        0.1 if task == "regression" else 0.65
    )


@pytest.mark.slow
def test_no_figure_of_the_trade_off_is_the_luckiest_of_hundreds(qkhw):
    X, rng = table(0, rows=400)
    pd.DataFrame(X).add_prefix("f").assign(label=rng.integers(2, size=400)).to_csv("noise.csv", index=False)
    result = qkhw("run", "noise.csv", "--backend", "exact", "--json")
    shown = [result["validation"], *(each["validation"] for each in result["search"]["trade_off"])]
    assert max(each["balanced_accuracy"] for each in shown) < 0.62


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
@pytest.mark.slow(but="fidelity")
def test_weights_find_the_two_features_of_eight_that_matter(kernel):
    X, rng = table(1, rows=500, features=8)
    y = np.sin(2 * X[:, 1]) * X[:, 6] + 0.05 * rng.normal(size=500)
    model = QuantumKernelRegressor(kernel=kernel, effort=0.1, qubits=8).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9


def test_a_skewed_feature_gets_a_bent_scaling_that_qiskit_can_load(qkhw, tmp_path):
    X, _ = table(2, rows=300, features=2)
    frame = pd.DataFrame(np.exp(2.5 * X), columns=["a", "b"]).assign(
        label=(X[:, 0] * X[:, 1] > 0).astype(int)
    )
    frame.to_csv("skewed.csv", index=False)
    result = qkhw("run", "skewed.csv", "--backend", "exact", "--effort", 0.1, "--json")
    assert result["model"]["scaling"].endswith("rank") and result["test"]["balanced_accuracy"] > 0.85
    qkhw("export", "--output", "out")
    stored = np.load("out/gram.npz")
    with (tmp_path / "out/circuit.qpy").open("rb") as stream:
        circuits = qpy.load(stream)[0], qasm3.load("out/circuit.qasm")
    for circuit in circuits:
        states = np.array([Statevector(circuit.assign_parameters(row)).data for row in stored["X"][:8]])
        np.testing.assert_allclose(np.abs(states.conj() @ states.T) ** 2, stored["exact"][:8, :8], atol=1e-7)


def test_a_map_of_products_is_exported_with_its_bends_as_formulas(qkhw, tmp_path):
    qkhw("run", "moons", "--feature-map", "zz", "--scaling", "rank", "--backend", "exact", "--train", 20)
    qkhw("export", "--output", "out")
    stored, program = np.load("out/gram.npz"), (tmp_path / "out/circuit.qasm").read_text()
    formulas = re.findall(r"_ = (.*), for v = ", program)
    rows = [[eval(each, {"v": v}) for each, v in zip(formulas, row, strict=True)] for row in stored["X"][:5]]
    states = np.array([Statevector(qasm3.loads(program).assign_parameters(row)).data for row in rows])
    np.testing.assert_allclose(np.abs(states.conj() @ states.T) ** 2, stored["exact"][:5, :5], atol=1e-7)


@pytest.mark.slow
def test_scikit_optimize_tunes_a_finalist_only_if_the_validation_rows_agree(monkeypatch):
    X = np.random.default_rng(0).uniform(0, 10, (200, 1))
    y, verdicts, is_real = np.sin(4.3 * X[:, 0]) + 0.01 * np.cos(977 * X[:, 0]), [], refining._is_real
    monkeypatch.setattr(refining, "_is_real", lambda gains: verdicts.append(is_real(gains)) or verdicts[-1])
    plain = QuantumKernelRegressor(search="bic", effort=0.5, tune_finalists=False).fit(X, y)
    assert not verdicts
    tuned = QuantumKernelRegressor(search="bic", effort=0.5).fit(X, y)
    assert len(verdicts) == 1 and tuned.validation_["bic"] <= plain.validation_["bic"]
    gains = np.random.default_rng(0).normal(size=(400, 100))
    assert np.mean(list(map(is_real, gains))) < 0.08 and np.mean(list(map(is_real, gains + 0.4))) > 0.95


@pytest.mark.parametrize("search", ["bic", "ga"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.slow
def test_an_entangled_search_gives_entangled_states_that_still_learn(kernel, search, features):
    X, _ = table(3, rows=200, features=features)
    y = (X.sum(axis=1) > 0).astype(int)
    settings = {"qubits": 6} if kernel != "fidelity" else {}
    model = QuantumKernelSVC(search, kernel=kernel, entangled=True, **settings).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) > 0.85
    circuit, used = model.feature_map_.to_qiskit(), sorted(model.feature_map_.used_features)
    states = [Statevector(circuit.assign_parameters(row[used])) for row in model.scaling_.apply(X[:20])]
    assert (
        min(
            purity(partial_trace(state, [qubit])).real
            for state in states
            for qubit in range(circuit.num_qubits)
        )
        < 0.99
    )


def test_entangling_gates_that_leave_a_product_formula_do_not_count():
    x, X = [Angle.feature(0), Angle.feature(1)], table(0, features=2)[0]
    turns = (Gate("ry", (0,), x[0]), Gate("ry", (1,), x[1]))

    def share(kernel, *gates):
        return entangled_share(GramRequest(KERNELS[kernel](), FeatureMap(2, 2, gates), X))

    assert share("fidelity", *turns, Gate("cx", (0, 1))) == 0 < share("projected", *turns, Gate("cx", (0, 1)))
    assert share("fidelity", Gate("rxx", (0, 1), x[0]), Gate("rx", (1,), x[1])) == 0
    assert share("projected", turns[0], Gate("rzz", (0, 1), x[1])) == 0
    assert share("fidelity", *turns, Gate("rxx", (0, 1), x[0] * x[1])) > 0.1


def test_entangled_is_refused_where_it_cannot_be_met(qkhw):
    X, _ = table(0, rows=40, features=2)
    with pytest.raises(InputError, match="entanglement hardly changes"):
        QuantumKernelSVC(feature_map="z", entangled=True).fit(X, X[:, 0] > 0)
    assert "one qubit" in qkhw("run", "moons", "--entangled", "--qubits", 1, status=2).output
    small = ["--backend", "exact", "--train", 20, "--validation", 20, "--json"]
    assert qkhw("run", "moons", "--entangled", *small)["model"]["entangled"]
    assert not qkhw("run", "moons", "--feature-map", "z", *small)["model"]["entangled"]
