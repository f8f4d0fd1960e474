"""A trained model: what it needs to predict new rows, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qkhw.backends import describe_backend
from qkhw.data import Preprocessor
from qkhw.data.files import reading
from qkhw.devices import Device
from qkhw.kernels import Meter
from qkhw.kernels.allocation import two_looks, unsure_rows
from qkhw.options import MeasureOptions, validated
from qkhw.options.measuring import with_former_mitigation
from qkhw.runs.member import Member
from qkhw.stored import check_finite, check_format, loading, require
from qkhw.tasks import TASKS, Task, Training

MODEL_FORMAT = 7
MODEL_SIGNATURE = b'{"qkhw_model_format"'
_ENTRIES_AT_ONCE = 1_000_000
_MOST_ROWS_WITH_EXPECTATIONS = 10_000


class Predictions(NamedTuple):
    outputs: np.ndarray  # (rows, the task's width)
    shots: np.ndarray  # for each row, the mean that one of the best member's entries had
    expectations: np.ndarray | None = None  # the best member's, unless the rows are very many


@dataclass(frozen=True)
class Model:
    task: Task
    members: tuple[Member, ...]  # best first
    preprocessor: Preprocessor
    options: MeasureOptions  # never holds a budget: an approval is not saved
    snapshot: Device | None = None
    training: Training | None = None  # a file of format 1 lacks it
    is_plain: bool = False  # whether its heads are the textbook's
    weight_unit: float = 1.0  # the rows' weights were divided by it, and so C is multiplied

    def predict(self, X: np.ndarray, meter: Meter, stage: str = "predict") -> Predictions:
        """For rows from `preprocessor`."""
        entries = sum(member.numbers_for_a_row for member in self.members) * len(self.options.folds)
        step = max(_ENTRIES_AT_ONCE // entries, 1)
        outputs, shots, expectations = [np.empty((0, self.task.width))], [np.empty(0)], []
        for first in range(0, len(X), step):
            chunk = self._chunk(X[first : first + step], meter, stage)
            outputs.append(chunk.outputs)
            shots.append(chunk.shots)
            if chunk.expectations is not None and len(X) <= _MOST_ROWS_WITH_EXPECTATIONS:
                expectations.append(chunk.expectations)
        kept = np.concatenate(expectations) if expectations else None
        return Predictions(np.concatenate(outputs), np.concatenate(shots), kept)

    def _chunk(self, X: np.ndarray, meter: Meter, stage: str) -> Predictions:
        looks_twice = self.task.looks_twice and self.members[0].candidate.kernel.looks_twice
        if self.options.shots or describe_backend(self.options.backend).exact or not looks_twice:
            shots = [self.options.shots or max(round(member.shots), 1) for member in self.members]
            return self._look(X, meter, stage, shots)
        first, second = zip(*(two_looks(member.shots) for member in self.members), strict=True)
        X, copies = np.unique(X, axis=0, return_inverse=True)  # or only some copies would get a second look
        found = self._look(X, meter, stage, first)
        unsure = unsure_rows(self.task.doubt(found.outputs))
        found.outputs[unsure], found.shots[unsure], _ = self._look(X[unsure], meter, stage, second)
        return Predictions(found.outputs[copies], found.shots[copies])

    def _look(self, X: np.ndarray, meter: Meter, stage: str, shots: Sequence[int]) -> Predictions:
        wanted = [member.request(X, each) for member, each in zip(self.members, shots, strict=True)]
        grams = meter.grams(stage, wanted, self.options.tiles)
        parts = [each.weight * each.outputs(gram) for each, gram in zip(self.members, grams, strict=True)]
        of_qubits = grams[0].expectations if wanted[0].kernel.value_names else None
        return Predictions(np.sum(parts, axis=0), np.full(len(X), float(grams[0].shots)), of_qubits)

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
            **self.task.to_json(),
            "preprocessor": self.preprocessor.to_json(),
            "options": self.options.model_dump(mode="json", exclude={"budget"}),
            "snapshot": self.snapshot and self.snapshot.to_json(),
            "training": self.training and self.training.to_json(),
            "is_plain": self.is_plain,
            "weight_unit": self.weight_unit,
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Model":
        check_format(stored["qkhw_model_format"], MODEL_FORMAT)
        check_finite(stored)
        for upgrade in _UPGRADES[stored["qkhw_model_format"] - 1 :]:
            stored = upgrade(stored)
        training, snapshot = stored["training"], stored["snapshot"]
        require("backend" in stored["options"], "it is incomplete")
        require(stored["task"] in TASKS, f"its task {stored['task']!r} is unknown")
        task = TASKS[stored["task"]].from_json(stored)
        model = Model(
            task,
            tuple(Member.from_json(member, task) for member in stored["members"]),
            Preprocessor.from_json(stored["preprocessor"]),
            validated(MeasureOptions, {**stored["options"], "budget": None}),
            None if snapshot is None else Device.from_json(snapshot),
            None if training is None else Training.from_json(training),
            stored["is_plain"],
            stored["weight_unit"],
        )
        model._check_whole()
        return model

    def _check_whole(self) -> None:
        features, training = len(self.preprocessor.features), self.training
        require(abs(sum(member.weight for member in self.members) - 1) < 1e-6, "a member is missing")
        is_a_unit = type(self.weight_unit) in (int, float) and self.weight_unit > 0
        require(type(self.is_plain) is bool and is_a_unit, "the settings of its fit are damaged")
        for member in self.members:
            self.task.check_fits(member.head, None if training is None else training.y)
            require(member.columns.shape[1] == features, "its columns do not fit its circuit")
        require(
            training is None or training.X.shape[1] == features, "its training rows do not fit its columns"
        )

    def save(self, path: str | Path) -> None:
        Path(path).write_text(json.dumps(self.to_json()) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: str | Path) -> "Model":
        with reading(Path(path)):
            stored = Path(path).read_bytes()
        with loading(f"{path} is not a qkhw model file, or is damaged"):
            return Model.from_json(json.loads(stored))


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    members = [member | {"noise": 0.0} for member in stored["members"]]
    return {"label_type": "str", **stored, "members": members, "training": None, "class_counts": None}


def _from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """It had one task, and one kernel."""
    members = [member | {"head": member["classifier"], "expectations": None} for member in stored["members"]]
    return stored | {"task": "classification", "members": members}


def _from_format_3(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 4 only added a kernel, and weights for the qubits."""
    return stored


