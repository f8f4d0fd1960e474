import asyncio
import json

import numpy as np
import pandas as pd
import pytest
from qiskit import qasm3
from qiskit.circuit.library import z_feature_map
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from qkhw import InputError, Paused, QuantumKernelSVC
from qkhw.runs.finished import FinishedRun
from qkhw.store import Store

X, y = make_moons(40, noise=0.1, random_state=0)
X_NEW, y_new = make_moons(30, noise=0.1, random_state=1)


def quick(**parameters):
    return QuantumKernelSVC(**{"feature_map": "z", "scaling": "unit", "C": 10.0} | parameters)


def noisy(**parameters):
    return quick(**{"backend": "fake_fez", "shots": 64} | parameters)


@parametrize_with_checks([QuantumKernelSVC(effort=0.01, C=3.0)])
@pytest.mark.filterwarnings("ignore:fitting to")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_default_search_learns_moons_and_stores_nothing(tmp_path):
    model = QuantumKernelSVC().fit(X, y)
    assert model.score(X_NEW, y_new) > 0.85
    assert model.feature_map_.to_qiskit().num_qubits == 2
    assert model.usage_.executions == model.total_usage().executions == 0
    assert not list(tmp_path.iterdir())


def test_a_map_can_be_a_name_a_circuit_a_file_or_one_found_before(tmp_path):
    named = quick().fit(X, y)
    circuit, file = z_feature_map(2), tmp_path / "map.qasm"
    file.write_text(qasm3.dumps(circuit))
    for feature_map in (circuit, file, named.feature_map_):
        model = clone(quick(feature_map=feature_map)).fit(X, y)
        assert model.predict_proba(X_NEW) == pytest.approx(named.predict_proba(X_NEW), abs=1e-3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"feature_map": z_feature_map(3)}, "takes 3 features"),
        ({"feature_map": z_feature_map(2), "search": "ga"}, "cannot go with search"),
        ({"feature_map": "zzz"}, "neither a file nor"),
        ({"feature_map": 3}, "must be a Qiskit circuit"),
        ({"shots": 0}, "shots = 0"),
        ({"backend": "fake_fezz"}, "did you mean fake_fez"),
        ({"options": {"ga": {"populace": 5}}}, "did you mean 'population'"),
        ({"budget": "9s", "options": {"budget": "5s"}}, "parameter of its own"),
    ],
)
def test_bad_parameters_are_explained(parameters, message):
    with pytest.raises(InputError, match=message):
        quick(**parameters).fit(X, y)


def test_rows_that_are_left_out_are_reported():
    many, labels = make_moons(230, noise=0.1, random_state=0)
    with pytest.warns(UserWarning, match="200 of the 230 rows"):
        model = quick().fit(many, labels)
    assert any("200 of 230" in note for note in model.notes_)
    assert not quick(train=500, validation=500).fit(many, labels).notes_


@pytest.mark.parametrize("shots", [None, 8])
def test_noisy_predictions_probabilities_and_decisions_agree(shots):
    rows, labels = make_blobs(90, centers=3, cluster_std=2.0, random_state=0)
    model = noisy(shots=shots).fit(rows[:30], labels[:30])
    predicted, spent = model.predict(rows[30:]), model.total_usage().executions
    assert ((model.predict_proba(rows[30:]) / np.bincount(labels[:30])).argmax(axis=1) == predicted).all()
    assert (model.decision_function(rows[30:]).argmax(axis=1) == predicted).all()
    assert model.total_usage().executions == spent > model.usage_.executions > 0


def test_a_repeated_fit_buys_nothing_even_inside_an_event_loop():
    async def notebook_cell():
        model = noisy().fit(X, y)
        return model.usage_.executions, model.predict_proba(X_NEW)

    (bought, first), (bought_again, second) = asyncio.run(notebook_cell()), asyncio.run(notebook_cell())
    assert bought > bought_again == 0
    assert (first == second).all()


