"""A finished run as the JSON object that `--json` prints, and the arrays kept beside it."""

import io
from importlib.metadata import version
from typing import Any

import numpy as np

from qkhw.devices import Device, choose_tiles, compile_map, line, load_device
from qkhw.devices.snapshots import typical_line
from qkhw.runs.conductor import Outcome
from qkhw.runs.inputs import Inputs
from qkhw.runs.judging import cost_on
from qkhw.runs.measure_options import MeasureOptions
from qkhw.search import Candidate, ScoredCandidate, accuracy_report, baseline

_LIBRARIES = ("qkhw", "qiskit", "qiskit-aer", "qiskit-ibm-runtime", "mitiq", "scikit-learn", "numpy")


def describe(inputs: Inputs, device: Device | None, outcome: Outcome) -> dict[str, Any]:
    """All but the run's id, state and usage."""
    data, spec, trained = inputs.data, inputs.spec, outcome.trained
    best = trained.model.members[0]
    return {
        "data": {
            "name": data.name,
            "rows": data.rows,
            "dropped_rows": data.dropped_rows,
            "features": data.features,
            "classes": data.classes,
            "class_counts": data.class_counts,
            "train_rows": len(data.train),
            "validation_rows": len(data.validation),
            "notes": data.notes,
        },
        "model": _circuit(best.candidate, device)
        | {
            "C": best.classifier.C,
            "columns": len(best.columns),
            "ensemble": [m.weight for m in trained.model.members],
        },
        "validation": trained.score.to_json(),
        "test": _accuracy(inputs, trained.test.probabilities.argmax(axis=1)),
        "baselines": {
            kind: baseline_report(kind, inputs) for kind in dict.fromkeys(("rbf", *spec.baselines))
        },
        "search": {
            "scored": outcome.exploration.scored,
            "finalists": [_scored(each, device) for each in outcome.ranking],
            "trade_off": [_scored(each, device) for each in outcome.exploration.front],
        },
        "backend": _backend(inputs, device, outcome),
        "seed": spec.seed,
        "versions": {library: version(library) for library in _LIBRARIES},
    }


def matrices(inputs: Inputs, outcome: Outcome) -> bytes:
    """As .npz, what cannot be computed again: the test rows' votes, and the winner's measured matrices."""
    gram, stream = outcome.trained.gram, io.BytesIO()
    arrays: dict[str, Any] = {
        "labels": inputs.problem.y,
        "test_probabilities": outcome.trained.test.probabilities,
    }
    if gram.errors.any():
        upper = np.triu_indices(len(gram.values))
        arrays |= {
            "raw": gram.raw[upper],
            "mitigated": gram.values[upper],
            "standard_errors": gram.errors[upper],
        }
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def _circuit(candidate: Candidate, device: Device | None) -> dict[str, Any]:
    device = device or _reference_device(candidate.feature_map.qubits)
    return {
        "search": candidate.search,
        "qubits": candidate.feature_map.qubits,
        "scaling": candidate.scaling.name,
        "gate_cost": candidate.feature_map.gate_cost,
        "native_cost": cost_on(device, candidate)._asdict(),
        "native_device": device.name,
    }


def _reference_device(qubits: int) -> Device:
    """Where native cost is counted for a run on `exact`: the default device, or more of its like."""
    device = load_device(MeasureOptions().backend)
    return device if choose_tiles(device, line(qubits), 1) else typical_line(device, qubits)


def _scored(scored: ScoredCandidate, device: Device | None) -> dict[str, Any]:
    return _circuit(scored.candidate, device) | {"validation": scored.score.to_json()}


def _accuracy(inputs: Inputs, predictions: np.ndarray) -> dict[str, Any]:
    return accuracy_report(inputs.data.test.y, predictions, len(inputs.data.classes), inputs.data.test.groups)


def baseline_report(kind: str, inputs: Inputs) -> dict[str, Any]:
    data = inputs.data
    known = np.vstack([data.train.full, data.validation.full])
    predictions, settings = baseline(
        kind, known, inputs.problem.y, data.test.full, inputs.spec.seed, inputs.problem.groups
    )
    return _accuracy(inputs, predictions) | {"settings": settings}


def _backend(inputs: Inputs, device: Device | None, outcome: Outcome) -> dict[str, Any]:
    spec, effort, trained = inputs.spec, outcome.effort, outcome.trained
    facts: dict[str, Any] = {"name": spec.backend, "simulated": not spec.is_paid}
    if device is None:
        return facts
    shape = compile_map(trained.model.members[0].candidate.feature_map, device).shape
    return facts | {
        "calibrated_at": device.calibrated_at,
        "tiles": choose_tiles(device, shape, effort.tiles),
        "shots": round(trained.gram.shots) or effort.shots,
        "shots_asked_for": effort.shots,
        "new_row_shots": round(float(trained.test.shots.mean()), 1),
        "mitigation": spec.methods,
        "diagonal": float(trained.gram.raw.diagonal().mean()),
        "standard_error": float(np.sqrt(np.mean(trained.gram.errors**2))),
        "clipped_entries": trained.gram.clipped,
    }
