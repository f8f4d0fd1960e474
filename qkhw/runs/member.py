"""One kernel's SVM within a model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from qkhw.kernels import Gram
from qkhw.kernels.allocation import thinned
from qkhw.kernels.repair import denoised
from qkhw.runs.effort import Effort
from qkhw.search import Candidate, Classifier, Problem, fit_classifier
from qkhw.stored import number, numbers, require


class Training(NamedTuple):
    """The rows that a model is fitted to, unscaled, and the settings of the fit."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    C: float | None
    seed: int

    @staticmethod
    def of(problem: Problem) -> "Training":
        rows = slice(None if problem.options.refit else problem.train)
        return Training(
            problem.X[rows], problem.y[rows], problem.group_codes[rows], problem.options.C, problem.seed
        )

    def classifier(self, gram: np.ndarray, C: float | None = None) -> Classifier:
        return fit_classifier(gram, self.y, C=C or self.C, seed=self.seed, groups=self.groups)

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {name: getattr(self, name).tolist() for name in ("X", "y", "groups")}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Training":
        X, C, seed = numbers(stored["X"], 2), stored["C"], stored["seed"]
        y, groups = (numbers(stored[name], 1).astype(int) for name in ("y", "groups"))
        require(len(X) == len(y) == len(groups), "its training rows and their labels differ in number")
        require((C is None or number(C) > 0) and type(seed) is int and seed >= 0, "its C or seed is damaged")
        return Training(X, y, groups, C, seed)


class Member(NamedTuple):
    """`columns` are the training rows that a new row is measured against, unscaled."""

    candidate: Candidate
    classifier: Classifier
    columns: np.ndarray
    weight: float
    shots: float  # the mean for one of those entries
    noise: float = 0.0  # the standard error of such an entry that the classifier is made for

    def probabilities(self, kernel_rows: np.ndarray) -> np.ndarray:
        return self.classifier.probabilities(self.classifier.decisions(kernel_rows))

    def to_json(self) -> dict[str, Any]:
        parts = {"candidate": self.candidate.to_json(), "classifier": self.classifier.to_json()}
        return self._asdict() | parts | {"columns": self.columns.tolist()}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Member":
        candidate, classifier = (
            Candidate.from_json(stored["candidate"]),
            Classifier.from_json(stored["classifier"]),
        )
        columns, figures = numbers(stored["columns"], 2), [number(stored[name]) for name in _FIGURES]
        require(
            columns.shape == (len(classifier.weights), candidate.feature_map.features),
            "its weights, training rows and circuit do not fit together",
        )
        require(min(figures) >= 0 and figures[1] > 0, "a member's weight, shots or noise is out of range")
        return Member(candidate, classifier, columns, *figures)


_FIGURES = ("weight", "shots", "noise")


def fit_member(training: Training, candidate: Candidate, gram: Gram, weight: float, effort: Effort) -> Member:
    """The training rows come first in `gram`."""
    rows = len(training.y)
    errors = gram.errors[:rows, :rows]
    repair = denoised(gram.values[:rows, :rows], errors)
    classifier = training.classifier(repair.matrix)
    weights, shots = repair.projected(classifier.weights), effort.new_row_shots
    variance_of_a_shot = np.mean(errors**2) * gram.shots if errors.any() else 0.0
    if not variance_of_a_shot:
        columns = np.flatnonzero(weights.any(axis=1)) if weights.any() else np.arange(1)
        weights = weights[columns]
    elif effort.uniform:
        columns = np.arange(rows)
    else:
        columns, weights = thinned(repair.matrix, weights, variance_of_a_shot / shots)
        shots *= rows / len(columns)
    noise = float(np.sqrt(variance_of_a_shot / shots))
    return Member(candidate, replace(classifier, weights=weights), training.X[columns], weight, shots, noise)
