"""Weights against scikit-learn's SVC and kernel ridge, and circuits in its parameter searches."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import z_feature_map, zz_feature_map
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

from qkhw import InputError, QuantumKernelRegressor, QuantumKernelSVC
from qkhw.devices import load_device
from qkhw.runs.model import Model
from qkhw.runs.refitting import Predictor
from tests.circuits import qiskit_gram

X, y = make_moons((40, 20), noise=0.3, random_state=0)
X_NEW = 0.8 * make_moons(30, noise=0.1, random_state=1)[0]
WEIGHTS = np.random.default_rng(0).uniform(0.2, 6, len(y))
CIRCUIT = z_feature_map(2, reps=1)
FIXED = {"feature_map": CIRCUIT, "scaling": "none"}
GRAM, NEW_GRAM = np.split(qiskit_gram(CIRCUIT, np.vstack([X, X_NEW]))[:, : len(X)], [len(X)])


@pytest.mark.parametrize("class_weight", ["balanced", None, {1: 7.0}])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_classifier_weighs_as_svc_does(class_weight, weights):
    model = QuantumKernelSVC(**FIXED, C=2.0, class_weight=class_weight).fit(X, y, weights)
    svc = SVC(kernel="precomputed", C=2.0, class_weight=class_weight).fit(GRAM, y, weights)
    decisions = model.decision_function(X_NEW) / model._model.members[0].head.slope
    assert decisions == pytest.approx(svc.decision_function(NEW_GRAM), abs=0.01)


@pytest.mark.parametrize("C", [5.0, None])
def test_the_regressor_weighs_as_kernel_ridge_does(C, tmp_path):
    heights = X[:, 0] + y
    QuantumKernelRegressor(**FIXED, C=C).fit(X, heights, WEIGHTS).save(tmp_path / "model.json")
    model, mean = QuantumKernelRegressor.load(tmp_path / "model.json"), np.average(heights, weights=WEIGHTS)
    ridge = KernelRidge(1 / model.C_, kernel="precomputed").fit(GRAM + 1, heights - mean, WEIGHTS)
    assert model.predict(X_NEW) == pytest.approx(ridge.predict(NEW_GRAM + 1) + mean, abs=1e-6)


@pytest.mark.parametrize("estimator", [partial(QuantumKernelSVC, class_weight=None), QuantumKernelRegressor])
def test_a_zero_weight_drops_its_row_and_a_tiny_one_nearly_does(estimator):
    model = estimator(feature_map="z")
    rows, labels = np.vstack([X, X + 0.01]), np.concatenate([y, 1 - y])
    expected = clone(model).fit(X, y).predict(X_NEW)
    assert (model.fit(rows, labels, np.repeat([1, 0], len(y))).predict(X_NEW) == expected).all()
    found = model.fit(rows, labels, np.repeat([1, 1e-4], len(y))).predict(X_NEW)
    assert np.abs(found - expected).mean() < 0.15


def test_a_balanced_sample_of_many_rows_still_stands_for_their_classes():
    rows, labels = make_moons((900, 100), noise=0.6, random_state=0)
    shares = [
        QuantumKernelSVC(**FIXED, train=40, validation=40, class_weight=each)
        .fit(rows, labels)
        .predict(rows)
        .mean()
        for each in (None, "balanced")
    ]
    assert shares[0] < 0.1 < 0.25 < shares[1]


@pytest.mark.parametrize("svm", ["squared", "hinge"])
def test_a_refit_of_a_saved_model_keeps_its_weights_and_its_loss(svm, tmp_path):
    model = QuantumKernelSVC(**FIXED, svm=svm, class_weight={0: 8.0}).fit(X, y, WEIGHTS)
    model.save(tmp_path / "model.json")
    predictor = Predictor(Model.load(tmp_path / "model.json"), backend="fake_fez", shots=1000)
    (member,) = predictor.on(load_device("fake_fez"), print).members
    decisions = member.head.decisions(member.candidate.kernel.exact(member.request(X)).values)[:, 0]
    assert np.mean((decisions > 0) == model.predict(X)) > 0.9 and np.mean(decisions > 0) < 0.2
    # Only the hinge has an intercept of its own, beside weights that add up to nothing.
    assert (abs(member.head.weights.sum()) < 1e-6) == (svm == "hinge")


@pytest.mark.parametrize(
    ("class_weight", "weights", "message"),
    [
        ("balanced", -WEIGHTS, "not negative"),
        ("balanced", WEIGHTS[1:], r"shape \(60,\)"),
        ("balanced", y, "leave only one class"),
        ("even", None, "'balanced', None or a dict"),
        ({"1": 2}, None, "no class of y"),
        ({0: "much"}, None, "must hold numbers"),
    ],
)
def test_bad_weights_are_explained(class_weight, weights, message):
    with pytest.raises(InputError, match=message):
        QuantumKernelSVC(**FIXED, class_weight=class_weight).fit(X, y, weights)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_grid_of_circuits(jobs):
    circuits, model = [zz_feature_map(2), CIRCUIT], QuantumKernelSVC(scaling="unit", C=3.0)
    grid = GridSearchCV(model, [{"feature_map": circuits}, {"search": ["none"]}], cv=2, n_jobs=jobs).fit(X, y)
    grid = pickle.loads(pickle.dumps(grid))
    expected = [
        cross_val_score(clone(model).set_params(feature_map=each), X, y, cv=2).mean() for each in circuits
    ]
    table = pd.DataFrame(grid.cv_results_)
    assert table["mean_test_score"][:2].tolist() == expected
    assert table["param_feature_map"][:2].tolist() == circuits and "QuantumCircuit" in repr(grid)
