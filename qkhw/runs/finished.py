"""What a finished run left in the store."""

import io
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.runs.inputs import Inputs
from qkhw.runs.model import Model
from qkhw.search import Exploration, ScoredCandidate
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
    # labels, test_probabilities and exact; on a device also raw, mitigated, standard_errors and repaired
    matrices: dict[str, np.ndarray]

    @staticmethod
    def load(store: Store, run_id: str) -> "FinishedRun":
        run = store.runs.get(run_id)
        if run.kind != "run" or run.state != "done":
            raise InputError(f"{run.id} is a {run.state} {run.kind}, and only a finished run has a model")

        def stored(name: str) -> Any:
            return json.loads(store.runs.load(run.id, name) or b"null")

        inputs, calibration = Inputs.load(store, run), stored("calibration")
        return FinishedRun(
            summary(store, run),
            inputs,
            Device.from_json(calibration) if calibration else inputs.snapshot,
            Model.from_json(stored("model")),
            Exploration.from_json(stored("exploration")),
            list(map(ScoredCandidate.from_json, stored("ranking"))),
            dict(np.load(io.BytesIO(store.runs.load(run.id, "matrices") or b""))),
        )
