"""Classical SVMs from scikit-learn, tuned on the rows that the quantum model is fitted to."""

from functools import partial
from math import log
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn import config_context
from sklearn.svm import SVC

from qkhw.data import Scaling
from qkhw.tasks.classical import SETTINGS, scalings, tested, tuning_rows, unit_gram
from qkhw.tasks.classification.metrics import confusion, recalls
from qkhw.tasks.classification.platt import balanced_weights
from qkhw.tasks.classification.validation import C_GRID, leave_one_out
from qkhw.tasks.ridge import EXTENDED_BIC, best_over_C
from qkhw.tasks.rows import group_codes, stratified_parts

_FOLDS, _ROWS_TO_REPEAT_FOLDS = 5, 300
# In steps of the grid. The best of many noisy scores is mostly luck; a good neighbourhood is not.
_SMOOTHING = 0.7


def baseline(
    kind: str, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, seed: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, dict[str, Any]]:
    """The classes that a tuned SVM gives to X_test, and the settings chosen for it on X and y."""
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    sample, groups = tuning_rows(X, y, seed), group_codes(groups, len(y))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        scaling = _best_scaling(kind, X, y, groups, sample)
        settings, C = _best_settings(kind, scaling.apply(X[sample]), y[sample], groups[sample], seed)
        return tested(lambda gram: _fitted(gram, y, C).predict, scaling, settings, C, X, X_test)


def _best_scaling(kind: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, sample: np.ndarray) -> Scaling:
    """Standardised, unless another scaling is better by more than a fitted parameter's price in BIC."""

    def bic(scaling: Scaling) -> float:
        grams = (unit_gram(scaling.apply(X[sample]), settings)[0] for settings in SETTINGS[kind][::2])
        scorers = (
            partial(leave_one_out, gram, y[sample], int(y.max()) + 1, groups[sample]) for gram in grams
        )
        nll = min(best_over_C(score, C_GRID).nll for score in scorers)
        return 2 * nll + (scaling.name != "standard") * EXTENDED_BIC * log(len(sample))

    return min(scalings(X), key=bic)


def _best_settings(
    kind: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> tuple[dict[str, Any], float]:
    """The kernel's parameters and C, by cross-validated balanced accuracy."""
    repeats = 2 if len(y) <= _ROWS_TO_REPEAT_FOLDS else 1
    scores = np.zeros((len(SETTINGS[kind]), len(C_GRID)))
    for at, settings in enumerate(SETTINGS[kind]):
        gram, _ = unit_gram(X, settings)
        for repeat in range(repeats):
            predictions = _cross_validated(gram, y, stratified_parts(y, _FOLDS, seed + repeat, groups))
            scores[at] += [recalls(confusion(y, each, int(y.max()) + 1)).mean() for each in predictions]
    at, step = np.unravel_index(gaussian_filter(scores, _SMOOTHING, mode="nearest").argmax(), scores.shape)
    return SETTINGS[kind][at], C_GRID[step]


def _cross_validated(gram: np.ndarray, y: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """For each C of the grid, the class that each row gets from the other folds."""
    predictions = np.zeros((len(C_GRID), len(y)), dtype=int)
    for held in (fold_of == fold for fold in np.unique(fold_of)):
        if len(set(y[~held])) < 2:
            continue
        columns = gram[:, ~held]
        for step, C in enumerate(C_GRID):
            machine = _fitted(columns[~held], y[~held], C)
            predictions[step:, held] = _predicted(machine, columns[held])
            if np.abs(machine.dual_coef_).max() < C * balanced_weights(y[~held]).min():
                break  # no weight has reached its bound, so a larger C changes nothing
    return predictions


def _predicted(machine: SVC, kernel_rows: np.ndarray) -> np.ndarray:
    """As `predict`, which for two classes spends longer on checking its input than on this."""
    if len(machine.classes_) > 2:
        return machine.predict(kernel_rows)
    decisions = kernel_rows[:, machine.support_] @ machine.dual_coef_[0] + machine.intercept_[0]
    return machine.classes_[(decisions >= 0).astype(int)]


def _fitted(gram: np.ndarray, y: np.ndarray, C: float) -> SVC:
    return SVC(kernel="precomputed", C=C, random_state=0).fit(gram, y, balanced_weights(y))
