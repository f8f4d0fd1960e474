"""Device time, for people."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from qkhw.report.tables import console, moment, print_table

Figures = dict[str, Any]


def print_usage(spent: Figures) -> None:
    out = console()
    out.print(
        f"Real devices: {spent['recent_seconds']:,.0f} s in the last {spent['days']} days, which leaves "
        f"{spent['left_seconds']:,.0f} s of the free {spent['free_seconds']} s; "
        f"{spent['paid_seconds']:,.0f} s in all.",
        style="bold",
    )
    out.print("This counts only this store's jobs. One without a bill yet counts at its estimate.")
    titles = {
        False: "On real devices",
        True: f"Simulated, and free: an estimated {spent['simulated_seconds']:,.0f} s",
    }
    for simulated, title in titles.items():
        if runs := [each for each in spent["runs"] if each["simulated"] == simulated]:
            out.print(f"\n{title}", style="bold")
            print_table([_row(alike, spent["days"]) for alike in _with_calls_together(runs)])


def _with_calls_together(runs: Sequence[Figures]) -> list[list[Figures]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run["run_id"] if run["kind"] == "run" else (run["kind"], run["backend"], run["name"])].append(
            run
        )
    return list(groups.values())


def _row(alike: Sequence[Figures], days: int) -> Figures:
    last = alike[-1]
    totals = {
        key: sum(each[key] for each in alike)
        for key in ("jobs", "executions", "qpu_seconds", "recent_seconds")
    }
    return {
        "run": last["run_id"] if last["kind"] == "run" else f"({len(alike):,} {last['kind']})",
        "name": last["name"],
        "started": moment(last["created"]),
        "backend": last["backend"],
        "jobs": totals["jobs"],
        "executions": totals["executions"],
        "seconds": totals["qpu_seconds"],
        **({} if last["simulated"] else {f"in {days} days": totals["recent_seconds"]}),
    }
