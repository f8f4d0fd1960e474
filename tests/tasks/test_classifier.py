import json

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qkhw.errors import InputError
from qkhw.tasks import Training
from qkhw.tasks.classification import Classification
from qkhw.tasks.classification.baselines import baseline
from qkhw.tasks.classification.classifier import Classifier, fit_classifier
from qkhw.tasks.classification.metrics import accuracy_report, confusion, f1
from qkhw.tasks.classification.platt import class_scores, fit_platt


def predictions(classifier, kernel_rows):
    return classifier.outputs(kernel_rows).argmax(axis=1)


def test_two_unbalanced_classes_match_scikit_learn():
    X, y = make_moons((70, 20), noise=0.3, random_state=0)
    gram = rbf_kernel(X)
    reference = SVC(kernel="precomputed", C=3, class_weight="balanced").fit(gram, y)
    classifier = fit_classifier(gram, y, C=3)
    np.testing.assert_allclose(classifier.decisions(gram)[:, 0], reference.decision_function(gram), atol=5e-3)
    np.testing.assert_array_equal(predictions(classifier, gram), classifier.decisions(gram)[:, 0] > 0)


def test_several_classes_survive_json():
    X, y = make_blobs(90, centers=4, cluster_std=0.3, random_state=0)
    gram = rbf_kernel(X)
    classifier = Classifier.from_json(json.loads(json.dumps(fit_classifier(gram, y).to_json())))
    np.testing.assert_array_equal(predictions(classifier, gram), y)
    np.testing.assert_allclose(classifier.outputs(gram).sum(axis=1), 1)


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 0, 1], [0, 1, 2], [0, 0, 1, 1, 1, 2]])
def test_classes_of_one_or_two_rows(labels):
    y = np.array(labels)
    gram = rbf_kernel(3.0 * y[:, None])
    np.testing.assert_array_equal(predictions(fit_classifier(gram, y), gram), y)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="two classes"):
        Classification(("a", "b")).fit(np.eye(3), Training(np.eye(3), np.zeros(3, int), np.arange(3)))


def test_tuned_C_makes_up_for_a_faint_kernel():
    X, y = make_moons(100, noise=0.1, random_state=0)
    gram = rbf_kernel(X, gamma=2)
    assert fit_classifier(gram / 100, y).C > fit_classifier(gram, y).C


def test_platt_sigmoid_maximises_the_likelihood_of_softened_targets():
    y = np.repeat([0, 1], 40)
    decisions = np.random.default_rng(0).normal(y + 0.3, 0.7)
    targets = np.where(y, 41 / 42, 1 / 42)

    def loss(ab):
        logits = ab[0] * decisions + ab[1]
        return (np.logaddexp(0, logits) - targets * logits).sum()

    slope, offsets = fit_platt(class_scores(decisions[:, None]), y, offsets=True)
    np.testing.assert_allclose([slope, offsets[1, 0]], minimize(loss, [0, 0]).x, atol=0.01)


def test_accuracies_match_scikit_learn():
    truth, guess = np.random.default_rng(0).choice(3, (2, 200), p=[0.6, 0.3, 0.1])
    report = accuracy_report(truth, guess, 4)
    assert report["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, guess))
    assert report["class_accuracy"] == pytest.approx([*recall_score(truth, guess, average=None), None])
    assert f1(confusion(truth, guess, 3)) == pytest.approx(f1_score(truth, guess, average="macro"))
    assert f1(confusion(truth > 0, guess > 0, 2)) == pytest.approx(f1_score(truth > 0, guess > 0))


@pytest.mark.parametrize("accuracies", [(0.5, 0.5), (0.98, 0.9)])
def test_the_interval_covers_the_true_accuracy(accuracies):
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], [150, 25])
    covered = []
    for _ in range(1000):
        guess = np.where(rng.random(len(truth)) < np.take(accuracies, truth), truth, 1 - truth)
        low, high = accuracy_report(truth, guess, 2)["interval"]
        covered.append(low <= np.mean(accuracies) <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


def by_baseline(kind, X, y, X_test, seed=0):
    return baseline(kind, Training(X, y, np.arange(len(y)), seed=seed), X_test).outputs.argmax(axis=1)


@pytest.mark.in_full
def test_the_rbf_baseline_is_as_good_as_a_grid_search():
    X, y = make_moons(2150, noise=0.25, random_state=0)
    grid = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [0.3, 1, 3]}).fit(X[:150], y[:150])
    X_in_odd_units = X * [1000, 0.01] + 50
    predicted = by_baseline("rbf", X_in_odd_units[:150], y[:150], X_in_odd_units[150:])
    assert np.mean(predicted == y[150:]) > grid.score(X[150:], y[150:]) - 0.015


@pytest.mark.parametrize("kind", ["linear", "cubic", "sigmoid"])
def test_other_baselines_separate_blobs(kind):
    X, y = make_blobs(120, centers=[[0, 0], [4, 0], [0, 4]], cluster_std=0.5, random_state=0)
    assert np.mean(by_baseline(kind, X[:60], y[:60], X[60:]) == y[60:]) > 0.95


@pytest.mark.in_full
@pytest.mark.slow
def test_with_a_rare_class_and_mixed_units_the_baseline_keeps_up_with_a_standardised_grid_search():
    gains = []
    for seed in range(6):
        X, y = make_classification(1200, 11, n_informative=6, weights=[0.86], flip_y=0.08, random_state=seed)
        X *= np.geomspace(0.01, 30, 11)
        machine = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
        grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.01, 0.1, 1]}
        rival = GridSearchCV(machine, grid, scoring="balanced_accuracy").fit(X[:200], y[:200])
        predicted = by_baseline("rbf", X[:200], y[:200], X[200:], seed)
        gains.append(balanced_accuracy_score(y[200:], predicted) - rival.score(X[200:], y[200:]))
    assert np.mean(gains) > -0.005
