"""Support vector machines with squared losses, which predict each row from all the others as they are fitted.

The least-squares machine pulls every row to its target, which suits classes that overlap. The squared hinge
lets go of the rows beyond the margin, which suits classes that a sharp border parts. It is the least-squares
machine of the rows that are left.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qkhw.tasks.classification.platt import balanced_weights, class_pairs, class_scores, head_targets
from qkhw.tasks.classification.validation import C_GRID, HeldOut, calibrated
from qkhw.tasks.ridge import (
    among,
    blocks_of,
    evidence_share,
    factorised,
    held_out_residuals,
    in_row_order,
    inverse_root,
    solved,
)
from qkhw.tasks.rows import taken

KINDS = (0, 1)  # least squares, and the hinge
MARGIN_C_GRID = (0.1, *C_GRID, 3000.0, 10000.0)
# One class against the rest hides a class that lies between two others, but pairs grow with the square.
_MOST_CLASSES_IN_PAIRS = 8
_NEWTON_STEPS = 12
# In log likelihood. The hinge chose its rows with their labels in view, which flatters it a little.
_PRICE_OF_HINGE = 2.0
_LEAST_C_FOR_HINGE = 10.0  # below it few rows get beyond the margin, and the two kinds agree
_PATIENCE = 2


class Machine(NamedTuple):
    """Its decisions are (kernel rows + 1) @ weights, where the constant stands in for an intercept."""

    weights: np.ndarray  # (rows, heads)
    decisions: np.ndarray  # of the same shape, each made without its row's group
    judged: HeldOut
    kind: int


def is_by_pairs(classes: int) -> bool:
    return 2 < classes <= _MOST_CLASSES_IN_PAIRS


def machines(
    gram: np.ndarray,
    y: np.ndarray,
    classes: int,
    groups: np.ndarray,
    grid: Iterable[float],
    block_rows: int,
    is_patient: bool = False,
    kinds: Sequence[int] = KINDS,
    sample_weight: np.ndarray | None = None,
) -> Iterator[Machine]:
    """Both kinds for each C, up the grid until that stops helping, unless it `is_patient`.

    With more than `block_rows` rows, each block has machines of its own, which serve only to be judged.
    """
    blocks, evidence = blocks_of(y, block_rows), evidence_share(groups)
    solvers = [
        _Solver(among(gram, rows), y[rows], classes, groups[rows], taken(sample_weight, rows))
        for rows in blocks
    ]
    lowest, misses = np.full(2, np.inf), np.zeros(2)
    for C in grid:
        for is_hinge in kinds:
            if (is_hinge and C < _LEAST_C_FOR_HINGE) or (misses[is_hinge] >= _PATIENCE and not is_patient):
                continue
            parts = zip(*(solver.fit(C, is_hinge) for solver in solvers), strict=True)
            weights, decisions = (in_row_order(blocks, list(each)) for each in parts)
            judged = calibrated(class_scores(decisions, is_by_pairs(classes)), y, C, evidence, sample_weight)
            judged = judged._replace(losses=judged.losses + is_hinge * _PRICE_OF_HINGE / len(y))
            misses[is_hinge] = 0 if judged.nll < lowest[is_hinge] else misses[is_hinge] + 1
            lowest[is_hinge] = min(lowest[is_hinge], judged.nll)
            yield Machine(weights, decisions, judged, is_hinge)


class _Solver:
    """The machines of one matrix, which it takes over. Each hinge starts from the rows that the last kept."""

    def __init__(
        self,
        gram: np.ndarray,
        y: np.ndarray,
        classes: int,
        groups: np.ndarray,
        sample_weight: np.ndarray | None,
    ) -> None:
        self._system, self._groups = np.add(gram, 1, out=gram), groups
        self._row_weights, self._targets = balanced_weights(y, sample_weight), head_targets(y, classes)
        if is_by_pairs(classes):  # 0 for a row of neither class
            self._targets = np.column_stack([1.0 * (y == b) - (y == a) for a, b in class_pairs(classes)])
        self._own_rows = [np.flatnonzero(targets) for targets in self._targets.T]
        self._within_margin = list(self._own_rows)
        self._has_groups = np.bincount(groups).max() > 1

    def fit(self, C: float, is_hinge: int) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the held-out decisions."""
        weights, decisions = np.zeros((2, *self._targets.shape))
        penalties = 1 / (C * self._row_weights)
        for head, targets in enumerate(self._targets.T):
            rows = (self._within_margin if is_hinge else self._own_rows)[head]
            for steps_left in reversed(range(_NEWTON_STEPS if is_hinge else 1)):
                if (
                    not len(rows)
                    or (factor := factorised(among(self._system, rows), penalties[rows])) is None
                ):
                    break
                weights[:, head] = 0
                weights[rows, head] = solved(factor, targets[rows])
                fitted = self._system @ weights[:, head]
                within = np.flatnonzero(targets * (targets - fitted) > 0) if steps_left else rows
                if np.array_equal(within, rows):
                    decisions[:, head] = fitted - self._own_share(
                        inverse_root(factor), rows, weights[rows, head], penalties
                    )
                    break
                rows = within
            if is_hinge:
                self._within_margin[head] = rows
        return weights, decisions

    def _own_share(
        self, root: np.ndarray, rows: np.ndarray, weights: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        """What each row's decision owes to its own group, for a machine that was fitted to `rows`."""
        residuals = held_out_residuals(root, weights[:, None], self._groups[rows])[:, 0]
        share = np.zeros(len(self._system))
        share[rows] = residuals - penalties[rows] * weights
        if self._has_groups:  # a row that was not fitted can still have had its group's others fitted
            others = np.setdiff1d(np.flatnonzero(np.isin(self._groups, self._groups[rows])), rows)
            influence = self._system[np.ix_(others, rows)] @ root.T @ root
            share[others] = (influence * (self._groups[others, None] == self._groups[rows])) @ residuals
        return share
