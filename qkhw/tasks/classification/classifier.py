"""The final model: a class-balanced SVM with calibrated probabilities."""

from dataclasses import dataclass

import numpy as np

from qkhw.errors import InputError
from qkhw.tasks.classification.platt import class_scores, log_softmax
from qkhw.tasks.classification.svm import cross_validated_decisions, fit_heads
from qkhw.tasks.classification.validation import C_GRID, HeldOut, calibrated
from qkhw.tasks.interface import Head
from qkhw.tasks.ridge import best_over_C
from qkhw.tasks.rows import stratified_parts


@dataclass(frozen=True, eq=False)
class Classifier(Head):
    """Two classes share one head, positive for class 1; more have a head each."""

    slope: float  # of Platt's sigmoid

    def outputs(self, kernel_rows: np.ndarray) -> np.ndarray:
        """Probabilities for equally common classes. The most probable class is the prediction."""
        return np.exp(log_softmax(self.slope * class_scores(self.decisions(kernel_rows)))).T


def fit_classifier(
    gram: np.ndarray,
    y: np.ndarray,
    *,
    C: float | None = None,
    seed: int = 0,
    groups: np.ndarray | None = None,
) -> Classifier:
    """Fit to an N × N kernel matrix and class codes. C, unless given, is tuned by cross-validation on it."""
    y = np.asarray(y)
    if len(np.unique(y)) < 2:
        raise InputError("A classifier needs training rows of at least two classes.")
    classes = int(y.max()) + 1
    fold_of = stratified_parts(y, 10 if 50 < len(y) <= 400 else 4, seed, groups)

    def cross_validate(value: float) -> HeldOut:
        return calibrated(cross_validated_decisions(gram, y, classes, value, fold_of), y, value)

    best = best_over_C(cross_validate, C_GRID if C is None else (C,))
    weights, intercepts = fit_heads(gram, y, classes, best.C)
    return Classifier(weights, intercepts, float(best.C), best.slope)
