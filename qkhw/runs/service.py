"""Starting, resuming, pricing and cancelling runs in a store."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from qkhw.devices import Device
from qkhw.errors import Cancelled, InputError, Paused, QkhwError
from qkhw.kernels import Price, Progress
from qkhw.runs.conductor import Conductor, Outcome
from qkhw.runs.inputs import Inputs
from qkhw.runs.instrument import Approval, Instrument, Instruments, held, refuse, silence
from qkhw.runs.measure_options import MeasureOptions
from qkhw.runs.result import describe, matrices
from qkhw.runs.spec import RunSpec
from qkhw.store import UNFINISHED, Budget, RunRecord, Store, StoreBusy, Usage
from qkhw.store.summary import summary

_SECONDS_BETWEEN_NOTES = 1.0
_CLAIM_PATIENCE = 0.5  # `status` takes a run's claim for an instant, to see whether it is held


class Busy(QkhwError):
    """Another process is advancing the run."""


def create(
    store: Store, inputs: Inputs, state: str, kind: str = "run", account: str | None = None
) -> RunRecord:
    with store.transaction():
        artifacts = inputs.to_artifacts() | {"files": json.dumps(inputs.files).encode()}
        run = store.runs.create(kind, inputs.spec.model_dump(mode="json"), state, account, artifacts)
        if inputs.spec.cap:
            store.ledger.set_budget(run.account, inputs.spec.cap)
    return run


def run(spec: RunSpec, approve: Approval = refuse, progress: Progress = silence) -> dict[str, Any]:
    """Search, train and test. Raises Paused if the run has to wait for more budget or for the service."""
    inputs = Inputs.read(spec)
    with Store(spec.store) as store, Instruments(store) as instruments:
        return advance(store, instruments, create(store, inputs, "paused").id, approve, progress)


def submit(
    store: Store, inputs: Inputs, approve: Approval = refuse, progress: Progress = silence
) -> RunRecord:
    """Queue a run for a worker, with its spending approved now."""
    record = create(store, inputs, "paused")
    if inputs.spec.is_paid:
        try:
            with Instruments(store) as instruments:
                instrument = _open(store, instruments, record, inputs)
                Conductor(inputs, instrument, (store, record), progress).approve(approve)
        except QkhwError as error:
            state = "paused" if isinstance(error, Paused) else "failed"
            store.runs.move(record.id, ("paused",), state, str(error))
            raise
    store.runs.move(record.id, ("paused",), "queued")
    return store.runs.get(record.id)


def advance(
    store: Store,
    instruments: Instruments,
    run_id: str,
    approve: Approval = refuse,
    progress: Progress = silence,
    budget: Budget | None = None,
    leaving: tuple[str, ...] = UNFINISHED,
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
            with held(store, record):
                inputs = Inputs.load(store, record)
                instrument = _open(store, instruments, record, inputs)
                outcome = _conduct(store, record, inputs, instrument, approve, progress)
                progress("baselines", 0, 1)
                _save(store, record, inputs, instrument.device if instrument else None, outcome)
                progress("baselines", 1, 1)
    return summary(store, store.runs.get(run_id))


def fit(inputs: Inputs, account: str) -> tuple[Outcome, Usage]:
    """Search and train for an estimator. On `exact` nothing is stored."""
    if inputs.spec.backend == "exact":
        return Conductor(inputs, None).conduct(), Usage()
    with Store(inputs.spec.store) as store, Instruments(store) as instruments:
        record = create(store, inputs, "running", "fit", account)
        with store.claim(f"run-{record.id}", _CLAIM_PATIENCE), held(store, record):
            outcome = _conduct(
                store, record, inputs, _open(store, instruments, record, inputs), refuse, silence
            )
        return outcome, store.ledger.usage(record.id)


def plan(store: Store, inputs: Inputs, progress: Progress = silence) -> dict[str, Any]:
    """What `run` would buy, by a rehearsal of it, and what it would on an empty store."""
    with Instruments(store) as instruments:
        instrument = instruments.open(inputs.spec, inputs.snapshot)
        conductor = Conductor(inputs, instrument, progress=progress)
        effort, _, exceeded = planned = conductor.plan()
        left, full = conductor.prices(planned)
    sizes = {"shots": effort.shots, "tiles": effort.tiles, "finalists": effort.entrants} if instrument else {}
    return {
        "backend": inputs.spec.backend,
        "budget": inputs.spec.budget,
        "fits": exceeded is None,
        "entries": left.entries,
        "cached_entries": left.cached_entries,
        **_figures(left),
        "full_price": _figures(full),
        **sizes,
    }


def _figures(price: Price) -> dict[str, Any]:
    return {
        "jobs": price.jobs,
        "executions": price.executions,
        "qpu_seconds": round(price.qpu_seconds, 1),
        "by_stage": dict(price.by_stage),
    }


def cancel(store: Store, run_id: str) -> int:
    """Stop a run for good, and the jobs that only it is waiting for. Returns how many those were."""
    with store.transaction():
        record = store.runs.get(run_id)
        if record.state == "done":
            raise InputError(f"run {record.id} has already finished")
        store.runs.move(record.id, UNFINISHED, "cancelled")
        jobs = store.jobs.abandon(record.id)
        remote = [job.tag for job in jobs if job.paid and job.state != "planned"]
        for job in jobs:
            if job.tag not in remote:
                store.jobs.end(job.tag, "failed", 0, 0, "cancelled")
    if remote:
        _cancel_remote_jobs(store, record, remote)
    return len(jobs)


def _cancel_remote_jobs(store: Store, record: RunRecord, tags: list[str]) -> None:
    options = {key: value for key, value in record.spec.items() if key in MeasureOptions.model_fields}
    try:
        with Instruments(store) as instruments:
            instrument = instruments.open(MeasureOptions(**options))
            assert instrument is not None
            instrument.scheduler.finish(tags)
    except QkhwError as error:
        raise QkhwError(
            f"run {record.id} is cancelled, but its jobs may still run and be billed: {error}\n"
            "Cancel it again to reach them."
        ) from None


def _open(store: Store, instruments: Instruments, record: RunRecord, inputs: Inputs) -> Instrument | None:
    """A run compiles for the calibration that it first met, so a resumed run asks for the same circuits."""
    instrument = instruments.open(inputs.spec, inputs.snapshot, record.created)
    if instrument is None or not inputs.spec.is_paid:
        return instrument
    if first := store.runs.load(record.id, "calibration"):
        return replace(instrument, device=Device.from_json(json.loads(first)))
    store.runs.save(record.id, "calibration", json.dumps(instrument.device.to_json()).encode())
    return instrument


def _conduct(
    store: Store,
    record: RunRecord,
    inputs: Inputs,
    instrument: Instrument | None,
    approve: Approval,
    progress: Progress,
) -> Outcome:
    last_note = 0.0

    def noted(stage: str, done: int, total: int) -> None:
        nonlocal last_note
        progress(stage, done, total)
        if time.monotonic() - last_note > _SECONDS_BETWEEN_NOTES:
            last_note = time.monotonic()
            with suppress(StoreBusy), store.transaction(patience=0):  # a note is not worth waiting for
                if not store.runs.note(record.id, f"{stage} {done}/{total}"):
                    raise Cancelled if store.runs.get(record.id).state == "cancelled" else Paused("stopped")

    outcome = Conductor(inputs, instrument, (store, record), noted).conduct(approve)
    if instrument:
        instrument.scheduler.finish(
            job.tag for job in store.jobs.of_run(record.id) if job.state in ("sending", "sent")
        )
    return outcome


def _save(store: Store, record: RunRecord, inputs: Inputs, device: Device | None, outcome: Outcome) -> None:
    result, arrays = describe(inputs, device, outcome), matrices(inputs, outcome)
    with store.transaction():
        store.runs.save(record.id, "result", json.dumps(result).encode())
        store.runs.save(record.id, "model", json.dumps(outcome.trained.model.to_json()).encode())
        store.runs.save(record.id, "matrices", arrays)
