"""A run's matrices, rows and candidates as CSV."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from qkhw.data import write_csv
from qkhw.maps.drawing import angle_text
from qkhw.runs.finished import FinishedRun
from qkhw.search import Candidate, Score

# Beyond this, each matrix is tens of megabytes of text.
_MOST_ROWS_AS_CSV = 1000
_SCORES = ("balanced_accuracy", "accuracy", "f1", "bic", "loss", "cost", "C")
_NATIVE_COSTS = ("two_qubit_gates", "one_qubit_gates", "depth", "duration_seconds", "estimated_error")
_CANDIDATE_COLUMNS = (
    *("table", "position", "search", "scored", "qubits", "scaling", "gate_cost"),
    *(*_SCORES, *_NATIVE_COSTS, "circuit"),
)


def write_grams(run: FinishedRun, folder: Path) -> None:
    problem = run.inputs.problem
    grams = {
        name: each for name, each in run.matrices.items() if name not in ("labels", "test_probabilities")
    }
    arrays: dict[str, Any] = {"X": problem.X, "y": problem.y, "classes": run.model.classes, **grams}
    np.savez(folder / "gram.npz", **arrays)
    if len(problem.y) <= _MOST_ROWS_AS_CSV:
        for name, gram in grams.items():
            np.savetxt(folder / f"gram_{name}.csv", gram, fmt="%.12g", delimiter=",")


def write_rows(run: FinishedRun, folder: Path) -> None:
    data, classes = run.inputs.data, run.model.classes
    problem, votes = run.inputs.problem, run.matrices["test_probabilities"]
    predicted, probabilities = votes.argmax(axis=1), run.model.at_class_shares(votes).round(6)
    _save(
        folder / "gram_rows.csv",
        [*data.features, "label", "part"],
        (
            [*row.tolist(), classes[label], "train" if index < problem.train else "validation"]
            for index, (row, label) in enumerate(zip(problem.X, problem.y, strict=True))
        ),
    )
    _save(
        folder / "test_predictions.csv",
        [*data.features, "label", "prediction", *(f"probability of {name}" for name in classes)],
        (
            [*row.tolist(), classes[label], classes[best], *chances.tolist()]
            for row, label, best, chances in zip(
                data.test.X, data.test.y, predicted, probabilities, strict=True
            )
        ),
    )


def write_candidates(run: FinishedRun, folder: Path) -> None:
    rows = ([row.get(column) for column in _CANDIDATE_COLUMNS] for row in _candidates(run))
    _save(folder / "candidates.csv", _CANDIDATE_COLUMNS, rows)


def _candidates(run: FinishedRun) -> Iterator[dict[str, Any]]:
    for table, scored in (("finalists", run.ranking), ("trade_off", run.exploration.front)):
        for position, (each, facts) in enumerate(zip(scored, run.result["search"][table], strict=True), 1):
            yield {"table": table, "position": position} | _described(*each) | facts["native_cost"]
    for step in run.exploration.history:
        place = {"table": "history", "position": step.step, "scored": step.scored}
        yield place | _described(step.candidate, step.score) | {"search": step.search}


def _described(candidate: Candidate, score: Score) -> dict[str, Any]:
    feature_map = candidate.feature_map
    gates = (
        f"{name}{'' if angle is None else f'({angle_text(angle)})'} {' '.join(f'q{q}' for q in qubits)}"
        for name, qubits, angle in feature_map.gates
    )
    return {
        "search": candidate.search,
        "qubits": feature_map.qubits,
        "scaling": candidate.scaling.name,
        "gate_cost": feature_map.gate_cost,
        "circuit": "; ".join(gates),
    } | ({} if score.ruined else score.to_json())


def _save(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, header, rows)
