"""Filling the report's templates."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from qkhw.budget import Budget
from qkhw.data.wording import counted
from qkhw.devices.overview import details
from qkhw.report.html import charts, chip, grams, qubits
from qkhw.report.html.boundary import decision_boundary
from qkhw.report.html.circuit import diagram
from qkhw.report.job_file import job_file
from qkhw.report.terminal import (
    FOUND_BY,
    METRIC_NAMES,
    distances_text,
    settings_text,
    spending,
    truncation_text,
)
from qkhw.runs.finished import FinishedRun


def render(run: FinishedRun) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"f": format, "counted": counted}
    result, exploration, task = run.result, run.exploration, run.model.task
    kernel, error = run.model.members[0].candidate.kernel, result["backend"].get("simulation_error")
    found = result["backend"].get("distances", {})
    scores = {"Quantum kernel": result["test"]} | {
        f"Tuned {'RBF' if kind == 'rbf' else kind} {task.learner}": each
        for kind, each in result["baselines"].items()
    }
    return templates.get_template("report.html").render(
        result | _on_device(run) | _on_test_rows(run, scores),
        found_by=FOUND_BY,
        spec=run.inputs.spec,
        job_file=job_file(run.inputs, whole_paths=False),
        scores=scores,
        kernel=kernel,
        settings=settings_text(kernel.settings()),
        distances=distances_text(found) if "rehearsed_from_exact" in found else None,
        truncation=truncation_text(error) if error else None,
        qubits_chart=qubits.contributions(run.expectations, kernel.settings().get("weights")),
        headline=task.headline,
        headline_name=task.headline_name,
        members=[(member, diagram(member.candidate.feature_map)) for member in run.model.members],
        progress_chart=charts.progress(exploration.history, task),
        trade_off_chart=charts.trade_off(exploration.front, run.ranking, run.device is not None, task),
        grams=grams.pictured(run.matrices, run.inputs.data.classes, run.inputs.known),
        gram_errors=grams.errors(run.matrices),
    )


def _on_test_rows(run: FinishedRun, scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    data = run.inputs.data
    if not data.classes:
        task, outputs = run.model.task, run.test_outputs
        *_, low, high = task.details(outputs).values()
        chart = charts.parity_and_residuals(data.test.y, task.predictions(outputs), low, high)
        return {"metric_names": METRIC_NAMES, "parity_chart": chart}
    return {
        "verdict": _verdict(scores),
        "accuracy_chart": charts.accuracies(scores),
        "boundary_chart": decision_boundary(run),
    }


def _on_device(run: FinishedRun) -> dict[str, Any]:
    if run.device is None:
        return {"device": None}
    backend, budget, winner = run.result["backend"], run.result["budget"], run.model.members[0].candidate
    return {
        "device": details(run.device),
        "chip_chart": chip.picture(
            run.device,
            backend["tiles"],
            winner.kernel.programs(winner.feature_map, run.device)[0].shape.edges,
        ),
        "spent": spending(run.result["usage"], backend["simulated"]),
        "cap": budget and Budget(**budget).show(budget["cap"]),
    }


def _verdict(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """How the quantum kernel, which comes first, stands against the strongest baseline."""
    (_, quantum), *baselines = scores.items()
    name, rival = max(baselines, key=lambda pair: pair[1]["balanced_accuracy"])
    lows, highs = zip(quantum["interval"], rival["interval"], strict=True)
    return {
        "name": name,
        "rival": rival,
        "lead": quantum["balanced_accuracy"] - rival["balanced_accuracy"],
        "overlap": max(lows) <= min(highs),
    }
