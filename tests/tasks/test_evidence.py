"""Baselines, metrics, paired tests and diagnostics, against scikit-learn, SciPy and published formulas."""

import numpy as np
import pytest
from scipy import linalg, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.svm import SVC

from benchmarks.verdicts import TABLES, claims
from qkhw.tasks import TASKS, Training
from qkhw.tasks.classification.baselines import _cross_validated
from qkhw.tasks.classification.platt import balanced_weights
from qkhw.tasks.classification.validation import C_GRID
from qkhw.tasks.diagnostics import REGULARISATION, Spectrum
from qkhw.tasks.differences import difference_over_splits

TWO, NUMBERS = TASKS["classification"](("a", "b")), TASKS["regression"]()


@pytest.mark.in_full
@pytest.mark.parametrize(
    ("task", "kind", "usual"),
    [
        (TWO, "logistic", LogisticRegression()),
        (TWO, "forest", RandomForestClassifier(random_state=0)),
        (TWO, "boosting", GradientBoostingClassifier(random_state=0)),
        (NUMBERS, "ridge", LinearRegression()),
        (NUMBERS, "forest", RandomForestRegressor(random_state=0)),
        (NUMBERS, "boosting", GradientBoostingRegressor(random_state=0)),
    ],
)
@pytest.mark.slow(but="logistic|ridge|task2")
def test_in_any_units_a_baseline_keeps_up_with_scikit_learns_defaults(task, kind, usual):
    gains, flattery = [], []
    for seed in range(3):
        X, y = make_classification(2200, 8, n_informative=5, random_state=seed)
        if task is NUMBERS:
            X, y = make_friedman1(2200, 8, noise=1, random_state=seed)
        odd_X, odd_y = 1e-3 * X + 1.7e9, y * (1e-12 if task is NUMBERS else 1)
        found = task.baseline(kind, Training(odd_X[:200], odd_y[:200], np.arange(200)), odd_X[200:])
        own = task.metrics(odd_y[200:], task.predictions(found.outputs))[task.headline]
        gains.append(own - usual.fit(X[:200], y[:200]).score(X[200:], y[200:]))
        flattery.append(found.validation - own)
    assert np.mean(gains) > -0.015 and abs(np.mean(flattery)) < 0.06


@pytest.mark.parametrize("sizes", [(25, 15), (14, 14, 12), (1, 20, 19)])
def test_an_svm_is_tuned_on_the_answers_of_svc_even_where_a_fold_lacks_a_class(sizes):
    y, fold_of = np.repeat(range(len(sizes)), sizes), np.arange(40) % 3
    gram = rbf_kernel(np.random.default_rng(0).normal(size=(40, 3)) + y[:, None])
    for C, found in zip(C_GRID, _cross_validated(gram, y, fold_of), strict=True):
        for held in (fold_of == fold for fold in range(3)):
            svc = SVC(kernel="precomputed", C=C).fit(
                gram[~held][:, ~held], y[~held], balanced_weights(y[~held])
            )
            np.testing.assert_array_equal(found[held], svc.predict(gram[held][:, ~held]))


@pytest.mark.parametrize("task", [TWO, NUMBERS])
def test_no_baseline_is_validated_on_a_group_that_it_saw(task):
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(4)
    X = rng.normal(size=(40, 4))[groups] + 0.01 * rng.normal(size=(160, 4))
    y = groups % 2 if task is TWO else rng.normal(size=40)[groups]
    for kind in task.baselines:
        assert task.baseline(kind, Training(X, y, groups), X[:1]).validation < (0.75 if task is TWO else 0.3)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow(but="^[0-9]$")
