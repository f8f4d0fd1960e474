"""The classical kernels that every task's baselines are tuned over."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from qkhw.data import Scaling

# For rows whose mean squared length is 1.
_GAMMAS = tuple(2.0**power for power in range(-4, 7))
SETTINGS: dict[str, list[dict[str, Any]]] = {
    "rbf": [{"metric": "rbf", "gamma": gamma} for gamma in _GAMMAS],
    "laplace": [{"metric": "laplacian", "gamma": 2.0**power} for power in range(-5, 6)],
    "linear": [{"metric": "linear"}],
    "cubic": [{"metric": "poly", "degree": 3, "gamma": gamma, "coef0": 1.0} for gamma in _GAMMAS[:8]],
    "sigmoid": [
        {"metric": "sigmoid", "gamma": gamma, "coef0": shift}
        for shift, gamma in product((-1.0, 0.0), _GAMMAS[:6])
    ],
}
_ENTRIES_AT_ONCE = 2_000_000


def scalings(X: np.ndarray) -> list[Scaling]:
    """The ways to weigh the features, standardising first."""
    return [_unit_spread(name, X) for name in ("standard", "unit", "none")]


def unit_gram(rows: np.ndarray, settings: dict[str, Any]) -> tuple[np.ndarray, float]:
    """The matrix with a diagonal of about 1, so that one grid of C serves every kernel, and its divisor."""
    from sklearn.metrics.pairwise import pairwise_kernels

    gram = pairwise_kernels(rows, **settings)
    size = float(np.abs(gram.diagonal()).mean()) or 1.0
    return gram / size, size


def gram_of_baseline(kind: str, settings: dict[str, Any], known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The matrix of some rows under the kernel that was tuned, to those `settings`, on the `known` ones."""
    shape = {name: settings.get(name, value) for name, value in SETTINGS[kind][0].items()}
    return unit_gram(_unit_spread(settings["scaling"], known).apply(rows), shape)[0]


def tested(
    fit: Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]],
    scaling: Scaling,
    settings: dict[str, Any],
    C: float,
    X: np.ndarray,
    X_test: np.ndarray,
) -> tuple[np.ndarray, dict[str, Any]]:
    """The outputs and the settings. `fit` takes the matrix of X, and gives a function of new kernel rows."""
    from sklearn.metrics.pairwise import pairwise_kernels

    known = scaling.apply(X)
    gram, size = unit_gram(known, settings)
    predict, stride = fit(gram), max(1, _ENTRIES_AT_ONCE // len(X))
    chunks = (scaling.apply(X_test[start : start + stride]) for start in range(0, len(X_test), stride))
    predictions = [predict(pairwise_kernels(rows, known, **settings) / size) for rows in chunks]
    shape = {name: value for name, value in settings.items() if name != "metric"}
    return np.concatenate(predictions), {"scaling": scaling.name, "C": C, **shape}


def _unit_spread(name: str, X: np.ndarray) -> Scaling:
    """Weigh the features as `name` does, then centre the rows and make their mean squared length 1."""
    weighed = Scaling.fit(name, X)
    spread = np.sqrt(weighed.apply(X).var(axis=0).sum()) or 1.0
    return Scaling(name, tuple(X.mean(axis=0)), tuple(np.array(weighed.factor) / spread))
