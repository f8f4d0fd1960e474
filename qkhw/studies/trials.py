"""The pieces of a study. Each carries all that it needs and returns plain data, so any machine can do it."""

import hashlib
import json
import tempfile
from dataclasses import replace
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from qkhw.devices import Device
from qkhw.errors import InputError, Paused
from qkhw.options import DataOptions
from qkhw.runs import service
from qkhw.runs.ablation import ablation, is_entangled
from qkhw.runs.baselines import baseline_report, fitted_baseline, standing
from qkhw.runs.decisions import Decisions
from qkhw.runs.evidence import metrics_on_test_rows
from qkhw.runs.executor import ExecutorPool
from qkhw.runs.inputs import Inputs
from qkhw.runs.pipeline import Pipeline
from qkhw.runs.result import Outcome
from qkhw.runs.selection import Selection
from qkhw.store import Store, Usage
from qkhw.tasks import single_numbers

Json = dict[str, Any]

_LEFT_OUT_OF_KEYS = set(DataOptions.model_fields) - {"seed"} | {"name"}
_devices_met: dict[str, Device] = {}


class Trial(NamedTuple):
    kind: Literal["baseline", "exploration", "cell", "split"]
    inputs: Inputs
    exploration: Json | None = None  # what a cell trains; without it, the cell measures its own search
    noise_seed: int | None = 0

    def key(self) -> str:
        """Covers what the result depends on: the rows themselves, not where they were read from."""
        spec = self.inputs.spec.model_dump(mode="json", exclude=_LEFT_OUT_OF_KEYS)
        facts = [version("qkhw"), self.kind, spec, self.exploration, self.noise_seed]
        parts = [json.dumps(facts, sort_keys=True).encode(), *self.inputs.to_artifacts().values()]
        return hashlib.blake2b(b"\0".join(parts), digest_size=16).hexdigest()


def perform(key: str, trial: Trial, scratch: str | None = None) -> tuple[str, Json]:
    """The result under its key. A cell's store is made in `scratch`, or else where temporary files go."""
    inputs = _on_known_device(trial.inputs)
    # Trials already fill the cores, and sums must not depend on how many threads a machine has.
    with threadpool_limits(1):
        if trial.kind == "baseline":
            return key, baseline_report(fitted_baseline("rbf", inputs), inputs)
        if trial.kind == "exploration":
            found = Selection(inputs, inputs.snapshot).explore()
            return key, replace(found, history=(), front=()).to_json()
        figures = _beside_baselines if trial.kind == "split" else _figures
        return key, figures(inputs, *_run(trial._replace(inputs=inputs), scratch))


def _on_known_device(inputs: Inputs) -> Inputs:
    """Circuits and tiles are cached by a device's identity, which is lost on the way to a worker."""
    if inputs.snapshot is None:
        return inputs
    device = _devices_met.setdefault(json.dumps(inputs.snapshot.to_json()), inputs.snapshot)
    return replace(inputs, snapshot=device)


def _run(trial: Trial, scratch: str | None) -> tuple[Outcome, Usage]:
    """In an empty store, so that no counts are shared with another cell and the cost is the whole cost."""
    inputs = replace(trial.inputs, spec=trial.inputs.spec.model_copy(update={"noise_seed": trial.noise_seed}))
    with (
        tempfile.TemporaryDirectory(prefix="qkhw-cell-", dir=scratch) as folder,
        Store(folder) as store,
        ExecutorPool(store) as executors,
    ):
        run = service.create(store, inputs, "running", "cell")
        if trial.exploration:  # the run goes on from there, as a resumed one does
            Decisions(store, run).save("exploration", trial.exploration)
        try:
            outcome = Pipeline(inputs, executors, run).execute()
        except Paused as stop:  # repeating the study would stop at the same place
            raise InputError(f"on {inputs.spec.backend}: {stop}") from None
        return outcome, store.ledger.usage(run.id)


def _figures(inputs: Inputs, outcome: Outcome, usage: Usage) -> Json:
    trained, inputs = outcome.trained, inputs.tested_on(outcome.shot_plan.test_rows)
    winner, test = trained.model.members[0].candidate, metrics_on_test_rows(inputs, trained.test.outputs)
    gram_error = None
    if winner.can_simulate:
        errors = trained.gram.values - winner.kernel.exact(winner.request(inputs.known.X)).values
        gram_error = float(np.sqrt(np.mean(errors[np.triu_indices(len(errors), 1)] ** 2)))
    return {
        **{name: test[name] for name in (inputs.task.headline, *inputs.task.study_metrics)},
        "gram_error": gram_error,
        "shots": outcome.shot_plan.shots if inputs.snapshot else None,
        "jobs": usage.jobs,
        "executions": usage.executions,
        "qpu_seconds": usage.qpu_seconds,
        "gate_cost": winner.feature_map.gate_cost,
    }


def _beside_baselines(inputs: Inputs, outcome: Outcome, usage: Usage) -> Json:
    """With a paired difference from every baseline, since the best is chosen over all the splits."""
    inputs, outputs = inputs.tested_on(outcome.shot_plan.test_rows), outcome.trained.test.outputs
    task, test, members = inputs.task, inputs.data.test, outcome.trained.model.members
    beside = standing(inputs, predictions := task.predictions(outputs))
    return {
        "seed": inputs.spec.seed,
        "test_rows": len(test),
        "tested_for_each_known": len(set(test.groups)) / len(set(inputs.known.group_codes)),
        "test": single_numbers(metrics_on_test_rows(inputs, outputs)),
        "baselines": {kind: single_numbers(each) for kind, each in beside.figures["baselines"].items()},
        "differences": {
            kind: task.compared(test.y, predictions, each, test.groups).to_json()
            for kind, each in beside.predictions.items()
        },
        "ablation": ablation(inputs, outcome.ranking, outputs),
        "closed_form": not any(is_entangled(each.candidate, inputs) for each in members),
        "kernel": members[0].candidate.kernel.name,
        "shots": round(outcome.trained.gram.shots) or None,
        "qubits": members[0].candidate.feature_map.qubits,
        "qpu_seconds": usage.qpu_seconds,
    }