def test_every_baseline_bears_few_rows_uneven_groups_and_constant_columns(seed):
    rng = np.random.default_rng(seed)
    classes, rows = rng.integers(2, 5), rng.integers(4, 14)
    X = rng.integers(rng.integers(1, 4), size=(rows, rng.integers(1, 4))).astype(float)
    y = np.concatenate([np.arange(classes), rng.integers(rng.integers(1, classes + 1), size=rows - classes)])
    groups = rng.integers(rng.integers(1, 2 * rows), size=rows)
    for task, labels in ((TASKS["classification"](tuple("abcd"[:classes])), y), (NUMBERS, 1.5 * y)):
        for kind in task.baselines:
            found = task.baseline(kind, Training(X, labels, groups), X[:1])
            assert (
                task.predictions(found.outputs).shape == (1,)
                and np.isfinite([*found.outputs[0], found.validation]).all()
            )


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_the_metrics_are_scikit_learns(classes):
    rng, counts = np.random.default_rng(classes), tuple(range(10, 10 + 9 * classes, 9))
    y, task = rng.integers(classes, size=300), TASKS["classification"](tuple("abcdefg"[:classes]), counts)
    outputs = rng.dirichlet(np.ones(classes), 300) + 0.3 * np.eye(classes)[y]
    found, chances, predicted = (
        task.test_metrics(y, outputs),
        task.probabilities(outputs),
        outputs.argmax(axis=1),
    )
    scores, average = (chances[:, 1], "binary") if classes == 2 else (chances, "macro")
    expected = metrics.precision_recall_fscore_support(y, predicted, average=average)[:3]
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(expected)
    assert found["class_precision"] == pytest.approx(metrics.precision_score(y, predicted, average=None))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(y, scores, multi_class="ovr"))
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(y, scores))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(y, scores))
    assert found["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    events = (y, scores) if classes == 2 else (y == chances.argmax(axis=1), chances.max(axis=1))
    bins = [[each[key] for each in found["calibration"]] for key in ("observed", "predicted")]
    np.testing.assert_allclose(bins, calibration_curve(*events, n_bins=10, strategy="uniform"))


def test_test_rows_of_one_class_have_no_auc():
    assert TWO.test_metrics(np.zeros(4, int), np.full((4, 2), 0.5))["auc"] is None


def test_on_many_rows_the_paired_interval_is_the_t_tests():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    own, other = (np.where(rng.random(4000) < share, y, 1 - y) for share in (0.85, 0.8))
    expected = stats.ttest_rel(1.0 * (own == y), 1.0 * (other == y)).confidence_interval()
    assert TWO.compared(y, own, other, np.arange(4000)).interval == pytest.approx(tuple(expected), abs=1e-4)
    copied = TWO.compared(*(each.repeat(5) for each in (y, own, other, np.arange(4000))))
    assert copied.interval == pytest.approx(tuple(expected), abs=1e-4)


def test_a_few_rows_prove_nothing():
    y = np.array([0] * 200 + [1] * 3)
    doubtful = TWO.compared(y, y, 0 * y, np.arange(len(y)))
    assert doubtful.verdict == "level" and doubtful.interval[1] <= 1
    assert TWO.compared(y, y, y, np.arange(len(y))).interval[1] > 0.1


@pytest.mark.parametrize(
    "table", ["90 rows", "3% positives in 1,000", "30 groups of 20", "Regression, 100 rows, heavy tails"]
)
def test_equal_models_are_seldom_told_apart(table):
    assert np.mean([claims((TABLES[table], seed)) for seed in range(200)], axis=0).max() <= 0.07


def test_splits_allow_for_their_overlap_but_still_see_a_steady_loss():
    differences = np.random.default_rng(0).normal(-0.1, 0.05, 10)
    corrected = np.sqrt(differences.var(ddof=1) * (1 / 10 + 0.25))
    assert difference_over_splits(differences, np.zeros(10), 0.25).error == pytest.approx(corrected)
    assert difference_over_splits(differences, np.full(10, 0.01), 7).verdict == "worse"


@pytest.mark.parametrize("seed", range(3))
def test_the_diagnostics_follow_their_formulas(seed):
    rng, one = np.random.default_rng(seed), np.eye(40)
    X, y = rng.normal(size=(40, 4)), rng.choice([-1.0, 1.0], 40)
    K, C = rbf_kernel(X, gamma=0.5), laplacian_kernel(X, gamma=10.0**-seed)
    own, root_K, root_C = Spectrum(3 * K), linalg.sqrtm(K), linalg.sqrtm(C)

    def inverse_squared(matrix, ridge):
        return np.linalg.matrix_power(matrix + ridge * one, -2)

    def unfitted(ridge):
        return ridge * np.linalg.norm(root_K @ inverse_squared(C, ridge) @ root_K, 2) ** 0.5

    ridge = max(each for each in (1e-5, 1e-4, 1e-3, 0.01, 0.025, 0.05, 0.1) if unfitted(each) <= 0.045)
    g = np.linalg.norm(root_K @ root_C @ inverse_squared(C, ridge) @ root_C @ root_K, 2) ** 0.5
    expected = {"value": g, "regularisation": ridge, "training_error": unfitted(ridge)}
    assert own.geometric_difference(Spectrum(C)) == pytest.approx(expected)
    inverse = inverse_squared(K, REGULARISATION)
    assert own.complexity(y[:, None]) == pytest.approx(
        {
            "model_complexity": y @ root_K @ inverse @ root_K @ y,
            "training_error": REGULARISATION * np.sqrt(y @ inverse @ y / 40),
        }
    )
    centred, ideal = ((one - 1 / 40) @ each @ (one - 1 / 40) for each in (K, np.outer(y, y)))
    alignment = np.trace(centred @ ideal) / np.linalg.norm(centred) / np.linalg.norm(ideal)
    assert own.alignment(y[:, None]) == pytest.approx(alignment)
    assert own.effective_rank == pytest.approx(np.exp(stats.entropy(linalg.svdvals(K))))
    assert own.concentration() == pytest.approx({"mean": K[one == 0].mean(), "deviation": K[one == 0].std()})


def test_a_constant_kernel_has_diagnostics_too():
    flat, y = Spectrum(np.ones((6, 6))), np.array([[1.0], [-1.0]] * 3)
    assert (flat.effective_rank, flat.alignment(y)) == pytest.approx((1, 0))
    assert flat.complexity(y)["training_error"] == pytest.approx(1)
