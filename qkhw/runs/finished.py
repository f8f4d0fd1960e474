"""What a finished run left in the store."""

import io
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels.repair import denoised
from qkhw.runs.inputs import Inputs
from qkhw.runs.member import Training
from qkhw.runs.model import Model
from qkhw.search import Exploration, ScoredCandidate
from qkhw.simulate import can_simulate, exact_gram
from qkhw.store import Store
from qkhw.store.summary import summary


@dataclass(frozen=True)
class FinishedRun:
    result: dict[str, Any]  # as `--json` prints it
    inputs: Inputs
    device: Device | None
    model: Model
    exploration: Exploration
    ranking: list[ScoredCandidate]  # the finalists by their measured scores
    stored_matrices: bytes

    @cached_property
    def matrices(self) -> dict[str, np.ndarray]:
        """labels, test_probabilities, exact; on a device also raw, mitigated, standard_errors, repaired."""
        arrays, X = dict(np.load(io.BytesIO(self.stored_matrices))), self.inputs.problem.X
        if "raw" in arrays and "repaired" not in arrays:  # format 1 stored all of them, and whole
            for name in ("raw", "mitigated", "standard_errors"):
                upper, arrays[name] = arrays[name], np.empty((len(X), len(X)))
                arrays[name][np.triu_indices(len(X))] = arrays[name].T[np.triu_indices(len(X))] = upper
            arrays["repaired"] = denoised(arrays["mitigated"], arrays["standard_errors"]).matrix
        winner = self.model.members[0].candidate
        if "exact" not in arrays and can_simulate(winner.feature_map):
            arrays["exact"] = exact_gram(winner.feature_map, winner.inputs(X))
        return arrays

    @staticmethod
    def load(store: Store, run_id: str) -> "FinishedRun":
        run = store.runs.get(run_id)
        if run.kind != "run" or run.state != "done":
            raise InputError(f"{run.id} is a {run.state} {run.kind}, and only a finished run has a model")

        def stored(name: str) -> Any:
            return json.loads(store.runs.load(run.id, name) or b"null")

        inputs, calibration = Inputs.load(store, run), stored("calibration")
        model = Model.from_json(stored("model"))
        if model.training is None:  # format 1, but the run has what its model lacks
            model = replace(
                model,
                preprocessor=inputs.data.preprocessor,
                training=Training.of(inputs.problem),
                class_counts=inputs.data.class_counts,
            )
        return FinishedRun(
            summary(store, run),
            inputs,
            Device.from_json(calibration) if calibration else inputs.snapshot,
            model,
            Exploration.from_json(stored("exploration")),
            list(map(ScoredCandidate.from_json, stored("ranking"))),
            store.runs.load(run.id, "matrices") or b"",
        )
