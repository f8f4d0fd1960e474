"""Regressors from scikit-learn, tuned on the rows that the quantum model is fitted to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context

from qkhw.tasks.baselines import Baseline, Tuner, folds_of, tuning_rows
from qkhw.tasks.classical import SETTINGS, scalings, tested, unit_gram
from qkhw.tasks.regression.likelihood import C_GRID, best_C, leave_one_out
from qkhw.tasks.regression.metrics import errors
from qkhw.tasks.rows import Training

_RIDGE_GRID = [{"alpha": 10.0**power} for power in (-6, -2, -1, 0, 1, 2, 3, 4)]


def baseline(kind: str, training: Training, X_test: np.ndarray) -> Baseline:
    """Its outputs are one column of predictions."""
    # Trees stop splitting at a fixed small variance, so the label's unit must not reach them.
    mean, deviation = training.y.mean(), training.y.std() or 1.0
    with config_context(assume_finite=True, skip_parameter_validation=True):
        found = _on_standard_labels(kind, training._replace(y=(training.y - mean) / deviation), X_test)
    return found._replace(outputs=found.outputs[:, None] * deviation + mean)


def _on_standard_labels(kind: str, training: Training, X_test: np.ndarray) -> Baseline:
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
    from sklearn.linear_model import Ridge

    tuner = Tuner(training, X_test, _r2, np.ones_like, lambda fitted, X: fitted.predict(X))
    match kind:
        case "ridge":
            return tuner.linear(Ridge, _RIDGE_GRID)
        case "forest":
            features = tuner.many_features
            return tuner.forest(RandomForestRegressor, [(features, 1), (-(-features // 2), 3)])
        case "boosting":
            return tuner.boosting(GradientBoostingRegressor)
    return _kernel_ridge(kind, training, X_test)


def _r2(y: np.ndarray, predictions: np.ndarray) -> float:
    return errors(y, predictions)["r2"]


def _kernel_ridge(kind: str, training: Training, X_test: np.ndarray) -> Baseline:
    from sklearn.kernel_ridge import KernelRidge

    sample = tuning_rows(training)
    X, y, groups, *_ = sample

    def tuned(rows: np.ndarray, settings: dict[str, Any]) -> tuple[float, float]:
        held_out = partial(leave_one_out, unit_gram(rows, settings)[0], y, groups)
        return best_C(lambda C: held_out(C, len(y)).nll, C_GRID)

    tried = (
        (*tuned(scaling.apply(X), settings), scaling, settings)
        for scaling in scalings(training.X)
        for settings in SETTINGS[kind]
    )
    _, C, scaling, settings = min(tried, key=lambda each: each[0])
    by_folds = leave_one_out(unit_gram(scaling.apply(X), settings)[0], y, folds_of(sample), C, len(y))

    def fit(gram: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        machine = KernelRidge(1 / C, kernel="precomputed").fit(gram + 1, training.y)
        return lambda kernel_rows: machine.predict(kernel_rows + 1)

    return Baseline(*tested(fit, scaling, settings, C, training.X, X_test), _r2(y, by_folds.predicted))
