"""Finished runs beside each other, and each one's paired difference from the first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qkhw.runs.finished import FinishedRun
from qkhw.store.chosen import chosen_options, defaults

_KEYS = (
    "run_id",
    "name",
    "task",
    "data",
    "model",
    "test",
    "baselines",
    "comparison",
    "closed_form",
    "ablation",
    "usage",
)


def side_by_side(runs: Sequence[FinishedRun]) -> dict[str, Any]:
    """As `qkhw compare --json` prints it."""
    specs = [run.inputs.spec.model_dump(mode="json") for run in runs]
    if len({(_tested_file(run), run.inputs.data.preprocessor.label_at) for run in runs}) == 1:
        specs = [spec | {"label": None} for spec in specs]  # one column, whether it was named or not
    options = [chosen_options(spec, defaults()) for spec in specs]
    return {
        "runs": [
            {key: run.evidence.figures.get(key) for key in _KEYS}
            | {
                "backend": {key: run.result["backend"][key] for key in ("name", "simulated")},
                "options": own,
                "against_first": _difference(run, runs[0]) if at else None,
            }
            for at, (run, own) in enumerate(zip(runs, options, strict=True))
        ]
    }


def _difference(run: FinishedRun, first: FinishedRun) -> dict[str, Any] | None:
    """On the test rows that both have. None unless those are at least half of the smaller set."""
    task, ours, theirs = run.model.task, run.inputs.data.test, first.inputs.data.test
    if task.name != first.model.task.name or run.inputs.data.classes != first.inputs.data.classes:
        return None
    own: np.ndarray
    other: np.ndarray
    if np.array_equal(ours.full, theirs.full):
        own = other = np.arange(len(ours))
    elif _tested_file(run) == _tested_file(first) and ours.lines.all() and theirs.lines.all():
        _, own, other = np.intersect1d(ours.lines, theirs.lines, return_indices=True)
    else:
        return None
    if 2 * len(own) < min(len(ours), len(theirs)) or not np.array_equal(ours.y[own], theirs.y[other]):
        return None
    answers = task.predictions(run.test_outputs)[own], task.predictions(first.test_outputs)[other]
    difference = task.compared(ours.y[own], *answers, ours.groups[own])
    return {"rows": len(own), "metric": task.headline, **difference.to_json()}


def _tested_file(run: FinishedRun) -> tuple[str, str | None]:
    """Its checksum or a built-in set's name, and a workbook's sheet."""
    file = run.inputs.files.get("test") or run.inputs.files.get("data")
    return file.sha256 if file else run.inputs.spec.data, run.inputs.spec.sheet
