"""Classical SVMs from scikit-learn, tuned on the rows that the quantum model is fitted to."""

from functools import partial
from itertools import product
from math import log
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn import config_context
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from qkhw.data import Scaling
from qkhw.errors import InputError
from qkhw.search.heldout import C_GRID, best_over_C, distinct_rows, group_codes, leave_one_out
from qkhw.search.metrics import confusion, recalls
from qkhw.search.platt import balanced_weights
from qkhw.search.scoring import EXTENDED_BIC
from qkhw.search.svm import stratified_parts

# For rows whose mean squared length is 1.
_GAMMAS = tuple(2.0**power for power in range(-4, 7))
_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "rbf": [{"metric": "rbf", "gamma": gamma} for gamma in _GAMMAS],
    "linear": [{"metric": "linear"}],
    "cubic": [{"metric": "poly", "degree": 3, "gamma": gamma, "coef0": 1.0} for gamma in _GAMMAS[:8]],
    "sigmoid": [
        {"metric": "sigmoid", "gamma": gamma, "coef0": shift}
        for shift, gamma in product((-1.0, 0.0), _GAMMAS[:6])
    ],
}
_TUNING_ROWS = 600
_ENTRIES_AT_ONCE = 2_000_000
_FOLDS, _ROWS_TO_REPEAT_FOLDS = 5, 300
# In steps of the grid. The best of many noisy scores is mostly luck; a good neighbourhood is not.
_SMOOTHING = 0.7


def baseline(
    kind: str, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, seed: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, dict[str, Any]]:
    """The classes that a tuned SVM gives to X_test, and the settings chosen for it on X and y."""
    if kind not in _SETTINGS:
        raise InputError(f"Unknown baseline {kind!r}; choose from {', '.join(_SETTINGS)}.")
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    (distinct, _), groups = distinct_rows(X), group_codes(groups, len(y))
    sample = distinct[stratified_parts(y[distinct], -(-len(distinct) // _TUNING_ROWS), seed) == 0]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        scaling = _best_scaling(kind, X, y, groups, sample)
        known = scaling.apply(X)
        settings, C = _best_settings(kind, known[sample], y[sample], groups[sample], seed)
        gram, size = _gram(known, settings)
        machine = _fitted(gram, y, C)

    predictions = np.empty(len(X_test), dtype=int)
    stride = max(1, _ENTRIES_AT_ONCE // len(X))
    for start in range(0, len(X_test), stride):
        kernel_rows = pairwise_kernels(scaling.apply(X_test[start : start + stride]), known, **settings)
        predictions[start : start + stride] = machine.predict(kernel_rows / size)
    shape = {name: value for name, value in settings.items() if name != "metric"}
    return predictions, {"scaling": scaling.name, "C": C, **shape}


def _best_scaling(kind: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, sample: np.ndarray) -> Scaling:
    """Standardised, unless another scaling is better by more than a fitted parameter's price in BIC."""

    def bic(scaling: Scaling) -> float:
        grams = (_gram(scaling.apply(X[sample]), settings)[0] for settings in _SETTINGS[kind][::2])
        judges = (partial(leave_one_out, gram, y[sample], int(y.max()) + 1, groups[sample]) for gram in grams)
        nll = min(best_over_C(judge, C_GRID).nll for judge in judges)
        return 2 * nll + (scaling.name != "standard") * EXTENDED_BIC * log(len(sample))

    return min((_unit_spread(name, X) for name in ("standard", "unit", "none")), key=bic)


def _best_settings(
    kind: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> tuple[dict[str, Any], float]:
    """The kernel's parameters and C, by cross-validated balanced accuracy."""
    repeats = 2 if len(y) <= _ROWS_TO_REPEAT_FOLDS else 1
    scores = np.zeros((len(_SETTINGS[kind]), len(C_GRID)))
    for at, settings in enumerate(_SETTINGS[kind]):
        gram, _ = _gram(X, settings)
        for repeat in range(repeats):
            predictions = _cross_validated(gram, y, stratified_parts(y, _FOLDS, seed + repeat, groups))
            scores[at] += [recalls(confusion(y, each, int(y.max()) + 1)).mean() for each in predictions]
    at, step = np.unravel_index(gaussian_filter(scores, _SMOOTHING, mode="nearest").argmax(), scores.shape)
    return _SETTINGS[kind][at], C_GRID[step]


def _cross_validated(gram: np.ndarray, y: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """For each C of the grid, the class that each row gets from the other folds."""
    predictions = np.zeros((len(C_GRID), len(y)), dtype=int)
    for held in (fold_of == fold for fold in np.unique(fold_of)):
        if len(set(y[~held])) < 2:
            continue
        columns = gram[:, ~held]
        for step, C in enumerate(C_GRID):
            machine = _fitted(columns[~held], y[~held], C)
            predictions[step:, held] = machine.predict(columns[held])
            if np.abs(machine.dual_coef_).max() < C * balanced_weights(y[~held]).min():
                break  # no weight has reached its bound, so a larger C changes nothing
    return predictions


def _fitted(gram: np.ndarray, y: np.ndarray, C: float) -> SVC:
    return SVC(kernel="precomputed", C=C, random_state=0).fit(gram, y, balanced_weights(y))


def _unit_spread(name: str, X: np.ndarray) -> Scaling:
    """Weigh the features as `name` does, then centre the rows and make their mean squared length 1."""
    weighed = Scaling.fit(name, X)
    spread = np.sqrt(weighed.apply(X).var(axis=0).sum()) or 1.0
    return Scaling(name, tuple(X.mean(axis=0)), tuple(np.array(weighed.factor) / spread))


def _gram(rows: np.ndarray, settings: dict[str, Any]) -> tuple[np.ndarray, float]:
    """The matrix with a diagonal of about 1, so that one grid of C serves every kernel, and its divisor."""
    gram = pairwise_kernels(rows, **settings)
    size = float(np.abs(gram.diagonal()).mean()) or 1.0
    return gram / size, size
