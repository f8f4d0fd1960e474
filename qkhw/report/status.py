"""The table of runs, printed once or kept up to date."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any

from rich.console import Group

from qkhw.report.tables import console, moment, table
from qkhw.store import JobRecord


class StatusView(ExitStack):
    def __init__(self, live: bool) -> None:
        super().__init__()
        self._console, self._live, self._shown = console(), None, None
        if live and self._console.is_terminal:
            from rich.live import Live

            self._live = self.enter_context(Live(console=self._console))

    def show(self, statuses: Sequence[dict[str, Any]], jobs: Sequence[JobRecord]) -> None:
        rows: Any = (list(map(_run_row, statuses)), list(map(_job_row, jobs)))
        view = Group(table(rows[0]), *(["", table(rows[1])] if jobs else []))
        if self._live:
            self._live.update(view)
        elif rows != self._shown:
            self._console.print(view)
        self._shown = rows


def _run_row(status: dict[str, Any]) -> dict[str, Any]:
    usage, started_with = status["usage"], status["started_with"]
    return {
        "run": status["run_id"],
        "started": moment(status["created"]),
        "data": PurePath(started_with["data"]).name if status["kind"] == "run" else f"({status['kind']})",
        "backend": started_with["backend"],
        "state": status["state"],
        "jobs": usage["jobs"],
        "seconds": usage["qpu_seconds"],
        "note": _test_figure(status["test"]) if "test" in status else status.get("message", ""),
    }


def _test_figure(test: dict[str, Any]) -> str:
    if "balanced_accuracy" in test:
        return f"test {test['balanced_accuracy']:.3f}"
    name = next(key for key in test if key != "rows")
    return f"test {name} {test[name]:.4g}"


def _job_row(job: JobRecord) -> dict[str, Any]:
    return {
        "job": ", ".join(job.remote_ids) or job.tag,
        "state": job.state,
        "shots": job.shots,
        "estimated_s": job.estimate,
        "billed_s": job.billed if job.paid else None,
        "note": job.reason,
    }
