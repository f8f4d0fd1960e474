"""Two ways to predict rows from a model that was not fitted to them, and how likely their labels then are."""

from typing import NamedTuple

import numpy as np

from qkhw.tasks.classification.platt import (
    balanced_weights,
    class_scores,
    fit_platt,
    head_targets,
    row_losses,
)
from qkhw.tasks.classification.svm import cross_validated_decisions, fit_heads
from qkhw.tasks.ridge import evidence_share, held_out_predictions, in_blocks
from qkhw.tasks.rows import stratified_parts, taken

C_GRID = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_PLATT_FOLDS = 4


class HeldOut(NamedTuple):
    """`losses` and `scores` are of the rows that were judged, which are the last ones."""

    losses: np.ndarray
    C: float
    scores: np.ndarray  # (classes, rows)
    slope: float

    @property
    def predicted(self) -> np.ndarray:
        return self.scores.argmax(axis=0)

    @property
    def nll(self) -> float:
        return float(self.losses.sum())


def calibrated(
    scores: np.ndarray,
    y: np.ndarray,
    C: float,
    evidence: float = 1.0,
    sample_weight: np.ndarray | None = None,
) -> HeldOut:
    """Judge class scores that were each made without their own row. A row is worth that much evidence."""
    slope, _ = fit_platt(scores, y, sample_weight)
    return HeldOut(row_losses(slope * scores, y, sample_weight) * evidence, C, scores, slope)


def leave_one_out(gram: np.ndarray, y: np.ndarray, classes: int, groups: np.ndarray, C: float) -> HeldOut:
    """Predict every group from all the others with a least-squares SVM, for which one factorisation does."""
    decisions = in_blocks(
        gram, y, lambda block, rows: leave_one_out_decisions(block, y[rows], classes, C, groups[rows])
    )
    return calibrated(class_scores(decisions), y, C, evidence_share(groups))


def leave_one_out_decisions(
    gram: np.ndarray, y: np.ndarray, classes: int, C: float, groups: np.ndarray
) -> np.ndarray:
    return held_out_predictions(gram, head_targets(y, classes), 1 / (C * balanced_weights(y)), groups)


def holdout(
    gram: np.ndarray,
    y: np.ndarray,
    classes: int,
    C: float,
    *,
    train: int,
    seed: int,
    sample_weight: np.ndarray | None = None,
) -> HeldOut:
    """As published: fit an SVM, and Platt's sigmoid by cross-validation, to the first `train` rows."""
    known, labels = np.ascontiguousarray(gram[:train, :train]), y[:train]
    own, judged = taken(sample_weight, slice(train)), taken(sample_weight, slice(train, None))
    folded = cross_validated_decisions(
        known, labels, classes, C, stratified_parts(labels, _PLATT_FOLDS, seed), own
    )
    slope, offsets = fit_platt(class_scores(folded), labels, own, offsets=True)
    weights, intercepts = fit_heads(known, labels, classes, C, own)
    scores = class_scores(gram[train:, :train] @ weights + intercepts)
    return HeldOut(row_losses(slope * scores + offsets, y[train:], judged), C, scores, slope)
