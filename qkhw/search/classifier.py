"""The final model: a class-balanced SVM with calibrated probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qkhw.errors import InputError
from qkhw.search.heldout import C_GRID, HeldOut, best_over_C, calibrated
from qkhw.search.platt import class_scores, log_softmax
from qkhw.search.svm import cross_validated_decisions, fit_heads, stratified_parts
from qkhw.stored import number, numbers, require


@dataclass(frozen=True, eq=False)
class Classifier:
    """Linear in a row's kernel values against the N training rows.

    `weights` is N × heads. Two classes share one head, positive for class 1; more have a head each.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    C: float
    slope: float

    def decisions(self, kernel_rows: np.ndarray) -> np.ndarray:
        return kernel_rows @ self.weights + self.intercepts

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Rows × classes, for equally common classes. The most probable class is the prediction."""
        return np.exp(log_softmax(self.slope * class_scores(decisions))).T

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": self.weights.tolist(),
            "intercepts": self.intercepts.tolist(),
            "C": self.C,
            "slope": self.slope,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        weights, intercepts = numbers(stored["weights"], 2), numbers(stored["intercepts"], 1)
        require(weights.shape[1] == len(intercepts), "its weights and intercepts do not fit together")
        require(number(stored["slope"]) > 0 and number(stored["C"]) > 0, "its slope or C is not positive")
        return cls(weights, intercepts, float(stored["C"]), float(stored["slope"]))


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
