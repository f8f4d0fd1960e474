"""Two ways to predict rows from a model that was not fitted to them, and how likely their labels then are."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from qkhw.search.platt import (
    balanced_weights,
    class_scores,
    fit_platt,
    head_targets,
    negative_log_likelihood,
)
from qkhw.search.svm import cross_validated_decisions, fit_heads, stratified_parts

C_GRID = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
# Larger problems are scored in blocks, so that the time grows with the rows and not with their cube.
_BLOCK_ROWS = 300
_FEWEST_DISTINCT_ROWS = 20
_PLATT_FOLDS = 4


class HeldOut(NamedTuple):
    """`predicted` holds the classes given to the rows that `nll` sums over, which are the last ones."""

    nll: float
    C: float
    predicted: np.ndarray
    slope: float


def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep and, for each row, the position of its stand-in among them.

    A row predicted from its own copy rewards kernels that memorise. Where most rows are copies, though,
    new rows will be too, and all are kept.
    """
    _, kept, stand_in = np.unique(X + 0.0, axis=0, return_index=True, return_inverse=True)
    if len(kept) == len(X) or len(kept) < max(_FEWEST_DISTINCT_ROWS, len(X) / 3):
        return np.arange(len(X)), np.arange(len(X))
    return kept, stand_in


def group_codes(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """The groups numbered from 0; without any, each row is its own."""
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def calibrated(decisions: np.ndarray, y: np.ndarray, C: float) -> HeldOut:
    """Judge decision values that were each made without their own row."""
    scores = class_scores(decisions)
    slope, _ = fit_platt(scores, y)
    return HeldOut(negative_log_likelihood(slope * scores, y), C, scores.argmax(axis=0), slope)


def leave_one_out(gram: np.ndarray, y: np.ndarray, classes: int, groups: np.ndarray, C: float) -> HeldOut:
    """Predict every group from all the others with a least-squares SVM, for which one factorisation does."""
    if len(y) <= _BLOCK_ROWS:
        decisions = leave_one_out_decisions(gram, y, classes, C, groups)
    else:
        block_of = stratified_parts(y, -(-len(y) // _BLOCK_ROWS), seed=0)
        decisions = head_targets(y, classes)
        for block in np.unique(block_of):
            rows = np.flatnonzero(block_of == block)
            decisions[rows] = leave_one_out_decisions(
                gram[np.ix_(rows, rows)], y[rows], classes, C, groups[rows]
            )
    held_out = calibrated(decisions, y, C)
    # The rows of a group may all say the same, so together they are the evidence of one.
    return held_out._replace(nll=held_out.nll * len(y) / (np.bincount(groups) ** 2).sum())


def leave_one_out_decisions(
    gram: np.ndarray, y: np.ndarray, classes: int, C: float, groups: np.ndarray
) -> np.ndarray:
    targets = head_targets(y, classes)
    system = gram + 1.0  # The constant stands in for an intercept.
    system.flat[:: len(y) + 1] += 1 / (C * balanced_weights(y))
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
    if failed:  # Only an indefinite kernel, such as the sigmoid baseline, gets here.
        return np.zeros_like(targets)
    root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    weights = root.T @ (root @ targets)
    residuals = weights / np.einsum("ij,ij->j", root, root)[:, None]
    # A group's residuals take its whole block of the inverse, where a lone row's take one diagonal entry.
    sizes = np.bincount(groups)[groups]
    for size in set(sizes[sizes > 1].tolist()):
        rows = np.flatnonzero(sizes == size)
        rows = rows[np.argsort(groups[rows], kind="stable")].reshape(-1, size)
        columns = root.T[rows]
        residuals[rows] = np.linalg.solve(columns @ columns.transpose(0, 2, 1), weights[rows])
    return targets - residuals


def holdout(gram: np.ndarray, y: np.ndarray, classes: int, C: float, *, train: int, seed: int) -> HeldOut:
    """As published: fit an SVM, and Platt's sigmoid by cross-validation, to the first `train` rows."""
    known, labels = np.ascontiguousarray(gram[:train, :train]), y[:train]
    folded = cross_validated_decisions(
        known, labels, classes, C, stratified_parts(labels, _PLATT_FOLDS, seed)
    )
    slope, offsets = fit_platt(class_scores(folded), labels, offsets=True)
    weights, intercepts = fit_heads(known, labels, classes, C)
    scores = class_scores(gram[train:, :train] @ weights + intercepts)
    nll = negative_log_likelihood(slope * scores + offsets, y[train:])
    return HeldOut(nll, C, scores.argmax(axis=0), slope)


def best_over_C(judge: Callable[[float], HeldOut], grid: Iterable[float]) -> HeldOut:
    """Go up the grid until two values in a row fail to help: the large ones are the slow ones."""
    values = iter(grid)
    best, misses = judge(next(values)), 0
    for C in values:
        tried = judge(C)
        best, misses = (tried, 0) if tried.nll < best.nll else (best, misses + 1)
        if misses == 2:
            break
    return best
