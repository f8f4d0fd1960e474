"""What a finished run left in the store."""

import io
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import Gram
from qkhw.runs.decisions import Decisions
from qkhw.runs.diagnosis import Diagnosis
from qkhw.runs.evidence import Evidence, evidence
from qkhw.runs.inputs import Inputs
from qkhw.runs.model import Model
from qkhw.search import Exploration, ScoredCandidate
from qkhw.store import Store
from qkhw.store.summary import summary

_MEASURED = ("mitigated", "standard_errors", "raw")


@dataclass(frozen=True)
class FinishedRun:
    result: dict[str, Any]  # as `--json` prints it
    inputs: Inputs
    device: Device | None
    model: Model
    exploration: Exploration
    ranking: list[ScoredCandidate]  # the finalists by their measured scores
    stored_arrays: bytes

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(self.stored_arrays)))

    @property
    def test_outputs(self) -> np.ndarray:
        """The model's, for the test rows. Formats 1 and 2 had another name for them."""
        outputs = self._arrays["test_outputs" if "test_outputs" in self._arrays else "test_probabilities"]
        if outputs.shape[1] < self.model.task.width:  # a regression of format 3 or 4, without variances
            return np.column_stack([outputs, np.full(len(outputs), self.inputs.known.y.var())])
        return outputs

    @property
    def expectations(self) -> dict[str, np.ndarray]:
        """If qubits were measured singly: those of the known rows, their errors, and the test rows'."""
        names = ("expectations", "expectation_errors", "test_expectations")
        are_of_qubits = self.model.members[0].candidate.kernel.value_names
        return {name: self._arrays[name] for name in names if name in self._arrays and are_of_qubits}

    @cached_property
    def matrices(self) -> dict[str, np.ndarray]:
        """The winner's: exact if it can be; on a device also raw, mitigated, standard_errors, repaired."""
        winner, X = self.model.members[0].candidate, self.inputs.known.X
        names = ("exact", *_MEASURED, "repaired")  # format 1 stored all of them, and whole
        matrices = {name: self._arrays[name] for name in names if name in self._arrays}
        if "raw" in matrices and "repaired" not in matrices:
            matrices = {name: _symmetric(matrices[name], len(X)) for name in _MEASURED}
            values, errors, raw = matrices.values()
            gram = Gram(values, errors, raw, expectations=self._arrays.get("expectations"))
            matrices["repaired"] = winner.kernel.repaired(gram).matrix
        if "exact" not in matrices and (winner.can_simulate or self.device is None):
            with suppress(InputError):  # too much work for so many rows
                matrices["exact"] = winner.kernel.exact(winner.request(X)).values
        return matrices

    @cached_property
    def evidence(self) -> Evidence:
        """A result from before there were comparisons stays as it was, and gets all this worked out."""
        if "comparison" in self.result:
            return Evidence(self.result, self._arrays)
        found = evidence(self.inputs, self.ranking, self.test_outputs, self._trained_on)
        return found._replace(figures=self.result | found.figures)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        baselines = self.evidence.figures["baselines"]
        return Diagnosis.of(self.inputs, self.model.members[0].candidate, self._trained_on, baselines)

    def _trained_on(self) -> np.ndarray:
        return self.matrices["repaired" if "repaired" in self.matrices else "exact"]

    @staticmethod
    def load(store: Store, run_id: str) -> "FinishedRun":
        run = store.runs.get(run_id)
        if run.kind != "run":
            raise InputError(
                f"{run.id} only records what a {run.kind} spent; `qkhw run` makes a run with a result"
            )
        if run.state != "done":
            raise InputError(f"{run.id} is a {run.state} run, and only a finished run has a model")

        def stored(name: str) -> Any:
            return json.loads(store.runs.load(run.id, name) or b"null")

        inputs, calibration, decisions = Inputs.load(store, run), stored("calibration"), Decisions(store, run)
        model = Model.from_json(stored("model"))
        if model.training is None:  # format 1, but the run has what its model lacks
            training = inputs.known.training(inputs.spec.refit, inputs.spec.C)
            model = replace(model, task=inputs.task, preprocessor=inputs.data.preprocessor, training=training)
        return FinishedRun(
            summary(store, run),
            inputs.tested_on(decisions.load("final effort").get("test_rows")),
            Device.from_json(calibration) if calibration else inputs.snapshot,
            model,
            Exploration.from_json(decisions.load("exploration")),
            list(map(ScoredCandidate.from_json, decisions.load("ranking"))),
            store.runs.load(run.id, "matrices") or b"",
        )


def _symmetric(upper: np.ndarray, rows: int) -> np.ndarray:
    matrix = np.empty((rows, rows))
    matrix[np.triu_indices(rows)] = matrix.T[np.triu_indices(rows)] = upper
    return matrix
