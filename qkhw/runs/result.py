"""A finished run and a plan as the JSON objects that `--json` prints, and the arrays kept beside them."""

import io
import json
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from qkhw.budget import FREE_MONTH_SECONDS
from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import Price
from qkhw.runs.ablation import is_entangled
from qkhw.runs.budgeting import Quote, ShotPlan
from qkhw.runs.distances import distances
from qkhw.runs.evidence import Evidence, evidence
from qkhw.runs.inputs import Inputs
from qkhw.runs.problems import reference_device, roomier_device
from qkhw.runs.screening import tiles_of
from qkhw.runs.training import Trained
from qkhw.search import Candidate, Exploration, ScoredCandidate
from qkhw.store import RunRecord, Store

_LIBRARIES = ("qkhw", "qiskit", "qiskit-aer", "qiskit-ibm-runtime", "mitiq", "scikit-learn", "numpy")


class Outcome(NamedTuple):
    """All that the pipeline found."""

    device: Device | None
    exploration: Exploration
    ranking: list[ScoredCandidate]
    shot_plan: ShotPlan
    trained: Trained


class Outlook(NamedTuple):
    """What a plan expects of the candidate that leads on the device's model."""

    leader: Candidate
    signal: float
    objections: list[str]  # for which a run would refuse it
    forecast: tuple[float, float] | None  # its validation figure without noise, and what noise will cost
    options: list[dict[str, Any]]
    advice: str | None  # if no plan fits


def save_result(store: Store, run: RunRecord, inputs: Inputs, outcome: Outcome) -> None:
    inputs, trained = inputs.tested_on(outcome.shot_plan.test_rows), outcome.trained
    kernel = trained.model.members[0].candidate.kernel
    found = evidence(
        inputs, outcome.ranking, trained.test.outputs, lambda: kernel.repaired(trained.gram).matrix
    )
    result, arrays = _described(inputs, outcome, found), _matrices(outcome, found)
    with store.transaction():
        store.runs.save(run.id, "result", json.dumps(result).encode())
        store.runs.save(run.id, "model", json.dumps(outcome.trained.model.to_json()).encode())
        store.runs.save(run.id, "matrices", arrays)


def describe_plan(
    inputs: Inputs, quote: Quote, left: Price, full: Price, outlook: Outlook | None
) -> dict[str, Any]:
    shot_plan = quote.shot_plan
    on_device = outlook and {
        "kernel": outlook.leader.kernel.name,
        "method": outlook.leader.kernel.settings().get("method"),
        "qubits": outlook.leader.feature_map.qubits,
        "closed_form": not is_entangled(outlook.leader, inputs),
        "can_simulate": outlook.leader.can_simulate,
        "shots": shot_plan.shots,
        "tiles": shot_plan.tiles,
        "finalists": shot_plan.entrants,
        "expected_signal": outlook.signal,
        "made_up_matrices": left.made_up or full.made_up,
        "objections": outlook.objections,
        "test_rows": len(inputs.tested_on(shot_plan.test_rows).data.test),
        "share_of_month": left.qpu_seconds / FREE_MONTH_SECONDS,
        "metric": inputs.task.headline,
        "forecast_loss": outlook.forecast and outlook.forecast[1],
        "forecast_accuracy": outlook.forecast and outlook.forecast[0] - outlook.forecast[1],
        "options": outlook.options,
        "advice": outlook.advice,
    }
    return {
        "backend": inputs.spec.backend,
        "budget": inputs.spec.budget,
        "fits": quote.exceeded is None,
        "entries": left.entries,
        "cached_entries": left.cached_entries,
        **_figures(left),
        "full_price": _figures(full),
        **(on_device or {}),
    }


def _figures(price: Price) -> dict[str, Any]:
    return {
        "jobs": price.jobs,
        "executions": price.executions,
        "qpu_seconds": round(price.qpu_seconds, 1),
        "by_stage": dict(price.by_stage),
    }


