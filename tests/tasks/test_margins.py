"""The machines with squared losses, against scikit-learn and against fitting again without each group."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

from qkhw.tasks import Training
from qkhw.tasks.classification import Classification
from qkhw.tasks.classification.margins import machines
from qkhw.tasks.classification.platt import balanced_weights, class_pairs

C = 10.0


def rows_of(classes, rows=90):
    return make_classification(
        rows, 5, n_informative=3, n_classes=classes, weights=[0.2] * (classes - 1), random_state=0
    )


def test_least_squares_is_scikit_learns_ridge_and_the_hinge_its_linear_svm():
    X, y = rows_of(2)
    squares, hinge = machines(X @ X.T, y, 2, np.arange(len(y)), [C], len(y))
    ridge = KernelRidge(1 / C, kernel="precomputed").fit(X @ X.T + 1, 2 * y - 1, balanced_weights(y))
    np.testing.assert_allclose(squares.weights[:, 0], ridge.dual_coef_, atol=1e-7)
    svm = LinearSVC(C=C / 2, class_weight="balanced", dual=False, tol=1e-12).fit(X, y)
    np.testing.assert_allclose((X @ X.T + 1) @ hinge.weights[:, 0], svm.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("group_size", [1, 3])
def test_held_out_decisions_are_those_of_a_fit_without_the_group(group_size):
    X, y = rows_of(3)
    gram, groups = rbf_kernel(X, gamma=0.2), np.arange(len(y)) // group_size
    for machine in machines(gram, y, 3, groups, [C], len(y)):
        for head, (_, second) in enumerate(class_pairs(3)):
            for held in (groups == group for group in range(0, groups.max(), 4)):
                rest = (machine.weights[:, head] != 0) & ~held
                again = KernelRidge(1 / C, kernel="precomputed").fit(
                    gram[rest][:, rest] + 1, np.where(y[rest] == second, 1.0, -1.0), balanced_weights(y)[rest]
                )
                wanted = again.predict(gram[held][:, rest] + 1)
                np.testing.assert_allclose(machine.decisions[held, head], wanted, atol=1e-8)


@pytest.mark.parametrize("classes", [3, 12])
def test_a_thin_class_between_others_is_found(classes):
    X = np.random.default_rng(0).uniform(0, classes, (900, 2))
    y = np.digitize(X[:, 0], np.arange(1, classes) + 0.35 * (np.arange(1, classes) == 1))
    task, training = (
        Classification(tuple(map(str, range(classes)))),
        Training(X[:400], y[:400], np.arange(400)),
    )
    head = task.fit(rbf_kernel(training.X, gamma=0.05 if classes == 3 else 0.5), training)
    predicted = task.predictions(
        head.outputs(rbf_kernel(X[400:], training.X, gamma=0.05 if classes == 3 else 0.5))
    )
    assert head.by_pairs == (classes == 3)
    assert balanced_accuracy_score(y[400:], predicted) > (0.96 if classes == 3 else 0.8)
