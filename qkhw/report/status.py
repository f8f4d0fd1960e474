"""The table of runs, printed once or kept up to date."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any

from rich.console import Group
from rich.text import Text

from qkhw.report.tables import console, moment, shortened, table
from qkhw.store import JobRecord, RunRecord, Store
from qkhw.store.chosen import chosen_for

_MOST_OPTIONS, _LONGEST_VALUE = 5, 20

Status = dict[str, Any]


class StatusView(ExitStack):
    def __init__(self, store: Store, live: bool, folds_calls: bool) -> None:
        super().__init__()
        self._store = store
        self._console, self._live, self._shown, self._folds_calls = console(), None, None, folds_calls
        if live and self._console.is_terminal:
            from rich.live import Live

            self._live = self.enter_context(Live(console=self._console))

    def show(self, runs: Sequence[RunRecord], statuses: Sequence[Status], jobs: Sequence[JobRecord]) -> None:
        folded = [each for each in statuses if self._folds_calls and _is_a_spent_call(each)]
        hidden = {each["run_id"] for each in folded}
        listed = [(run, each) for run, each in zip(runs, statuses, strict=True) if run.id not in hidden]
        options = _telling_options([chosen_for(self._store, run) for run, _ in listed])
        rows = [_run_row(status, own) for (_, status), own in zip(listed, options, strict=True)]
        shown: Any = (_without_empty_columns(rows), _calls_text(folded), list(map(_job_row, jobs)))
        view = Group(
            *[table(shown[0])] * bool(rows or not folded),
            *[Text(shown[1])] * bool(folded),
            *(["", table(shown[2])] if jobs else []),
        )
        if self._live:
            self._live.update(view)
        elif shown != self._shown:
            self._console.print(view)
        self._shown = shown


def _is_a_spent_call(status: Status) -> bool:
    """Such as a fit or a prediction, unless it is at work or a device may still bill for it."""
    return status["kind"] != "run" and status["state"] != "running" and not status["open_jobs"]


def _calls_text(calls: Sequence[Status]) -> str:
    kinds = Counter(each["kind"] for each in calls)
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    unfinished = sum(each["state"] != "done" for each in calls)
    return f"Other calls: {listed}{f' ({unfinished:,} unfinished)' * bool(unfinished)}; --all lists them."


def _telling_options(chosen: Sequence[dict[str, str]]) -> list[str]:
    """Those that fewest of the runs share come first."""
    sharers, texts = Counter(pair for own in chosen for pair in own.items()), []
    for own in chosen:
        pairs = sorted(own.items(), key=sharers.__getitem__)
        words = [f"{key}={shortened(value, _LONGEST_VALUE)}" for key, value in pairs[:_MOST_OPTIONS]]
        texts.append(" ".join(words + ["…"] * (len(pairs) > _MOST_OPTIONS)))
    return texts


def _run_row(status: Status, options: str) -> dict[str, Any]:
    usage, started_with = status["usage"], status["started_with"]
    note = _test_figure(status["test"]) if "test" in status else status.get("message", "")
    return {
        "run": status["run_id"],
        "name": status.get("name", ""),
        "started": moment(status["created"]),
        "data": PurePath(started_with["data"]).name if status["kind"] == "run" else f"({status['kind']})",
        "backend": started_with["backend"],
        "options": options,
        "state": status["state"],
        "jobs": usage["jobs"],
        "seconds": usage["qpu_seconds"],
        "note": f"{note}, {status['comparison']['verdict']}" if "comparison" in status else note,
    }


def _without_empty_columns(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    used = {key for row in rows for key, value in row.items() if value != ""}
    return [{key: value for key, value in row.items() if key in used} for row in rows]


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
