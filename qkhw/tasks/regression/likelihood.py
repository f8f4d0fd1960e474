"""How likely the labels are under a kernel. They are standardised first, so no unit changes that."""

from collections.abc import Callable, Sequence
from functools import cache
from math import inf, log, tau
from typing import NamedTuple

import numpy as np

from qkhw.tasks.ridge import (
    BLOCK_ROWS,
    among,
    blocks_of,
    evidence_share,
    factorised,
    held_out_predictions,
    in_blocks,
    solved,
)
from qkhw.tasks.rows import or_ones

# Smooth labels want a far smaller ridge than classes do.
C_GRID = tuple(float(f"{digit}e{power}") for power in range(-2, 10) for digit in (1, 3))
_COARSE_STEP = 3
_LEAST_VARIANCE = 1e-30


class HeldOut(NamedTuple):
    losses: np.ndarray  # each row's negative log likelihood
    predicted: np.ndarray

    @property
    def nll(self) -> float:
        return float(self.losses.sum())


def best_C(nll: Callable[[float], float], grid: Sequence[float]) -> tuple[float, float]:
    """The lowest value and its C. All the range is tried: a wide kernel can get worse before it fits."""
    tried = cache(nll)
    at = grid.index(min(grid[::_COARSE_STEP], key=tried))
    C = min(grid[max(at - _COARSE_STEP + 1, 0) : at + _COARSE_STEP], key=tried)
    return tried(C), C


def ridges_of(C: float, sample_weight: np.ndarray | None, rows: int) -> np.ndarray:
    return 1 / (C * or_ones(sample_weight, rows))


def marginal_nll(
    gram: np.ndarray, y: np.ndarray, block_rows: int, C: float, sample_weight: np.ndarray | None = None
) -> float:
    """Of a Gaussian process with the covariance s² (K + 1 + I / (C × weights)), at the likeliest s."""
    targets = (y - np.average(y, weights=sample_weight)) / (y.std() or 1.0)
    squares, log_determinant, ridges = 0.0, 0.0, ridges_of(C, sample_weight, len(y))
    for rows in blocks_of(y, block_rows):
        if (factor := factorised(among(gram, rows) + 1, ridges[rows])) is None:
            return inf
        squares += targets[rows] @ solved(factor, targets[rows])
        log_determinant += 2 * np.log(factor.diagonal()).sum()
    return float(len(y) * (log(tau * max(squares / len(y), _LEAST_VARIANCE)) + 1) + log_determinant) / 2


def leave_one_out(
    gram: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    C: float,
    block_rows: int = BLOCK_ROWS,
    sample_weight: np.ndarray | None = None,
) -> HeldOut:
    """Each group as predicted from all the others, with the errors taken as normal."""
    mean, weights = np.average(y, weights=sample_weight), or_ones(sample_weight, len(y))
    centred, ridges = (y - mean)[:, None], ridges_of(C, sample_weight, len(y))
    predicted = in_blocks(
        gram,
        y,
        lambda block, rows: held_out_predictions(block, centred[rows], ridges[rows], groups[rows]),
        block_rows,
    )
    squares = (predicted - centred)[:, 0] ** 2 / (y.var() or 1.0) * (weights / weights.mean())
    variance = max(squares.mean(), _LEAST_VARIANCE)
    losses = (log(tau * variance) + squares / variance) / 2 * evidence_share(groups)
    return HeldOut(losses, predicted[:, 0] + mean)
