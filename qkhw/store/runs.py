"""Runs, their states and what they have stored."""

import json
import secrets
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from qkhw.errors import InputError
from qkhw.store.database import Database

UNFINISHED = ("queued", "running", "paused", "failed")


class RunRecord(NamedTuple):
    id: str
    kind: str  # "run" for the pipeline, which workers serve; others only hold the spending of a measurement
    account: str
    state: str
    spec: dict[str, Any]
    created: float
    message: str
    attempts: int
    predates_twirling: bool

    @property
    def name(self) -> str | None:
        return self.spec.get("name")


class Runs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def create(
        self,
        kind: str,
        spec: Mapping[str, Any],
        state: str,
        account: str | None = None,
        artifacts: Mapping[str, bytes] | None = None,
    ) -> RunRecord:
        run_id = secrets.token_hex(4)
        with self._db.transaction():
            self._db.change("INSERT OR IGNORE INTO accounts (id) VALUES (?)", [account or run_id])
            self._db.change(
                "INSERT INTO runs (id, kind, account, state, spec, created) VALUES (?, ?, ?, ?, ?, ?)",
                [run_id, kind, account or run_id, state, json.dumps(spec), time.time()],
            )
            for name, value in (artifacts or {}).items():
                self.save(run_id, name, value)
        return self.get(run_id)

    def get(self, run_id: str) -> RunRecord:
        """The run with this id, or else the latest of this name, or else the only one whose id starts so."""
        rows = self._db.query("SELECT * FROM runs WHERE id >= :id AND id < :id || '~'", {"id": run_id})
        if not any(row["id"] == run_id for row in rows) and (named := self.named(run_id)):
            return named
        if len(rows) != 1 or not run_id:
            problem = "several runs start with" if rows else "there is no run"
            raise InputError(f"{problem} {run_id!r} in {self._db.folder}; `qkhw status` lists the runs")
        return _record(rows[0])

    def named(self, name: str) -> RunRecord | None:
        """An estimator's fit, which has no result to show, never takes a name from a run."""
        sql = (
            "SELECT * FROM runs WHERE json_extract(spec, '$.name') = ? ORDER BY kind = 'run' DESC, rowid "
            "DESC LIMIT 1"
        )
        return next(map(_record, self._db.query(sql, [name.strip()])), None)

    def all(self, *states: str) -> list[RunRecord]:
        """Oldest first; only those in `states` if any are given."""
        rows = self._db.query(
            "SELECT * FROM runs WHERE :states = '[]' OR state IN (SELECT value FROM json_each(:states)) "
            "ORDER BY rowid",
            {"states": json.dumps(states)},
        )
        return [_record(row) for row in rows]

    def move(self, run_id: str, leaving: tuple[str, ...], state: str, message: str = "") -> bool:
        """False if the run was in none of the states that this step may leave."""
        return bool(
            self._db.change(
                "UPDATE runs SET state = :state, message = :message, "
                "attempts = attempts + (:state = 'running') "
                "WHERE id = :id AND state IN (SELECT value FROM json_each(:leaving))",
                {"state": state, "message": message, "id": run_id, "leaving": json.dumps(leaving)},
            )
        )

    def replace_budget(self, run_id: str, budget: str) -> None:
        """Among the options of a run that was started with one."""
        self._db.change(
            "UPDATE runs SET spec = json_set(spec, '$.budget', ?) "
            "WHERE id = ? AND json_extract(spec, '$.budget') IS NOT NULL",
            [budget, run_id],
        )

    def note(self, run_id: str, message: str) -> bool:
        """Say what a running run is doing. False if it is no longer running."""
        sql = "UPDATE runs SET message = ? WHERE id = ? AND state = 'running'"
        return bool(self._db.change(sql, [message, run_id]))

    def save(self, run_id: str, name: str, value: bytes) -> None:
        self._db.change("INSERT OR REPLACE INTO artifacts VALUES (?, ?, ?)", [run_id, name, value])

    def load(self, run_id: str, name: str) -> bytes | None:
        rows = self._db.query("SELECT value FROM artifacts WHERE run = ? AND name = ?", [run_id, name])
        return rows[0][0] if rows else None


def _record(row: Any) -> RunRecord:
    return RunRecord(**{**row, "spec": json.loads(row["spec"])})
