"""Device time by run, and over the days that IBM's free allowance counts."""

import time
from typing import Any

from qkhw.budget import FREE_MONTH_DAYS, FREE_MONTH_SECONDS
from qkhw.store import Store
from qkhw.store.summary import shown_state

_SECONDS_IN_A_DAY = 86_400


def spending(store: Store) -> dict[str, Any]:
    """As `qkhw usage --json` prints it. Simulated time is an estimate, and counts against no allowance."""
    paid, recent = (
        store.ledger.paid_since(each) for each in (0, time.time() - FREE_MONTH_DAYS * _SECONDS_IN_A_DAY)
    )
    runs: list[dict[str, Any]] = [
        {
            "run_id": run.id,
            "name": run.name,
            "kind": run.kind,
            "created": run.created,
            "state": shown_state(store, run),
            "backend": run.spec.get("backend"),
            "simulated": run.id not in paid,
            "jobs": usage.jobs,
            "executions": usage.executions,
            "qpu_seconds": usage.qpu_seconds,
            "recent_seconds": recent.get(run.id, 0.0),
        }
        for run in store.runs.all()
        if (usage := store.ledger.usage(run.id)).jobs
    ]
    used = round(sum(recent.values()), 3)
    return {
        "days": FREE_MONTH_DAYS,
        "recent_seconds": used,
        "free_seconds": FREE_MONTH_SECONDS,
        "left_seconds": max(FREE_MONTH_SECONDS - used, 0),
        "paid_seconds": round(sum(paid.values()), 3),
        "simulated_seconds": round(sum(each["qpu_seconds"] for each in runs if each["simulated"]), 3),
        "runs": runs,
    }
