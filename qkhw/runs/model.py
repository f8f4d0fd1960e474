"""A trained model: what it needs to label new rows, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qkhw.data import Preprocessor
from qkhw.devices import Device
from qkhw.kernels import Meter, Wanted
from qkhw.kernels.allocation import two_looks, unsure_rows
from qkhw.runs.measure_options import MeasureOptions, validated
from qkhw.runs.member import Member, Training
from qkhw.stored import check_finite, check_format, loading, numbers, require

MODEL_FORMAT = 2
MODEL_SIGNATURE = b'{"qkhw_model_format"'
_ENTRIES_AT_ONCE = 1_000_000


class Votes(NamedTuple):
    # Rows × classes, as if the classes were equally common. The most probable class is the prediction.
    probabilities: np.ndarray
    shots: np.ndarray  # for each row, the mean that one of the best member's entries had


@dataclass(frozen=True)
class Model:
    members: tuple[Member, ...]  # best first
    classes: tuple[str, ...]
    preprocessor: Preprocessor
    options: MeasureOptions  # never holds a budget: an approval is not saved
    snapshot: Device | None = None
    label_type: str = "str"  # the NumPy type that `classes` had in Python
    # A file of format 1 has neither of these.
    training: Training | None = None
    class_counts: tuple[int, ...] | None = None  # in the whole table

    def votes(self, X: np.ndarray, meter: Meter, stage: str = "predict") -> Votes:
        """For rows from `preprocessor`."""
        entries = sum(len(member.columns) for member in self.members) * len(self.options.corrections.folds)
        step = max(_ENTRIES_AT_ONCE // entries, 1)
        chunks = [self._chunk(X[first : first + step], meter, stage) for first in range(0, len(X), step)]
        nothing = Votes(np.empty((0, len(self.classes))), np.empty(0))
        return Votes(*map(np.concatenate, zip(nothing, *chunks, strict=True)))

    def at_class_shares(self, probabilities: np.ndarray) -> np.ndarray:
        """From the probabilities of `votes` to those for classes as common as in the training table."""
        weighted = probabilities * (self.class_counts or 1)
        return weighted / weighted.sum(axis=1, keepdims=True)

    def _chunk(self, X: np.ndarray, meter: Meter, stage: str) -> Votes:
        if self.options.shots or self.options.backend == "exact":
            return self._look(X, meter, stage, [self.options.shots or 0] * len(self.members))
        first, second = zip(*(two_looks(member.shots) for member in self.members), strict=True)
        votes = self._look(X, meter, stage, first)
        unsure = unsure_rows(votes.probabilities)
        votes.probabilities[unsure], votes.shots[unsure] = self._look(X[unsure], meter, stage, second)
        return votes

    def _look(self, X: np.ndarray, meter: Meter, stage: str, shots: Sequence[int]) -> Votes:
        wanted = [
            Wanted(candidate.feature_map, candidate.inputs(X), candidate.inputs(columns), each)
            for (candidate, _, columns, *_), each in zip(self.members, shots, strict=True)
        ]
        grams = meter.grams(stage, wanted, self.options.tiles)
        parts = [
            each.weight * each.probabilities(gram.values)
            for each, gram in zip(self.members, grams, strict=True)
        ]
        return Votes(np.sum(parts, axis=0), np.full(len(X), float(grams[0].shots)))

    def measured_with(self, **changes: Any) -> "Model":
        """The same weights on another backend, or with other shots or a budget. None changes nothing."""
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
            "class_counts": self.class_counts,
            "label_type": self.label_type,
            "preprocessor": self.preprocessor.to_json(),
            "options": self.options.model_dump(mode="json", exclude={"budget"}),
            "snapshot": self.snapshot and self.snapshot.to_json(),
            "training": self.training and self.training.to_json(),
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Model":
        check_format(stored["qkhw_model_format"], MODEL_FORMAT)
        check_finite(stored)
        if stored["qkhw_model_format"] == 1:
            members = [member | {"noise": 0.0} for member in stored["members"]]
            stored = {
                "label_type": "str",
                **stored,
                "members": members,
                "training": None,
                "class_counts": None,
            }
        counts, training, snapshot = stored["class_counts"], stored["training"], stored["snapshot"]
        require(
            isinstance(stored["classes"], list | tuple) and "backend" in stored["options"], "it is incomplete"
        )
        model = Model(
            tuple(map(Member.from_json, stored["members"])),
            tuple(stored["classes"]),
            Preprocessor.from_json(stored["preprocessor"]),
            validated(MeasureOptions, {**stored["options"], "budget": None}),
            None if snapshot is None else Device.from_json(snapshot),
            np.dtype(stored["label_type"]).name,
            None if training is None else Training.from_json(training),
            None if counts is None else tuple(numbers(counts, 1).astype(int).tolist()),
        )
        model._check_whole()
        return model

    @property
    def labels(self) -> np.ndarray:
        """The classes as they were in Python."""
        names = np.array(self.classes)
        return names == "True" if self.label_type == "bool" else names.astype(self.label_type)

    def _check_whole(self) -> None:
        classes, features = len(self.classes), len(self.preprocessor.features)
        require(all(isinstance(name, str) for name in self.classes), "a class has no name")
        require(len(set(self.labels)) == classes > 1, "it needs two or more different classes")
        require(abs(sum(member.weight for member in self.members) - 1) < 1e-6, "a member is missing")
        for member in self.members:
            heads = len(member.classifier.intercepts)
            require(heads == (1 if classes == 2 else classes), "its classes do not fit its weights")
            require(member.columns.shape[1] == features, "its columns do not fit its circuit")
        if self.class_counts:
            require(
                len(self.class_counts) == classes and min(self.class_counts) > 0, "a class count is damaged"
            )
        if self.training:
            fits = self.training.X.shape[1] == features and set(self.training.y) == set(range(classes))
            require(fits, "its training rows do not fit its columns and classes")

    def save(self, path: str | Path) -> None:
        Path(path).write_text(json.dumps(self.to_json()) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: str | Path) -> "Model":
        with loading(f"{path} is not a qkhw model file, or is damaged"):
            return Model.from_json(json.loads(Path(path).read_bytes()))