def test_clones_and_predictions_draw_on_one_budget(tmp_path, monkeypatch):
    price = noisy(store=tmp_path / "trial").fit(X, y).usage_.executions
    monkeypatch.chdir(tmp_path)
    original = noisy(budget=price * 1.2, store="relative")
    fitted = clone(original).fit(X, y)
    monkeypatch.chdir(tmp_path / "trial")
    with pytest.raises(Paused, match="nothing was sent"):
        clone(original).fit(X + X**2, y)
    with pytest.raises(Paused, match="nothing was sent"):
        fitted.predict(X_NEW)
    assert original.total_usage().executions == price
    assert len(fitted.set_params(budget=price * 10).predict(X_NEW)) == len(X_NEW)


@pytest.mark.slow
def test_a_parallel_grid_search_spends_from_one_account():
    model = noisy(budget="100s")
    grid = {"quantumkernelsvc__shots": np.array([32, 64])}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert search.best_score_ > 0.6
    with Store() as store:
        runs = store.runs.all()
    assert sum(run.kind == "fit" for run in runs) == 5
    assert len({run.account for run in runs}) == 1
    assert search.best_estimator_[-1].usage_.qpu_seconds < model.total_usage().qpu_seconds <= 100


@pytest.mark.parametrize(
    "names",
    [[2, 10], [False, True], [-1.0, 1.0], ["1", "=1+1"], np.array(["no", "yes"], object), np.uint8([0, 7])],
)
def test_a_saved_model_keeps_its_labels_and_columns(tmp_path, names):
    frame, new = (pd.DataFrame(rows, columns=["width", "height"]) for rows in (X, X_NEW))
    model = quick().fit(frame, np.asarray(names)[y])
    model.save(tmp_path / "model.json")
    loaded = QuantumKernelSVC.load(tmp_path / "model.json")
    assert loaded.predict(new).dtype == model.predict(new).dtype
    assert (loaded.predict(new) == model.predict(new)).all()
    assert (loaded.predict_proba(new) == model.predict_proba(new)).all()
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(new[["height", "width"]])


def test_the_command_line_reads_a_saved_model(qkhw):
    new = pd.DataFrame(X_NEW, columns=["width", "height"])
    model = quick().fit(pd.DataFrame(X, columns=new.columns), np.array(["low", "high"])[y])
    model.save("model.json")
    new[["height", "width"]].to_csv("new.csv", index=False)
    assert qkhw("predict", "model.json", "new.csv").stdout.split()[1:] == list(model.predict(new))


def test_a_model_from_the_command_line_takes_its_table_as_it_was(qkhw):
    table = pd.DataFrame({"a": X[:, 0], "kind": ["x", "y"] * 20, "b": X[:, 1], "label": y})
    table.loc[3, "a"] = np.nan
    table.to_csv("table.csv", index=False)
    run_id = qkhw("run", "table.csv", "--backend", "exact", "--feature-map", "z", "--json")["run_id"]
    with Store() as store:
        FinishedRun.load(store, run_id).model.save("model.json")
    predicted = QuantumKernelSVC.load("model.json").predict(table[["label", "b", "kind", "a"]])
    assert list(predicted) == qkhw("predict", run_id, "table.csv").stdout.split()[1:]


def test_a_real_device_needs_a_budget_and_a_model_file_holds_none(tmp_path, monkeypatch):
    from qkhw.backends import SimulatedBackend
    from qkhw.devices import load_device

    monkeypatch.setattr(
        "qkhw.runs.executor.open_backend", lambda *_: SimulatedBackend(load_device("fake_fez"))
    )
    unapproved, file = noisy(backend="ibm_fez"), tmp_path / "model.json"
    with pytest.raises(Paused, match="approve it with a budget"):
        unapproved.fit(X, y)
    assert unapproved.total_usage().jobs == 0

    unapproved.set_params(budget="60s").fit(X, y).save(file)
    assert "budget" not in json.loads(file.read_text())["options"]
    with pytest.raises(Paused, match="approve it with a budget"):
        QuantumKernelSVC.load(file).predict(X_NEW)
    assert QuantumKernelSVC.load(file, budget="60s").score(X_NEW, y_new) > 0.7
    assert QuantumKernelSVC.load(file, backend="exact").score(X_NEW, y_new) > 0.7
