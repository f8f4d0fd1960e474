"""Classical SVMs, chosen by the same score and fitted by the same code as the quantum model."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from qkhw.data import Scaling
from qkhw.errors import InputError
from qkhw.search.classifier import fit_classifier
from qkhw.search.heldout import C_GRID, best_over_C, distinct_rows, group_codes, leave_one_out
from qkhw.search.svm import stratified_parts

# For rows whose mean squared length is 1.
_GAMMAS = tuple(2.0**power for power in range(-4, 7))
_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "rbf": [{"metric": "rbf", "gamma": gamma} for gamma in _GAMMAS],
    "linear": [{"metric": "linear"}],
    "cubic": [{"metric": "poly", "degree": 3, "gamma": gamma, "coef0": 1.0} for gamma in _GAMMAS[:8]],
    "sigmoid": [
        {"metric": "sigmoid", "gamma": gamma, "coef0": shift}
        for gamma, shift in product(_GAMMAS[:6], (-1.0, 0.0))
    ],
}
_TUNING_ROWS = 600
_ENTRIES_AT_ONCE = 2_000_000


def baseline(
    kind: str, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, seed: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, dict[str, Any]]:
    """The classes that a tuned SVM gives to X_test, and the settings chosen for it on X and y."""
    if kind not in _SETTINGS:
        raise InputError(f"Unknown baseline {kind!r}; choose from {', '.join(_SETTINGS)}.")
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    (distinct, _), groups = distinct_rows(X), group_codes(groups, len(y))
    sample = distinct[stratified_parts(y[distinct], -(-len(distinct) // _TUNING_ROWS), seed) == 0]

    def held_out_nll(choice: tuple[Scaling, dict[str, Any]]) -> float:
        gram, _ = _gram(choice[0].apply(X[sample]), choice[1])
        return best_over_C(
            partial(leave_one_out, gram, y[sample], int(y.max()) + 1, groups[sample]), C_GRID
        ).nll

    scalings = [_unit_spread(name, X) for name in ("standard", "unit", "none")]
    scaling, settings = min(product(scalings, _SETTINGS[kind]), key=held_out_nll)
    known = scaling.apply(X)
    gram, size = _gram(known, settings)
    classifier = fit_classifier(gram, y, seed=seed, groups=groups)

    predictions = np.empty(len(X_test), dtype=int)
    stride = max(1, _ENTRIES_AT_ONCE // len(X))
    for start in range(0, len(X_test), stride):
        kernel_rows = pairwise_kernels(scaling.apply(X_test[start : start + stride]), known, **settings)
        probabilities = classifier.probabilities(classifier.decisions(kernel_rows / size))
        predictions[start : start + stride] = probabilities.argmax(axis=1)
    shape = {name: value for name, value in settings.items() if name != "metric"}
    return predictions, {"scaling": scaling.name, "C": classifier.C, **shape}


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
