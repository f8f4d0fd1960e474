"""The final model: kernel ridge regression, with the variance of each prediction."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from qkhw.stored import Indices, Matrix, Positive, require
from qkhw.tasks.interface import Head, Noise
from qkhw.tasks.regression.likelihood import ridges_of
from qkhw.tasks.ridge import among, factorised, held_out_predictions, inverse_root, solved
from qkhw.tasks.rows import Training, or_ones

COVERAGE, DEVIATIONS_TO_COVER = 0.9, 1.6448536269514722
# A model holds the square of this many numbers, by which it tells how new a row is.
_MOST_LANDMARKS = 200
# How much of the mean variance may follow a row's novelty.
_SHARES_OF_NOVELTY = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
# Noise on single entries blurs a new row's novelty, and can hide it altogether.
_MOST_SHARE_UNDER_NOISE = 0.25
_TUNED_NUMBERS = 4  # the kernel's bandwidth and scaling, C, and that share
# Of the held-out errors, this share is kept however much of them the shots are thought to explain.
_LEAST_OWN_SHARE = 0.25
_LEAST_VARIANCE, _ROUNDING = 1e-300, 1e-12


@dataclass(frozen=True, eq=False)
class Regressor(Head):
    """A row's outputs are its prediction, and the variance of its label round that.

    Attributes:
        variance: That of a row like the training rows, before shot noise.
        growth: What is added for each unit of novelty, which is the Gaussian process's own variance.
        landmarks: The columns that novelty is judged by.
        root: Rᵀ·R is the inverse of their matrix, with its constant and its ridge.
    """

    variance: Positive
    growth: Positive
    landmarks: Indices = field(default_factory=lambda: np.zeros(1, int))
    root: Matrix = field(default_factory=lambda: np.zeros((1, 1)))

    def outputs(self, kernel_rows: np.ndarray) -> np.ndarray:
        novelty = _novelty(kernel_rows[:, self.landmarks], self.root)
        return np.column_stack([self.decisions(kernel_rows), self.variance + self.growth * novelty])

    def outputs_under_noise(self, kernel_rows: np.ndarray, variances: Callable[[], np.ndarray]) -> np.ndarray:
        return self.outputs(kernel_rows) + variances() * [0, 1]

    def check_whole(self) -> None:
        super().check_whole()
        are_columns = 0 <= self.landmarks.min() <= self.landmarks.max() < len(self.weights)
        is_square = self.root.shape == (len(self.landmarks),) * 2
        require(are_columns and is_square, "its intervals do not fit its weights")


def fit_regressor(
    gram: np.ndarray, y: np.ndarray, C: float, sample_weight: np.ndarray | None = None
) -> Regressor:
    """Until `with_intervals` has seen it, its variance is that of the labels."""
    while (factor := factorised(gram + 1, ridges_of(C, sample_weight, len(y)))) is None:
        C /= 10  # the ridge was so small that rounding outweighed it
    mean = np.average(y, weights=sample_weight)
    weights = solved(factor, (y - mean)[:, None])
    variance = max(float(y.var()), _LEAST_VARIANCE)
    return Regressor(weights, mean + weights.sum(axis=0), float(C), variance, _LEAST_VARIANCE)


def with_intervals(
    head: Regressor,
    gram: np.ndarray,
    training: Training,
    columns: np.ndarray,
    weights: np.ndarray,
    noise: Noise,
    fitted: int,
) -> Regressor:
    """On those columns, with variances whose intervals cover the held-out errors of the training rows."""
    _, y, groups, _, _, sample_weight = training
    centred = (y - np.average(y, weights=sample_weight))[:, None]
    errors = held_out_predictions(gram, centred, ridges_of(head.C, sample_weight, len(y)), groups) - centred
    errors += gram[:, columns] @ weights - gram @ head.weights
    squares = np.maximum(errors[:, 0] ** 2, _LEAST_VARIANCE)

    landmarks = np.unique(np.linspace(0, len(columns) - 1, _MOST_LANDMARKS).round().astype(int))
    counts = or_ones(sample_weight, len(y))
    ridge, counts = max(1 / (head.C * counts.mean()), noise.floor), counts / counts.mean()
    root, novelty = _held_out_novelty(gram, columns[landmarks], ridge, groups)
    usual = max(float(novelty.mean()), _ROUNDING)

    def shape(share: float) -> np.ndarray:
        return 1 - share + share * novelty / usual

    shares = [each for each in _SHARES_OF_NOVELTY if each <= _MOST_SHARE_UNDER_NOISE or not noise.floor]
    share = min(
        shares,
        key=lambda each: (counts * np.log(shape(each) * np.mean(counts * squares / shape(each)))).sum(),
    )
    # As in conformal prediction: the error that a new row's stays under with the chance COVERAGE.
    order = np.argsort(scaled := squares / shape(share))
    below = np.cumsum(counts[order])
    rank = np.searchsorted(below, min(COVERAGE * (len(y) + 1), len(y) - 0.5))
    size = float(scaled[order[rank]]) / DEVIATIONS_TO_COVER**2
    # The errors were held out of the head, but not of the choice of kernel: Akaike's final prediction error.
    independent = len(np.unique(groups))
    chosen = min(_TUNED_NUMBERS + fitted, 0.75 * independent)
    size *= (independent + chosen) / (independent - chosen)
    # A new row gets the variance of its own shots in place of that of the training rows'.
    size = max(size - noise.variance(), _LEAST_OWN_SHARE * size)
    growth = size * share / usual
    return replace(
        head, weights=weights, variance=size * (1 - share), landmarks=landmarks, root=root, growth=growth
    )


def _novelty(kernel_rows: np.ndarray, root: np.ndarray) -> np.ndarray:
    """The kernel's diagonal is 1, and the constant adds another."""
    return (2 - (((kernel_rows + 1) @ root.T) ** 2).sum(axis=1)).clip(0)


def _held_out_novelty(
    gram: np.ndarray, rows: np.ndarray, ridge: float, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The root for those landmarks, and every row's novelty beside the landmarks of the other groups."""
    while (factor := factorised(among(gram, rows) + 1, ridge)) is None:
        ridge *= 10
    root = inverse_root(factor)
    projections = (gram[:, rows] + 1) @ root.T
    novelty = 2 - (projections**2).sum(axis=1)
    for group in np.unique(groups[rows]):
        basis, _ = np.linalg.qr(root[:, groups[rows] == group])
        novelty[groups == group] += ((projections[groups == group] @ basis) ** 2).sum(axis=1)
    return root, novelty.clip(0)
