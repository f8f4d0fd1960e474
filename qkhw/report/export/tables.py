"""A run's matrices, rows and candidates as CSV."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from qkhw.data import write_csv
from qkhw.maps.drawing import gates_text
from qkhw.runs.evidence import PREDICTIONS_OF
from qkhw.runs.finished import FinishedRun
from qkhw.search import Candidate, Score
from qkhw.tasks import KnownRows

# Beyond this, each matrix is tens of megabytes of text.
_MOST_ROWS_AS_CSV = 1000
_NATIVE_COSTS = ("two_qubit_gates", "one_qubit_gates", "depth", "duration_seconds", "estimated_error")
_SCORES = ("bic", "loss", "cost", "C")


def write_grams(run: FinishedRun, folder: Path) -> None:
    known = run.inputs.known
    arrays: dict[str, Any] = {"X": known.X, "y": known.y, **run.matrices, **run.expectations}
    if classes := run.inputs.data.classes:
        arrays["classes"] = classes
    np.savez(folder / "gram.npz", **arrays)
    if len(known) <= _MOST_ROWS_AS_CSV:
        for name, gram in run.matrices.items():
            np.savetxt(folder / f"gram_{name}.csv", gram, fmt="%.12g", delimiter=",")


def write_expectations(run: FinishedRun, folder: Path) -> None:
    """A line for each row of gram_rows.csv, and then of test_predictions.csv."""
    found, known = run.expectations, run.inputs.known
    if not found:
        return
    values = np.vstack([found[name] for name in ("expectations", "test_expectations") if name in found])
    names = run.model.members[0].candidate.kernel.value_names
    parts = [*_parts(known), *["test"] * (len(values) - len(known))]
    _save(
        folder / "expectations.csv",
        ["part", *(f"{name}{qubit}" for qubit in range(values.shape[1]) for name in names)],
        ([part, *row.ravel().round(10).tolist()] for part, row in zip(parts, values, strict=True)),
    )


def _parts(known: KnownRows) -> list[str]:
    return ["train"] * known.train + ["validation"] * (len(known) - known.train)


def write_rows(run: FinishedRun, folder: Path) -> None:
    data, known, task = run.inputs.data, run.inputs.known, run.model.task
    lines = _source_rows(np.concatenate([data.train.lines, data.validation.lines]))
    _save(
        folder / "gram_rows.csv",
        _header(data.features, ["label", "part", "source_row"]),
        zip(*known.X.T.tolist(), task.shown(known.y), _parts(known), lines, strict=True),
    )
    figures, arrays = run.evidence
    columns = {
        "label": task.shown(data.test.y),
        "prediction": task.shown(task.predictions(run.test_outputs)),
        **{name: each.tolist() for name, each in task.details(run.test_outputs).items()},
        "source_row": _source_rows(data.test.lines),
        **{f"baseline_{kind}": task.shown(arrays[PREDICTIONS_OF + kind]) for kind in figures["baselines"]},
    }
    _save(
        folder / "test_predictions.csv",
        _header(data.features, list(columns)),
        zip(*data.test.X.T.tolist(), *columns.values(), strict=True),
    )


def _header(features: Iterable[str], own: list[str]) -> list[str]:
    """A feature called "label" must not be read back as the label."""
    return [*(f"{name} (feature)" if name in own else name for name in features), *own]


def _source_rows(lines: np.ndarray) -> list[int | None]:
    return [line or None for line in lines.tolist()]


def write_diagnostics(run: FinishedRun, folder: Path) -> None:
    """What the diagnostics were computed from."""
    found = run.diagnosis
    matrices: dict[str, Any] = {name: each.gram for name, each in found.spectra.items()}
    np.savez(folder / "diagnostics.npz", rows=found.rows, targets=found.targets, **matrices)


def write_candidates(run: FinishedRun, folder: Path) -> None:
    score = run.ranking[0].score
    metrics = dict.fromkeys([run.model.task.headline, *score.metrics])
    header = [
        *("table", "position", "search", "scored", "qubits", "scaling", "gate_cost"),
        *(*metrics, *_SCORES, *_NATIVE_COSTS, "circuit", "kernel", "gamma"),
    ]
    _save(folder / "candidates.csv", header, ([row.get(name) for name in header] for row in _candidates(run)))


def _candidates(run: FinishedRun) -> Iterator[dict[str, Any]]:
    for table, scored in (("finalists", run.ranking), ("trade_off", run.exploration.front)):
        for position, (each, facts) in enumerate(zip(scored, run.result["search"][table], strict=True), 1):
            yield {"table": table, "position": position} | _described(*each) | facts["native_cost"]
    for step in run.exploration.history:
        place = {"table": "history", "position": step.step, "scored": step.scored}
        yield place | _described(step.candidate, step.score) | {"search": step.search}


def _described(candidate: Candidate, score: Score) -> dict[str, Any]:
    feature_map = candidate.feature_map
    return {
        "search": candidate.search,
        "qubits": feature_map.qubits,
        "scaling": candidate.scaling.name,
        "gate_cost": feature_map.gate_cost,
        "circuit": gates_text(feature_map),
        **candidate.kernel.to_json(),
    } | ({} if score.ruined else score.to_json())


def _save(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, header, rows)
