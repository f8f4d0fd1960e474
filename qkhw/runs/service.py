"""A run's life in a store: created, queued, resumed or cancelled. Its work is the pipeline's."""

import json
from collections.abc import Callable
from typing import Any

from qkhw.backends import describe_backend
from qkhw.budget import Budget
from qkhw.errors import InputError, Paused, QkhwError
from qkhw.kernels import Progress
from qkhw.options import MeasureOptions, RunSpec
from qkhw.runs.executor import Approval, ExecutorPool, refuse, silence
from qkhw.runs.inputs import Inputs
from qkhw.runs.pipeline import Pipeline
from qkhw.runs.result import Outcome, describe_plan, save_result
from qkhw.runs.states import held
from qkhw.store import UNFINISHED, RunRecord, Store, Usage
from qkhw.store.chosen import defaults
from qkhw.store.summary import summary

_CLAIM_PATIENCE = 0.5  # `status` takes a run's claim for an instant, to see whether it is held


class Busy(QkhwError):
    """Another process is advancing the run."""


def create(
    store: Store, inputs: Inputs, state: str, kind: str = "run", account: str | None = None
) -> RunRecord:
    with store.transaction():
        artifacts = inputs.to_artifacts() | {
            "files": json.dumps(inputs.files).encode(),
            "defaults": defaults(),
        }
        run = store.runs.create(kind, inputs.spec.model_dump(mode="json"), state, account, artifacts)
        if inputs.spec.cap:
            store.ledger.set_budget(run.account, inputs.spec.cap)
    return run


def run(spec: RunSpec, approve: Approval = refuse, progress: Progress = silence) -> dict[str, Any]:
    """Search, train and test. Raises Paused if the run has to wait for more budget or for the service."""
    inputs = Inputs.read(spec)
    with Store(spec.store) as store, ExecutorPool(store) as executors:
        return advance(store, executors, create(store, inputs, "paused").id, approve, progress)


def submit(
    store: Store,
    inputs: Inputs,
    approve: Approval = refuse,
    progress: Progress = silence,
    tell: Callable[[str], None] | None = None,
) -> RunRecord:
    """Queue a run for a worker, with its spending approved now."""
    record = create(store, inputs, "paused")
    if inputs.backend.billed:
        try:
            with ExecutorPool(store) as executors:
                Pipeline(inputs, executors, record, progress, tell=tell).approve(approve)
        except QkhwError as error:
            state = "paused" if isinstance(error, Paused) else "failed"
            store.runs.move(record.id, ("paused",), state, str(error))
            raise
    store.runs.move(record.id, ("paused",), "queued")
    return store.runs.get(record.id)


def advance(
    store: Store,
    executors: ExecutorPool,
    run_id: str,
    approve: Approval = refuse,
    progress: Progress = silence,
    budget: Budget | None = None,
    leaving: tuple[str, ...] = UNFINISHED,
    tell: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """Take a run from wherever it stands to its result. `budget` replaces its cap on all that it spends."""
    with store.claim(f"run-{run_id}", _CLAIM_PATIENCE) as claimed:
        if not claimed:
            raise Busy(
                f"run {run_id} is being advanced by another process; follow it with `qkhw status --watch`"
            )
        record = store.runs.get(run_id)
        if record.state == "cancelled":
            raise InputError(f"run {run_id} was cancelled; start a new one, which will reuse its counts")
        if record.state != "done" and record.kind != "run":
            raise InputError(
                f"{run_id} is a {record.kind}; repeat the call that started it, which picks up its jobs"
            )
        if store.runs.move(run_id, leaving, "running"):
            if budget:
                store.ledger.set_budget(record.account, budget)
                store.runs.replace_budget(run_id, budget.written)  # or its job file would pause again
            with held(store, record):
                record = store.runs.get(run_id)
                inputs = Inputs.load(store, record)
                outcome = Pipeline(inputs, executors, record, progress, tell=tell).execute(approve)
                progress("baselines", 0, 1)
                save_result(store, record, inputs, outcome)
                progress("baselines", 1, 1)
    return summary(store, store.runs.get(run_id))


def fit(inputs: Inputs, account: str) -> tuple[Outcome, Usage]:
    """Search and train for an estimator. On `exact` nothing is stored."""
    if inputs.backend.exact:
        return Pipeline(inputs).execute(), Usage()
    with Store(inputs.spec.store) as store, ExecutorPool(store) as executors:
        record = create(store, inputs, "running", "fit", account)
        with store.claim(f"run-{record.id}", _CLAIM_PATIENCE), held(store, record):
            outcome = Pipeline(inputs, executors, record).execute()
        return outcome, store.ledger.usage(record.id)


def plan(store: Store, inputs: Inputs, progress: Progress = silence) -> dict[str, Any]:
    """What `run` would buy, by a rehearsal of it, and what it would on an empty store."""
    with ExecutorPool(store) as executors:
        pipeline = Pipeline(inputs, executors, progress=progress, only_planned=True)
        quote = pipeline.quote()
        return describe_plan(inputs, quote, *pipeline.prices(quote), pipeline.outlook(quote))


def cancel(store: Store, run_id: str) -> int:
    """Stop a run for good, and the jobs that only it is waiting for. Returns how many those were."""
    with store.transaction():
        record = store.runs.get(run_id)
        if record.state == "done":
            raise InputError(f"run {record.id} has already finished")
        store.runs.move(record.id, UNFINISHED, "cancelled")
        jobs = store.jobs.abandon(record.id)
        sent = [job.tag for job in jobs if job.paid and job.state != "planned"]
        # A backend object is out of reach here, so its jobs are given up and count as spent.
        remote = [] if describe_backend(record.spec.get("backend", "exact")).foreign else sent
        for job in jobs:
            if job.tag not in remote:
                store.jobs.end(job.tag, "failed", job.tag in sent, 0, "cancelled")
    if remote:
        _cancel_remote_jobs(store, record, remote)
    return len(jobs)


def _cancel_remote_jobs(store: Store, record: RunRecord, tags: list[str]) -> None:
    options = {key: value for key, value in record.spec.items() if key in MeasureOptions.model_fields}
    try:
        with ExecutorPool(store) as executors:
            executor = executors.open(MeasureOptions(**options))
            assert executor is not None
            executor.scheduler.finish(tags)
    except QkhwError as error:
        raise QkhwError(
            f"run {record.id} is cancelled, but its jobs may still run and be billed: {error}\n"
            "Cancel it again to reach them."
        ) from None
