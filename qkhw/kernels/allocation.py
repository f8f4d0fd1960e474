"""Spending the shots for new rows where they change the prediction."""

import math

import numpy as np

_COLUMN_SHARES = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15)
# Of the new rows, those that get a second look. It is fixed, so that a plan knows their cost.
_UNSURE_SHARE = 0.25


def thinned(
    gram: np.ndarray, weights: np.ndarray, variance: float, keep_all: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Fewer columns and their weights, for the least error in the decisions at an equal total of shots.

    `variance` is an entry's if all columns were measured; it falls in proportion as columns are dropped.
    """
    decisions, by_size = gram @ weights, np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")
    options = []
    for share in _COLUMN_SHARES[:1] if keep_all else _COLUMN_SHARES:
        columns = np.sort(by_size[: math.ceil(share * len(gram))])
        kept, noise = gram[:, columns], variance * len(columns)
        refitted = np.linalg.solve(kept.T @ kept + noise * np.eye(len(columns)), kept.T @ decisions)
        error = ((kept @ refitted - decisions) ** 2).sum() + noise * (refitted**2).sum()
        options.append((error, columns, refitted))
    return min(options, key=lambda option: option[0])[1:]


def two_looks(mean_shots: float) -> tuple[int, int]:
    """Shots for every row, and in all for the unsure ones, that come to this mean."""
    first = max(round(mean_shots / 2), 1)
    return first, first + round(first / _UNSURE_SHARE)


def unsure_rows(doubt: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-doubt, kind="stable")[: math.ceil(_UNSURE_SHARE * len(doubt))])
