"""From scikit-learn's `sample_weight` to the rows that are fitted, and their weights."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from qkhw.errors import InputError

_COARSE_DECIMALS = 3


class Weighted(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray  # positive factors on those that the task gives the rows
    positions: np.ndarray  # among the rows that were given

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, sample_weight: ArrayLike | None, keeps_order: bool) -> Self:
        """Without the rows of weight 0.

        scikit-learn wants a whole weight to do exactly what repeating the row does, in whatever order the
        rows come. So repeats become weights, and rows whose weights differ are sorted.
        """
        weights = (
            np.ones(len(y))
            if sample_weight is None
            else checked_weights(sample_weight, "sample_weight", len(y))
        )
        rows = cls(X, y, weights, np.arange(len(y))).take(weights > 0)
        if keeps_order:
            return rows
        rows = rows._with_repeats_as_weights()
        return rows.take(np.lexsort([rows.weights, rows.y, *rows.X.T])) if np.ptp(rows.weights) else rows

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.X[rows], self.y[rows], self.weights[rows], self.positions[rows])

    def weights_at(self, positions: np.ndarray) -> np.ndarray:
        order = np.argsort(self.positions)
        return self.weights[order[np.searchsorted(self.positions, positions, sorter=order)]]

    def _with_repeats_as_weights(self) -> Self:
        """Only if every repeat directly follows its original, and cannot be chance."""
        is_new = (self.X[1:] != self.X[:-1]).any(axis=1) | (self.y[1:] != self.y[:-1])
        firsts = np.flatnonzero([True, *is_new])
        if len(firsts) == len(self.y):
            return self
        rows = self.take(firsts)
        if not any(map(_tells_rows_apart, rows.X.T)):
            return self
        return rows._replace(weights=np.add.reduceat(self.weights, firsts))


def _tells_rows_apart(column: np.ndarray) -> bool:
    """Whether its values all differ, and are too fine to coincide."""
    return len(np.unique(column)) == len(column) and bool((column != column.round(_COARSE_DECIMALS)).any())


def checked_weights(given: ArrayLike, name: str, count: int) -> np.ndarray:
    try:
        weights = np.asarray(given).astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers") from None
    if weights.shape not in ((), (count,)):
        raise InputError(f"{name} must have the shape ({count},), not {weights.shape}")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError(f"{name} must hold finite numbers that are not negative")
    if not weights.any():
        raise InputError(f"{name} is zero throughout; give some rows a weight")
    return np.broadcast_to(weights, count)
