"""A run as `--json` shows it, read without any of the numerical libraries."""

import json
from collections import Counter
from typing import Any

from qkhw.store import RunRecord, Store, Usage


def summary(store: Store, run: RunRecord) -> dict[str, Any]:
    """Its state and usage, and its result if it has one."""
    result = store.runs.load(run.id, "result") if run.state == "done" else None
    stages = {stage: _figures(each) for stage, each in store.ledger.usage_by_stage(run.id).items()}
    usage = store.ledger.usage(run.id)._asdict() | {"by_stage": stages}
    if not any(job.paid for job in store.jobs.of_run(run.id)) and stages:
        usage["full_price"] = _figures(store.ledger.full_usage(run.id))
    balance = store.ledger.balance(run.account)
    return {
        "run_id": run.id,
        **({"name": run.name} if run.name else {}),
        "state": shown_state(store, run),
        **({"message": run.message} if run.message else {}),
        **(json.loads(result) if result else {}),
        "usage": usage,
        "budget": balance and balance.budget._asdict(),
        "open_jobs": Counter(job.state for job in store.jobs.of_run(run.id) if job.ended is None),
    }


def _figures(usage: Usage) -> dict[str, Any]:
    return {"jobs": usage.jobs, "executions": usage.executions, "qpu_seconds": usage.qpu_seconds}


def shown_state(store: Store, run: RunRecord) -> str:
    """A run that is on record as running but that no process holds was cut off."""
    return "interrupted" if run.state == "running" and not store.is_claimed(f"run-{run.id}") else run.state


def status_of(store: Store, run: RunRecord) -> dict[str, Any]:
    """The summary, with what tells one run from another in a list."""
    started_with = {key: run.spec.get(key) for key in ("data", "backend")}
    return summary(store, run) | {"kind": run.kind, "created": run.created, "started_with": started_with}
