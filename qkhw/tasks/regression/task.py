"""Regression behind the interface of all tasks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qkhw.data import Targets
from qkhw.tasks.baselines import Baseline
from qkhw.tasks.differences import Difference, paired_difference
from qkhw.tasks.interface import Head, Noise, Task, Validation
from qkhw.tasks.regression.likelihood import C_GRID, best_C, leave_one_out, marginal_nll
from qkhw.tasks.regression.metrics import errors
from qkhw.tasks.regression.regressor import DEVIATIONS_TO_COVER, Regressor, fit_regressor, with_intervals
from qkhw.tasks.ridge import BLOCK_ROWS, among
from qkhw.tasks.rows import KnownRows, Training, distinct_rows, or_ones, taken

# A larger one can suit the training rows' own noise by luck, and then magnify that of new rows.
_LARGEST_C_UNDER_NOISE = 300.0


@dataclass(frozen=True)
class Regression(Task):
    """A row's outputs are its prediction, in the label's own unit, and the variance round that."""

    name = "regression"
    labelling = Targets
    head = Regressor
    learner = "ridge regression"
    headline, headline_name = "r2", "R²"
    baselines = ("rbf", "laplace", "ridge", "forest", "boosting")
    rows_at_once = 2000
    details_name = "intervals"
    study_metrics = ("coverage",)

    @property
    def width(self) -> int:
        return 2

    def validate(
        self,
        gram: np.ndarray,
        known: KnownRows,
        *,
        C: float | None,
        is_noisy: bool,
        by_holdout: bool,
        block_rows: int = BLOCK_ROWS,
        variant: int | None = None,
    ) -> Validation:
        (gram, y, groups), weights = known.without_copies(gram), known.distinct_weights

        def nll_by_groups(C: float) -> float:
            return leave_one_out(gram, y, groups, C, block_rows, weights).nll

        # The marginal likelihood predicts a row from its own group too, which rewards kernels that memorise.
        nll: Callable[[float], float] = nll_by_groups
        if (replicates := _as_replicates(known.X[known.distinct[0]], y, groups, weights)) is not None:
            firsts, means, mean_weights = replicates
            nll = partial(marginal_nll, among(gram, firsts), means, block_rows, sample_weight=mean_weights)
        lowest, C = best_C(nll, [C] if C else _grid(is_noisy, groups))
        held_out = leave_one_out(gram, y, groups, C, block_rows, weights)
        losses, predicted = known.shared_among_copies(held_out.losses), held_out.predicted[known.distinct[1]]
        # A matrix that no ridge makes definite predicts the mean.
        lowest = lowest if np.isfinite(lowest) else held_out.nll
        return Validation(
            lowest, C, losses, predicted, predicted[:, None], self.validation_metrics(known, predicted)
        )

    def validation_metrics(self, known: KnownRows, predicted: np.ndarray) -> dict[str, float]:
        return errors(known.y[known.validation], predicted[known.validation])

    def fit(
        self, gram: np.ndarray, training: Training, is_noisy: bool = False, is_plain: bool = False
    ) -> Regressor:
        X, y, groups, C, _, weights = training
        if C is None:
            kept, _ = distinct_rows(X)
            held_out = partial(leave_one_out, gram[np.ix_(kept, kept)], y[kept], groups[kept])
            _, C = best_C(
                lambda C: held_out(C, self.rows_at_once, taken(weights, kept)).nll, _grid(is_noisy, groups)
            )
        return fit_regressor(gram, y, C, weights)

    def on_columns(
        self,
        head: Head,
        gram: np.ndarray,
        training: Training,
        columns: np.ndarray,
        weights: np.ndarray,
        noise: Noise,
        fitted: int = 0,
    ) -> Regressor:
        assert isinstance(head, Regressor)
        return with_intervals(head, gram, training, columns, weights, noise, fitted)

    def described(self, is_plain: bool) -> str:
        return "a Gaussian process, whose mean is kernel ridge regression with the ridge 1/C"

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def details(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        deviations = np.sqrt(outputs[:, 1])
        reach = DEVIATIONS_TO_COVER * deviations
        return {"deviation": deviations, "lower_90": outputs[:, 0] - reach, "upper_90": outputs[:, 0] + reach}

    def test_metrics(
        self, y: np.ndarray, outputs: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        interval = self.details(outputs)
        coverage = float(np.mean((interval["lower_90"] <= y) & (y <= interval["upper_90"])))
        return super().test_metrics(y, outputs, groups) | {"coverage": coverage}

    def metrics(
        self, y: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        return {"rows": len(y), **errors(y, predictions)}

    def baseline(self, kind: str, training: Training, X_test: np.ndarray) -> Baseline:
        from qkhw.tasks.regression.baselines import baseline

        return baseline(kind, training, X_test)

    def compared(self, y: np.ndarray, own: np.ndarray, other: np.ndarray, groups: np.ndarray) -> Difference:
        gains = ((other - y) ** 2 - (own - y) ** 2) / (len(y) * (y.var() or 1.0))
        return paired_difference(gains, np.zeros(len(y), int), groups)

    def heads_to_try(
        self, gram: np.ndarray, training: Training, own: Head, is_plain: bool = False
    ) -> Iterator[Head]:
        for C in [training.C] if training.C else [C for C in C_GRID if own.C >= C]:
            yield fit_regressor(gram, training.y, C, training.sample_weight)

    def loss_to_noise(
        self,
        head: Head,
        reference: np.ndarray,
        decisions: np.ndarray,
        spread: np.ndarray,
        y: np.ndarray | None,
    ) -> float:
        return self.loss_against(reference, (decisions + np.array([[[-1]], [[1]]]) * spread)[..., 0], y)

    def loss_against(self, reference: np.ndarray, predictions: np.ndarray, y: np.ndarray | None) -> float:
        variance = (reference[:, 0] if y is None else y).var() or 1.0
        return float(np.mean((predictions - reference[:, 0]) ** 2) / variance)


def _grid(is_noisy: bool, groups: np.ndarray) -> list[float]:
    """A few rows lie on a smooth curve by luck, so they cannot earn a tiny ridge."""
    most = min(_LARGEST_C_UNDER_NOISE if is_noisy else np.inf, len(np.unique(groups)) ** 5 / 100)
    return [C for C in C_GRID if max(most, 1) >= C]


def _as_replicates(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, sample_weight: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Each group's first row, mean label and mean weight, if every group is one row or copies of one."""
    _, firsts, group_of, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    if len(firsts) < len(y) and not np.array_equal(X, X[firsts][group_of]):
        return None
    order, weights = np.argsort(firsts), or_ones(sample_weight, len(y))
    totals = np.bincount(group_of, weights)
    return firsts[order], (np.bincount(group_of, weights * y) / totals)[order], (totals / sizes)[order]