def _described(inputs: Inputs, outcome: Outcome, found: Evidence) -> dict[str, Any]:
    """All but the run's id, state and usage."""
    data, spec, trained, device = inputs.data, inputs.spec, outcome.trained, outcome.device
    best = trained.model.members[0]
    return {
        "task": inputs.task.name,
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
            "entangled": is_entangled(best.candidate, inputs),
            **({"trained": dict(best.candidate.trained)} if best.candidate.trained else {}),
            "C": best.head.C,
            "columns": len(best.columns if best.landmarks is None else best.landmarks),
            "ensemble": [m.weight for m in trained.model.members],
        },
        "validation": trained.score.to_json(),
        **found.figures,
        "search": {
            "scored": outcome.exploration.scored,
            "finalists": [_scored(each, device) for each in outcome.ranking],
            "trade_off": [_scored(each, device) for each in outcome.exploration.front],
            "kernels": [_scored(each, device) for each in outcome.exploration.rivals],
        },
        "backend": _backend(inputs, outcome),
        "seed": spec.seed,
        "versions": {library: version(library) for library in _LIBRARIES},
    }


def _matrices(outcome: Outcome, found: Evidence) -> bytes:
    """As .npz, every model's answers for the test rows, and the winner's measured matrices."""
    gram, stream = outcome.trained.gram, io.BytesIO()
    arrays: dict[str, Any] = {"test_outputs": outcome.trained.test.outputs, **found.arrays}
    if gram.errors.any():
        upper = np.triu_indices(len(gram.values))
        arrays |= {
            "raw": gram.raw[upper],
            "mitigated": gram.values[upper],
            "standard_errors": gram.errors[upper],
        }
    singly = {
        "expectations": gram.expectations,
        "expectation_errors": gram.expectation_errors,
        "test_expectations": outcome.trained.test.expectations,
    }
    arrays |= {name: array for name, array in singly.items() if array is not None}
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def _circuit(candidate: Candidate, device: Device | None) -> dict[str, Any]:
    device = device or _device_to_cost_on(candidate)
    return {
        **candidate.kernel.to_json(),
        "search": candidate.search,
        "qubits": candidate.feature_map.qubits,
        "scaling": candidate.scaling.name,
        "fitted_angles": candidate.angles,
        "gate_cost": candidate.feature_map.gate_cost,
        "native_cost": candidate.kernel.native_cost(candidate.feature_map, device)._asdict(),
        "native_device": device.name,
    }


def _device_to_cost_on(candidate: Candidate) -> Device:
    try:
        tiles_of(candidate, reference_device(), 1)
    except InputError:
        return roomier_device(candidate.feature_map.qubits)
    return reference_device()


def _scored(scored: ScoredCandidate, device: Device | None) -> dict[str, Any]:
    return _circuit(scored.candidate, device) | {"validation": scored.score.to_json()}


def _backend(inputs: Inputs, outcome: Outcome) -> dict[str, Any]:
    spec, device, shot_plan, trained = inputs.spec, outcome.device, outcome.shot_plan, outcome.trained
    facts: dict[str, Any] = {"name": spec.backend, "simulated": not inputs.backend.remote}
    if trained.gram.simulation_error:
        facts["simulation_error"] = trained.gram.simulation_error
    if device is None:
        return facts
    winner = trained.model.members[0].candidate
    is_coupled = winner.kernel.programs(winner.feature_map, device)[0].coupled
    return facts | {
        "calibrated_at": device.calibrated_at,
        "tiles": tiles_of(winner, device, shot_plan.tiles),
        "expected_signal": winner.kernel.survival(winner.feature_map, device),
        "shots": round(trained.gram.shots) or shot_plan.shots,
        "shots_asked_for": shot_plan.shots,
        "new_row_shots": round(float(trained.test.shots.mean()), 1),
        "mitigation": winner.kernel.mitigation(spec).name,
        "twirling": bool(is_coupled if spec.twirling is None else spec.twirling),
        "diagonal": float(trained.gram.raw.diagonal().mean()),
        "standard_error": float(np.sqrt(np.mean(trained.gram.errors**2))),
        "clipped_entries": trained.gram.clipped,
        **({} if inputs.backend.remote else {"noise": spec.noise}),
        "forecast_loss": shot_plan.loss,
        "distances": distances(inputs, device, trained),
    }
