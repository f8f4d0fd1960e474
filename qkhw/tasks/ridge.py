"""Kernel ridge regression, which predicts every row from all the others with one factorisation."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

import numpy as np
from scipy.linalg import lapack

from qkhw.tasks.rows import stratified_parts

# Larger problems are scored in blocks, so that the time grows with the rows and not with their cube.
BLOCK_ROWS = 300
# A parameter that is the best of hundreds tried is charged this much more than plain BIC would.
EXTENDED_BIC = 1.5


class _Scored(Protocol):
    @property
    def nll(self) -> float: ...


Scored = TypeVar("Scored", bound=_Scored)


def held_out_predictions(
    gram: np.ndarray, targets: np.ndarray, penalties: np.ndarray | float, groups: np.ndarray
) -> np.ndarray:
    """Each row's targets, (rows, heads), as predicted from all the other groups."""
    system = gram + 1.0  # The constant stands in for an intercept.
    system.flat[:: len(gram) + 1] += penalties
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


def in_blocks(
    gram: np.ndarray, y: np.ndarray, predict: Callable[..., np.ndarray], most_rows: int = BLOCK_ROWS
) -> np.ndarray:
    """What `predict(matrix, rows)` gives for each block, in the rows' own order."""
    if len(y) <= most_rows:
        return predict(gram, slice(None))
    block_of = stratified_parts(y, -(-len(y) // most_rows), seed=0)
    blocks = [np.flatnonzero(block_of == block) for block in np.unique(block_of)]
    found = np.concatenate([predict(gram[np.ix_(rows, rows)], rows) for rows in blocks])
    return found[np.argsort(np.concatenate(blocks))]


def evidence_share(groups: np.ndarray) -> float:
    """The rows of a group may all say the same, so together they are the evidence of one."""
    return len(groups) / (np.bincount(groups) ** 2).sum()


def best_over_C(score: Callable[[float], Scored], grid: Iterable[float]) -> Scored:
    """Go up the grid until two values in a row fail to help: the large ones are the slow ones."""
    values = iter(grid)
    best, misses = score(next(values)), 0
    for C in values:
        tried = score(C)
        best, misses = (tried, 0) if tried.nll < best.nll else (best, misses + 1)
        if misses == 2:
            break
    return best
