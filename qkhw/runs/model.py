"""A trained model: what it needs to label new rows, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qkhw.data import Preprocessor
from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import Gram, Meter, Wanted
from qkhw.kernels.allocation import thinned, two_looks, unsure_rows
from qkhw.kernels.repair import denoised
from qkhw.runs.effort import Effort
from qkhw.runs.measure_options import MeasureOptions, validated
from qkhw.search import Candidate, Classifier, Problem, fit_classifier

MODEL_FORMAT = 1
_ENTRIES_AT_ONCE = 1_000_000


class Member(NamedTuple):
    """One kernel's SVM. `columns` are the training rows that a new row is measured against, unscaled."""

    candidate: Candidate
    classifier: Classifier
    columns: np.ndarray
    weight: float
    shots: float  # the mean for one of those entries

    def to_json(self) -> dict[str, Any]:
        parts = {"candidate": self.candidate.to_json(), "classifier": self.classifier.to_json()}
        return self._asdict() | parts | {"columns": self.columns.tolist()}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Member":
        candidate, classifier = (
            Candidate.from_json(stored["candidate"]),
            Classifier.from_json(stored["classifier"]),
        )
        columns = np.array(stored["columns"], float).reshape(
            len(classifier.weights), candidate.feature_map.features
        )
        return Member(candidate, classifier, columns, float(stored["weight"]), float(stored["shots"]))


def fit_member(problem: Problem, candidate: Candidate, gram: Gram, weight: float, effort: Effort) -> Member:
    rows = len(problem.y) if problem.options.refit else problem.train
    errors = gram.errors[:rows, :rows]
    repair = denoised(gram.values[:rows, :rows], errors)
    classifier = fit_classifier(repair.matrix, problem.y[:rows], C=problem.options.C, seed=problem.seed)
    weights, shots = repair.projected(classifier.weights), effort.new_row_shots
    if not errors.any():
        columns = np.flatnonzero(weights.any(axis=1)) if weights.any() else np.arange(1)
        weights = weights[columns]
    elif effort.uniform:
        columns = np.arange(rows)
    else:
        columns, weights = thinned(repair.matrix, weights, np.mean(errors**2) * effort.shots / shots)
        shots *= rows / len(columns)
    return Member(candidate, replace(classifier, weights=weights), problem.X[columns], weight, shots)


@dataclass(frozen=True)
class Model:
    members: tuple[Member, ...]  # best first
    classes: tuple[str, ...]
    preprocessor: Preprocessor
    options: MeasureOptions  # never holds a budget: an approval is not saved
    snapshot: Device | None = None
    label_type: str = "str"  # the NumPy type that `classes` had in Python

    def probabilities(self, X: np.ndarray, meter: Meter, stage: str = "predict") -> np.ndarray:
        """Rows × classes for rows from `preprocessor`. The most probable class is the prediction."""
        step = max(_ENTRIES_AT_ONCE // sum(len(member.columns) for member in self.members), 1)
        chunks = [self._chunk(X[first : first + step], meter, stage) for first in range(0, len(X), step)]
        return np.vstack([np.empty((0, len(self.classes))), *chunks])

    def _chunk(self, X: np.ndarray, meter: Meter, stage: str) -> np.ndarray:
        if self.options.shots or self.options.backend == "exact":
            return self._look(X, meter, stage, [self.options.shots or 0] * len(self.members))
        first, second = zip(*(two_looks(member.shots) for member in self.members), strict=True)
        probabilities = self._look(X, meter, stage, first)
        unsure = unsure_rows(probabilities)
        probabilities[unsure] = self._look(X[unsure], meter, stage, second)
        return probabilities

    def _look(self, X: np.ndarray, meter: Meter, stage: str, shots: Sequence[int]) -> np.ndarray:
        wanted = [
            Wanted(candidate.feature_map, candidate.inputs(X), candidate.inputs(columns), each)
            for (candidate, _, columns, *_), each in zip(self.members, shots, strict=True)
        ]
        votes = (
            member.weight * member.classifier.probabilities(member.classifier.decisions(gram.values))
            for member, gram in zip(self.members, meter.grams(stage, wanted, self.options.tiles), strict=True)
        )
        return sum(votes, np.zeros((len(X), len(self.classes))))

    def measured_with(self, **changes: Any) -> "Model":
        """The same model on another backend, or with other shots or a budget. None changes nothing."""
        given = {key: value for key, value in changes.items() if value is not None}
        moved = given.get("backend", self.options.backend) != self.options.backend
        options = validated(
            MeasureOptions, self.options.model_dump() | ({"tiles": None} if moved else {}) | given
        )
        return replace(self, options=options, snapshot=None if moved else self.snapshot)

    def to_json(self) -> dict[str, Any]:
        return {
            "qkhw_model_format": MODEL_FORMAT,
            "members": [member.to_json() for member in self.members],
            "classes": self.classes,
            "label_type": self.label_type,
            "preprocessor": self.preprocessor.to_json(),
            "options": self.options.model_dump(mode="json", exclude={"budget"}),
            "snapshot": self.snapshot and self.snapshot.to_json(),
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Model":
        if (found := stored["qkhw_model_format"]) != MODEL_FORMAT:
            raise InputError(f"the model has format {found} and this qkhw reads {MODEL_FORMAT}; upgrade qkhw")
        return Model(
            tuple(map(Member.from_json, stored["members"])),
            tuple(stored["classes"]),
            Preprocessor.from_json(stored["preprocessor"]),
            MeasureOptions.model_validate({**stored["options"], "budget": None}),
            Device.from_json(stored["snapshot"]) if stored["snapshot"] else None,
            np.dtype(stored.get("label_type", "str")).name,
        )

    def save(self, path: str | Path) -> None:
        Path(path).write_text(json.dumps(self.to_json()) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: str | Path) -> "Model":
        try:
            return Model.from_json(json.loads(Path(path).read_bytes()))
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{path} is not a qkhw model file: {type(error).__name__}: {error}".splitlines()[0]
            ) from error