def _from_format_4(stored: dict[str, Any]) -> dict[str, Any]:
    """Each class had its own head. A regression had no intervals, and gets its labels' spread."""
    added: dict[str, Any] = {"by_pairs": False}
    if stored["task"] == "regression":
        variance = float(np.var(stored["training"]["y"]))
        added = {"variance": variance, "growth": 1e-300, "landmarks": [0], "root": [[0.0]]}
    return stored | {"members": [member | {"head": member["head"] | added} for member in stored["members"]]}


def _from_format_5(stored: dict[str, Any]) -> dict[str, Any]:
    """A new row was paired with every column."""
    members = [member | {"landmarks": None} for member in stored["members"]]
    kernel = (members[0]["candidate"].get("kernel") or {}).get("kernel")
    return stored | {"members": members, "options": with_former_mitigation(stored["options"], kernel)}


def _from_format_6(stored: dict[str, Any]) -> dict[str, Any]:
    """Rows had no weights, and a refit took the squared losses. Format 7 also added functions and domains."""
    training = stored["training"] and stored["training"] | {"sample_weight": None}
    return stored | {"training": training, "is_plain": False, "weight_unit": 1.0}


_UPGRADES = (_from_format_1, _from_format_2, _from_format_3, _from_format_4, _from_format_5, _from_format_6)
