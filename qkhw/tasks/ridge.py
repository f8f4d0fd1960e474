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


def factorised(system: np.ndarray, penalties: np.ndarray | float) -> np.ndarray | None:
    """The lower Cholesky factor with `penalties` on the diagonal, in place. None if it is indefinite."""
    system.flat[:: len(system) + 1] += penalties
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
    return None if failed else factor


def solved(factor: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return lapack.dpotrs(factor, targets, lower=True)[0]


def inverse_root(factor: np.ndarray) -> np.ndarray:
    """R with Rᵀ·R the inverse of the system, in place."""
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def held_out_residuals(root: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How far each row's targets are from what all the other groups predict, as (rows, heads)."""
    residuals = weights / np.einsum("ij,ij->j", root, root)[:, None]
    # A group's residuals take its whole block of the inverse, where a lone row's take one diagonal entry.
    sizes = np.bincount(groups)[groups]
    for size in set(sizes[sizes > 1].tolist()):
        rows = np.flatnonzero(sizes == size)
        rows = rows[np.argsort(groups[rows], kind="stable")].reshape(-1, size)
        columns = root.T[rows]
        residuals[rows] = np.linalg.solve(columns @ columns.transpose(0, 2, 1), weights[rows])
    return residuals


def held_out_predictions(
    gram: np.ndarray, targets: np.ndarray, penalties: np.ndarray | float, groups: np.ndarray
) -> np.ndarray:
    """Each row's targets, (rows, heads), as predicted from all the other groups."""
    factor = factorised(gram + 1.0, penalties)  # The constant stands in for an intercept.
    if factor is None:  # An indefinite kernel, such as the sigmoid baseline, or a ridge lost in rounding.
        return np.zeros_like(targets)
    root = inverse_root(factor)
    return targets - held_out_residuals(root, root.T @ (root @ targets), groups)


def blocks_of(y: np.ndarray, most_rows: int = BLOCK_ROWS) -> list[np.ndarray]:
    """The rows of each block, with an even spread of the labels."""
    if len(y) <= most_rows:
        return [np.arange(len(y))]
    block_of = stratified_parts(y, -(-len(y) // most_rows), seed=0)
    return [np.flatnonzero(block_of == block) for block in np.unique(block_of)]


def among(gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of the matrix of those rows, which must be in rising order."""
    return gram.copy() if len(rows) == len(gram) else gram.take(rows, axis=0).take(rows, axis=1)


def in_row_order(blocks: list[np.ndarray], found: list[np.ndarray]) -> np.ndarray:
    return found[0] if len(found) == 1 else np.concatenate(found)[np.argsort(np.concatenate(blocks))]


def in_blocks(
    gram: np.ndarray, y: np.ndarray, predict: Callable[..., np.ndarray], most_rows: int = BLOCK_ROWS
) -> np.ndarray:
    """What `predict(matrix, rows)` gives for each block, in the rows' own order."""
    blocks = blocks_of(y, most_rows)
    return in_row_order(blocks, [predict(among(gram, rows), rows) for rows in blocks])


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
