"""Jobs and their states. Every transition is one update that names the states it may leave."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qkhw.store.database import Database


class Share(NamedTuple):
    run: str
    stage: str
    executions: int
    fraction: float


class JobRecord(NamedTuple):
    tag: str
    backend: str
    paid: bool
    state: str
    shots: int
    seed: int
    round: str | None
    estimate: float
    time_limit: float
    remote_ids: tuple[str, ...] = ()
    abandoned: bool = False
    times_run: float = 1.0
    billed: float | None = None
    reason: str = ""
    ended: float | None = None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def plan(self, job: JobRecord, shares: Sequence[Share]) -> None:
        with self._db.transaction():
            self._db.change(
                "INSERT INTO jobs (tag, backend, paid, state, shots, seed, round, estimate, time_limit) "
                "VALUES (:tag, :backend, :paid, 'planned', :shots, :seed, :round, :estimate, :time_limit)",
                job._asdict(),
            )
            self.join(job.tag, shares)

    def join(self, tag: str, shares: Sequence[Share]) -> None:
        for share in shares:
            self._db.change("INSERT INTO shares VALUES (?, ?, ?, ?, ?)", [tag, *share])

    def remember(self, key: str, executions: Mapping[str, int]) -> None:
        """That these jobs, by tag, made the purchase with this key."""
        self._db.change("INSERT OR REPLACE INTO purchases VALUES (?, ?)", [key, json.dumps(executions)])

    def recall(self, key: str, run_id: str) -> dict[str, int]:
        """What `remember` was told, if every job still has or awaits its counts and is new to the run."""
        rows = self._db.query("SELECT jobs FROM purchases WHERE key = ?", [key])
        executions = json.loads(rows[0][0]) if rows else {}
        usable = self._where(
            """tag IN (SELECT value FROM json_each(?)) AND state != 'failed' AND NOT abandoned
               AND EXISTS (SELECT 1 FROM blocks WHERE job = tag)
               AND NOT EXISTS (SELECT 1 FROM shares WHERE job = tag AND run = ?)""",
            json.dumps(list(executions)),
            run_id,
        )
        return executions if len(usable) == len(executions) else {}

    def any_sent(self, backend: str, run_id: str | None = None) -> bool:
        """Whether the backend has had a job, of this run if one is given."""
        sql = """SELECT 1 FROM jobs JOIN shares ON job = tag
                 WHERE backend = ? AND state IN ('sent', 'done') AND coalesce(run = ?, 1) LIMIT 1"""
        return bool(self._db.query(sql, [backend, run_id]))

    def get(self, tag: str) -> JobRecord:
        return self._where("tag = ?", tag)[0]

    def of_run(self, run_id: str) -> list[JobRecord]:
        return self._where("tag IN (SELECT job FROM shares WHERE run = ?)", run_id)

    def runs(self, tag: str) -> list[str]:
        """Those that have a share in the job."""
        return [run for (run,) in self._db.query("SELECT DISTINCT run FROM shares WHERE job = ?", [tag])]

    def in_flight(self, backend: str) -> list[JobRecord]:
        return self._where("backend = ? AND state IN ('sending', 'sent')", backend)

    def unbilled(self, backend: str) -> list[JobRecord]:
        return self._where("backend = ? AND state IN ('done', 'failed') AND billed IS NULL", backend)

    def payers(self, tag: str) -> list[tuple[str, float]]:
        """Each account in the job, with the seconds of all its jobs still to be sent."""
        rows = self._db.query(
            """SELECT account, total(fraction * estimate)
               FROM shares JOIN jobs ON tag = job JOIN runs ON runs.id = run
               WHERE jobs.state = 'planned' GROUP BY account HAVING max(job = ?)""",
            [tag],
        )
        return [tuple(row) for row in rows]

    def start_sending(self, tag: str, time_limit: float) -> bool:
        sql = """UPDATE jobs SET state = 'sending', time_limit = ?
                 WHERE tag = ? AND state = 'planned' AND NOT abandoned"""
        return bool(self._db.change(sql, [time_limit, tag]))

    def was_not_sent(self, tag: str) -> None:
        self._db.change("UPDATE jobs SET state = 'planned' WHERE tag = ? AND state = 'sending'", [tag])

    def was_sent(self, tag: str, remote_ids: Sequence[str]) -> None:
        self._db.change(
            "UPDATE jobs SET state = 'sent', remote_ids = ? WHERE tag = ? AND state IN ('sending', 'sent')",
            [json.dumps(remote_ids), tag],
        )

    def end(self, tag: str, state: str, times_run: float, billed: float | None, reason: str = "") -> bool:
        return bool(
            self._db.change(
                "UPDATE jobs SET state = ?, times_run = ?, billed = ?, reason = ?, ended = ? "
                "WHERE tag = ? AND state IN ('planned', 'sending', 'sent')",
                [state, times_run, billed, reason, time.time(), tag],
            )
        )

    def withdraw(self, round_id: str | None, reason: str) -> None:
        """End the jobs of a round that have not been sent."""
        for job in self._where("round = ? AND state = 'planned'", round_id):
            self.end(job.tag, "failed", 0, 0, reason)

    def record_bill(self, tag: str, billed: float) -> None:
        self._db.change("UPDATE jobs SET billed = ? WHERE tag = ? AND billed IS NULL", [billed, tag])

    def abandon(self, run_id: str) -> list[JobRecord]:
        """Mark the open jobs of a cancelled run in which no live run has a share, and return them."""
        self._db.change(
            """UPDATE jobs SET abandoned = 1 WHERE state IN ('planned', 'sending', 'sent')
               AND tag IN (SELECT job FROM shares WHERE run = ?)
               AND NOT EXISTS (
                   SELECT 1 FROM shares JOIN runs ON id = run
                   WHERE job = tag AND runs.state != 'cancelled')""",
            [run_id],
        )
        return [job for job in self.of_run(run_id) if job.abandoned and job.ended is None]

    def _where(self, condition: str, *values: Any) -> list[JobRecord]:
        rows = self._db.query(f"SELECT * FROM jobs WHERE {condition} ORDER BY rowid", values)
        return [JobRecord(**{**row, "remote_ids": tuple(json.loads(row["remote_ids"]))}) for row in rows]
