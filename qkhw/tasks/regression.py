"""Regression by kernel ridge regression, whose ridge is 1 / C."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import log, tau
from typing import Any, NamedTuple

import numpy as np

from qkhw.data import Targets
from qkhw.tasks.classical import SETTINGS, scalings, tested, tuning_rows, unit_gram
from qkhw.tasks.interface import Head, Task, Validation
from qkhw.tasks.ridge import BLOCK_ROWS, evidence_share, held_out_predictions, in_blocks
from qkhw.tasks.rows import KnownRows, Training, distinct_rows, group_codes

# Smooth labels want a far smaller ridge than classes do.
_C_GRID = tuple(float(f"{digit}e{power}") for power in range(-2, 7) for digit in (1, 3))
# A larger one can suit the training rows' own noise by luck, and then magnify that of new rows.
_LARGEST_C_UNDER_NOISE = 300.0
_ROWS_TO_TUNE_AT_ONCE = 1000


class _HeldOut(NamedTuple):
    nll: float
    C: float
    predicted: np.ndarray


@dataclass(frozen=True)
class Regression(Task):
    """A row's one output is its prediction, in the label's own unit."""

    name = "regression"
    labelling = Targets
    learner = "ridge regression"
    headline, headline_name = "r2", "R²"

    def validate(
        self, gram: np.ndarray, known: KnownRows, *, C: float | None, is_noisy: bool, by_holdout: bool
    ) -> Validation:
        grid = [C] if C else _grid(is_noisy)
        best = _best(*known.without_copies(gram), grid)
        predicted = best.predicted[known.distinct[1]]
        return Validation(
            best.nll, len(known), best.C, _errors(known.y[known.validation], predicted[known.validation])
        )

    def fit(self, gram: np.ndarray, training: Training, is_noisy: bool = False) -> Head:
        _, y, groups, C, _ = training
        if C is None:
            kept, _ = distinct_rows(training.X)
            C = _best(
                gram[np.ix_(kept, kept)], y[kept], groups[kept], _grid(is_noisy), _ROWS_TO_TUNE_AT_ONCE
            ).C
        return _fitted(gram, y, C)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def metrics(
        self, y: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        return {"rows": len(y), **_errors(y, predictions)}

    def baseline(
        self,
        kind: str,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        seed: int,
        groups: np.ndarray | None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        from sklearn.kernel_ridge import KernelRidge

        sample, groups = tuning_rows(X, y, seed), group_codes(groups, len(y))
        tried = (
            (
                _best(unit_gram(scaling.apply(X[sample]), settings)[0], y[sample], groups[sample], _C_GRID),
                scaling,
                settings,
            )
            for scaling in scalings(X)
            for settings in SETTINGS[kind]
        )
        best, scaling, settings = min(tried, key=lambda each: each[0].nll)

        def fit(gram: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            machine = KernelRidge(1 / best.C, kernel="precomputed").fit(gram + 1, y - y.mean())
            return lambda kernel_rows: machine.predict(kernel_rows + 1) + y.mean()

        return tested(fit, scaling, settings, best.C, X, X_test)

    def heads_to_try(self, gram: np.ndarray, training: Training, own: Head) -> Iterator[Head]:
        for C in [training.C] if training.C else [C for C in _C_GRID if own.C >= C]:
            yield _fitted(gram, training.y, C)

    def loss_to_noise(
        self,
        head: Head,
        reference: np.ndarray,
        decisions: np.ndarray,
        spread: np.ndarray,
        y: np.ndarray | None,
    ) -> float:
        variance = (reference if y is None else y).var() or 1.0
        return float(np.mean((decisions - reference) ** 2 + spread**2) / variance)


def _grid(is_noisy: bool) -> list[float]:
    return [C for C in _C_GRID if C <= _LARGEST_C_UNDER_NOISE or not is_noisy]


def _fitted(gram: np.ndarray, y: np.ndarray, C: float) -> Head:
    weights = np.linalg.solve(gram + 1 + np.eye(len(y)) / C, (y - y.mean())[:, None])
    return Head(weights, y.mean() + weights.sum(axis=0), float(C))


def _best(
    gram: np.ndarray, y: np.ndarray, groups: np.ndarray, grid: Sequence[float], block_rows: int = BLOCK_ROWS
) -> _HeldOut:
    """Over the whole grid, since a wide kernel can get worse with C before it starts to fit."""
    return min((_leave_one_out(gram, y, groups, block_rows, C) for C in grid), key=lambda tried: tried.nll)


def _leave_one_out(
    gram: np.ndarray, y: np.ndarray, groups: np.ndarray, block_rows: int, C: float
) -> _HeldOut:
    """The likelihood is that of normal errors on the standardised labels, so no unit changes it."""
    centred, variance = (y - y.mean())[:, None], y.var() or 1.0
    predicted = in_blocks(
        gram,
        y,
        lambda block, rows: held_out_predictions(block, centred[rows], 1 / C, groups[rows]),
        block_rows,
    )
    unexplained = max(np.mean((predicted - centred) ** 2) / variance, 1e-30)
    nll = len(y) / 2 * (log(tau * unexplained) + 1) * evidence_share(groups)
    return _HeldOut(nll, C, predicted[:, 0] + y.mean())


def _errors(y: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """R² is 0 for validation rows whose labels do not vary. Such test rows are refused."""
    squared = float(np.mean((predictions - y) ** 2))
    return {
        "rmse": squared**0.5,
        "mae": float(np.abs(predictions - y).mean()),
        "r2": 1 - squared / float(y.var()) if np.ptp(y) else 0.0,
    }
