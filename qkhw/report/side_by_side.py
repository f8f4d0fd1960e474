"""Runs side by side, for people: a column for each."""

from typing import Any

from qkhw.report import wording
from qkhw.report.tables import console, table
from qkhw.tasks import TASKS

_METRICS = ("balanced_accuracy", "auc", "f1", "r2", "rmse", "mae")


def print_side_by_side(compared: dict[str, Any]) -> None:
    runs = compared["runs"]
    shared = set.intersection(*(set(run["options"].items()) for run in runs))
    columns = {run["run_id"]: _column(run, shared, is_first=not at) for at, run in enumerate(runs)}
    rows = [
        {"run": name} | {run_id: column[name] for run_id, column in columns.items()}
        for name in columns[runs[0]["run_id"]]
        if any(column[name] for column in columns.values())
    ]
    console().print(table(rows))
    if any(run["against_first"] for run in runs):
        console().print(
            "\nDifferences are paired, with 95% intervals. They cover the draw of test rows, not of "
            "training rows."
        )


def _column(run: dict[str, Any], shared: set[tuple[str, str]], is_first: bool) -> dict[str, str]:
    task, model, test, comparison = TASKS[run["task"]], run["model"], run["test"], run["comparison"]
    against, paired = comparison["against"], run["against_first"]
    rival = wording.baseline_name(against, task.learner)
    unpaired = "" if is_first else "not on the same labelled rows"
    return {
        "name": run["name"] or "",
        "data": run["data"]["name"],
        "backend": run["backend"]["name"],
        "own options": " ".join(
            f"{key}={value}" for key, value in run["options"].items() if (key, value) not in shared
        ),
        "kernel": model.get("kernel", "fidelity"),
        "qubits": str(model["qubits"]),
        "two-qubit gates": str(model["native_cost"]["two_qubit_gates"]),
        "closed form": "yes" if run["closed_form"] else "no",
        "device time": f"{run['usage'].get('full_price', run['usage'])['qpu_seconds']:,.0f} s"
        + ", estimated" * run["backend"]["simulated"],
        "test rows": f"{test['rows']:,}",
        **{wording.METRIC_NAMES[name]: wording.metric_text(test, name) for name in _METRICS},
        "AUC and F1": wording.whose_metrics(classes) if (classes := run["data"]["classes"]) else "",
        "best baseline": f"{rival}, {run['baselines'][against][task.headline]:.3f}",
        "against that": _difference(comparison),
        "against the first": _difference(paired) if paired else unpaired,
        "on shared rows": f"{paired['rows']:,}" if paired and paired["rows"] < test["rows"] else "",
    }


def _difference(found: dict[str, Any]) -> str:
    low, high = (100 * each for each in found["interval"])
    return f"{found['verdict']}: {100 * found['difference']:+z.1f} points ({low:+.1f} to {high:+.1f})"
