"""Caps, and what has been spent against them."""

from __future__ import annotations

from typing import NamedTuple

from qkhw.budget import Budget
from qkhw.store.database import Database

_JOBS_FOR_PACE = 10


class Usage(NamedTuple):
    """What was bought, calibration included. Seconds are as billed, or estimated until the bill comes."""

    jobs: int = 0
    executions: int = 0
    qpu_seconds: float = 0.0
    cached_entries: int = 0


class Balance(NamedTuple):
    budget: Budget
    left: float  # if every job not yet billed takes its estimate
    surely_left: float  # if every one of them runs to its time limit


_SHARES = """
    SELECT job, run, account, stage, jobs.state, times_run, billed, paid, ended,
           coalesce(discounts.executions, shares.executions) * times_run AS executions,
           coalesce(discounts.seconds, fraction * coalesce(billed, estimate * times_run)) AS seconds,
           coalesce(discounts.seconds,
                    fraction * coalesce(billed, time_limit * max(1, json_array_length(remote_ids)))) AS most,
           shares.executions * times_run AS full_executions,
           fraction * coalesce(billed, estimate * times_run) AS full_seconds
    FROM shares JOIN jobs ON tag = job JOIN runs ON runs.id = run LEFT JOIN discounts USING (job, run)
"""


class Ledger:
    def __init__(self, database: Database) -> None:
        self._db = database

    def set_budget(self, account: str, budget: Budget) -> None:
        self._db.change("UPDATE accounts SET cap = ?, unit = ? WHERE id = ?", [*budget, account])

    def balance(self, account: str) -> Balance | None:
        """None for an account without a cap."""
        accounts = self._db.query("SELECT cap, unit FROM accounts WHERE id = ? AND cap NOT NULL", [account])
        if not accounts:
            return None
        budget = Budget(*accounts[0])
        ((executions, expected, most),) = self._db.query(
            f"SELECT total(executions), total(seconds), total(most) FROM ({_SHARES}) WHERE account = ?",
            [account],
        )
        return Balance(
            budget, budget.cap - budget.cost(expected, executions), budget.cap - budget.cost(most, executions)
        )

    def usage(self, run_or_account: str) -> Usage:
        ((hits,),) = self._db.query(
            "SELECT total(entries) FROM cache_hits JOIN runs ON id = run WHERE ? IN (id, account)",
            [run_or_account],
        )
        bought = self._total("", "? IN (run, account)", run_or_account)
        return bought._replace(cached_entries=int(hits))

    def full_usage(self, run_id: str) -> Usage:
        """Without the discounts that the cache gives a simulated run."""
        return self._total("full_", "run = ?", run_id)

    def usage_by_stage(self, run_id: str) -> dict[str, Usage]:
        stages = self._db.query(
            "SELECT stage FROM shares WHERE run = ? GROUP BY 1 ORDER BY min(rowid)", [run_id]
        )
        return {stage: self._total("", "run = ? AND stage = ?", run_id, stage) for (stage,) in stages}

    def paid_since(self, moment: float) -> dict[str, float]:
        """By run, a real device's seconds in jobs that ended after a time or have yet to end."""
        rows = self._db.query(
            f"""SELECT run, total(seconds) FROM ({_SHARES})
                WHERE paid AND state != 'planned' AND (ended IS NULL OR ended > ?) GROUP BY run""",
            [moment],
        )
        return {run: round(seconds, 3) for run, seconds in rows}

    def record_discount(self, tag: str, run_id: str, executions: int, seconds: float) -> None:
        self._db.change("INSERT INTO discounts VALUES (?, ?, ?, ?)", [tag, run_id, executions, seconds])

    def record_cache_hits(self, run_id: str, request: str, entries: int) -> None:
        """Named by request, so that a replay counts nothing twice."""
        self._db.change("INSERT OR REPLACE INTO cache_hits VALUES (?, ?, ?)", [run_id, request, entries])

    def pace(self, backend: str) -> float:
        """How much more than estimated this backend has lately billed; never below 1."""
        ((ratio,),) = self._db.query(
            """SELECT total(billed / times_run) / total(estimate) FROM (
                   SELECT * FROM jobs WHERE backend = ? AND paid AND billed > 0 AND times_run > 0
                   ORDER BY ended DESC LIMIT ?)""",
            [backend, _JOBS_FOR_PACE],
        )
        return max(ratio or 1.0, 1.0)

    def _total(self, prefix: str, condition: str, *values: str) -> Usage:
        ((jobs, executions, seconds),) = self._db.query(
            f"""SELECT count(DISTINCT job), total({prefix}executions), total({prefix}seconds) FROM ({_SHARES})
                WHERE state != 'planned' AND (times_run > 0 OR billed > 0)
                AND {prefix}seconds + {prefix}executions > 0 AND {condition}""",
            values,
        )
        return Usage(jobs, round(executions), round(seconds, 3))
