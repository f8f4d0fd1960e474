"""Classifiers from scikit-learn, tuned on the rows that the quantum model is fitted to."""

from functools import partial
from math import log
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn import config_context
from sklearn.svm import SVC, _libsvm

from qkhw.data import Scaling
from qkhw.tasks.baselines import Baseline, Tuner, folds_of, tuning_rows
from qkhw.tasks.classical import SETTINGS, scalings, tested, unit_gram
from qkhw.tasks.classification.metrics import confusion, recalls
from qkhw.tasks.classification.platt import balanced_weights
from qkhw.tasks.classification.validation import C_GRID, leave_one_out
from qkhw.tasks.ridge import EXTENDED_BIC, best_over_C
from qkhw.tasks.rows import Training

_ROWS_TO_REPEAT_FOLDS = 300
# In steps of the grid. The best of many noisy scores is mostly luck; a good neighbourhood is not.
_SMOOTHING = 0.7
_LOGISTIC_GRID = [{"C": C} for C in (1.0, 0.1, 10.0, 0.01, 1000.0)]  # the first wins a tie


def baseline(kind: str, training: Training, X_test: np.ndarray) -> Baseline:
    """Its outputs are a score for each class. Every class must have a training row."""
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    classes = int(training.y.max()) + 1
    score = partial(_balanced_accuracy, classes)
    tuner = Tuner(training, X_test, score, balanced_weights, lambda fitted, X: fitted.predict_proba(X))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        match kind:
            case "logistic":
                return tuner.linear(partial(LogisticRegression, max_iter=200), _LOGISTIC_GRID)
            case "forest":
                return tuner.forest(
                    RandomForestClassifier, [(tuner.few_features, 1), (tuner.many_features, 2)]
                )
            case "boosting":
                return tuner.boosting(GradientBoostingClassifier, 1 if classes == 2 else classes)
        return _svm(kind, training, X_test, classes)


def _balanced_accuracy(classes: int, y: np.ndarray, predictions: np.ndarray) -> float:
    return float(recalls(confusion(y, predictions, classes)).mean())


def _svm(kind: str, training: Training, X_test: np.ndarray, classes: int) -> Baseline:
    sample = tuning_rows(training)
    scaling = _best_scaling(kind, training.X, sample, classes)
    settings, C, score = _best_settings(kind, sample._replace(X=scaling.apply(sample.X)), classes)

    def fit(gram: np.ndarray) -> partial[np.ndarray]:
        machine = SVC(kernel="precomputed", C=C, random_state=0)
        return partial(_class_scores, machine.fit(gram, training.y, balanced_weights(training.y)))

    return Baseline(*tested(fit, scaling, settings, C, training.X, X_test), score)


def _class_scores(machine: SVC, kernel_rows: np.ndarray) -> np.ndarray:
    decisions = machine.decision_function(kernel_rows)
    return decisions if decisions.ndim == 2 else np.column_stack([-decisions, decisions])


def _best_scaling(kind: str, X: np.ndarray, sample: Training, classes: int) -> Scaling:
    """Standardised, unless another scaling is better by more than a fitted parameter's price in BIC."""

    def bic(scaling: Scaling) -> float:
        grams = (unit_gram(scaling.apply(sample.X), settings)[0] for settings in SETTINGS[kind][::2])
        scorers = (partial(leave_one_out, gram, sample.y, classes, sample.groups) for gram in grams)
        nll = min(best_over_C(score, C_GRID).nll for score in scorers)
        return 2 * nll + (scaling.name != "standard") * EXTENDED_BIC * log(len(sample.y))

    return min(scalings(X), key=bic)


def _best_settings(kind: str, rows: Training, classes: int) -> tuple[dict[str, Any], float, float]:
    """The kernel's parameters, C, and the cross-validated balanced accuracy that chose them."""
    # The Laplacian kernel's scores hardly depend on its settings, so a second round would buy little.
    repeats = 2 if len(rows.y) <= _ROWS_TO_REPEAT_FOLDS and kind != "laplace" else 1
    scores = np.zeros((len(SETTINGS[kind]), len(C_GRID)))
    for at, settings in enumerate(SETTINGS[kind]):
        gram, _ = unit_gram(rows.X, settings)
        for repeat in range(repeats):
            predictions = _cross_validated(gram, rows.y, folds_of(rows, repeat))
            scores[at] += [_balanced_accuracy(classes, rows.y, each) / repeats for each in predictions]
    at, step = np.unravel_index(gaussian_filter(scores, _SMOOTHING, mode="nearest").argmax(), scores.shape)
    return SETTINGS[kind][at], C_GRID[step], float(scores[at, step])


def _cross_validated(gram: np.ndarray, y: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """For each C of the grid, the class that each row gets from the other folds.

    This calls the solver inside `SVC`, which on so few rows spends twice as long checking as solving.
    """
    _libsvm.set_verbosity_wrap(0)
    predictions = np.zeros((len(C_GRID), len(y)), dtype=int)
    for held in (fold_of == fold for fold in np.unique(fold_of)):
        classes, labels = np.unique(y[~held], return_inverse=True)  # a fold may lack a class
        if len(classes) < 2:
            continue
        known, new = (gram[np.ix_(rows, ~held)] for rows in (~held, held))
        weights = balanced_weights(y[~held])
        for step, C in enumerate(C_GRID):
            support, vectors, counts, dual, intercept, *_ = _libsvm.fit(
                known, labels.astype(float), kernel="precomputed", C=C, sample_weight=weights
            )
            found = _libsvm.predict(new, support, vectors, counts, dual, intercept, kernel="precomputed")
            predictions[step:, held] = classes[found.astype(int)]
            if np.abs(dual).max() < C * weights.min():
                break  # no weight has reached its bound, so a larger C changes nothing
    return predictions
