"""The final model: a class-balanced SVM with calibrated probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import StrictBool
from scipy.special import softmax

from qkhw.stored import Positive
from qkhw.tasks.classification.margins import Machine, is_by_pairs
from qkhw.tasks.classification.platt import class_scores, fit_platt, log_softmax
from qkhw.tasks.classification.svm import cross_validated_decisions, fit_heads
from qkhw.tasks.classification.validation import C_GRID, HeldOut, calibrated
from qkhw.tasks.interface import Head
from qkhw.tasks.ridge import best_over_C
from qkhw.tasks.rows import stratified_parts

# In log likelihood: a machine that is this much worse than another gets 1/e of its weight.
_TEMPERATURE = 3.0


@dataclass(frozen=True, eq=False)
class Classifier(Head):
    """Two classes share one head, positive for class 1. More have a head each, or one for each pair."""

    slope: Positive  # of Platt's sigmoid
    by_pairs: StrictBool = False

    def outputs(self, kernel_rows: np.ndarray) -> np.ndarray:
        """Probabilities for equally common classes. The most probable class is the prediction."""
        return np.exp(log_softmax(self.slope * class_scores(self.decisions(kernel_rows), self.by_pairs))).T


def averaged(
    machines: Sequence[Machine], y: np.ndarray, classes: int, sample_weight: np.ndarray | None = None
) -> Classifier:
    """One head from many: steadier than the best of them, for no more shots. C is the best's."""
    losses = np.array([each.judged.nll for each in machines])
    shares = softmax(-losses / _TEMPERATURE) * [each.judged.slope for each in machines]
    weights, decisions = (
        np.average([getattr(each, name) for each in machines], axis=0, weights=shares)
        for name in ("weights", "decisions")
    )
    slope, _ = fit_platt(class_scores(decisions, is_by_pairs(classes)), y, sample_weight)
    C = machines[int(losses.argmin())].judged.C
    return Classifier(weights, weights.sum(axis=0), float(C), slope, is_by_pairs(classes))


def fit_classifier(
    gram: np.ndarray,
    y: np.ndarray,
    *,
    C: float | None = None,
    seed: int = 0,
    groups: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
) -> Classifier:
    """The papers' SVM, with the plain hinge. C, unless given, is tuned by cross-validation on the matrix."""
    y = np.asarray(y)
    classes = int(y.max()) + 1
    fold_of = stratified_parts(y, 10 if 50 < len(y) <= 400 else 4, seed, groups)

    def cross_validate(value: float) -> HeldOut:
        decisions = cross_validated_decisions(gram, y, classes, value, fold_of, sample_weight)
        return calibrated(class_scores(decisions), y, value, sample_weight=sample_weight)

    best = best_over_C(cross_validate, C_GRID if C is None else (C,))
    weights, intercepts = fit_heads(gram, y, classes, best.C, sample_weight)
    return Classifier(weights, intercepts, float(best.C), best.slope)
