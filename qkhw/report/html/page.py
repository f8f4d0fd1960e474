"""Filling the report's templates."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from qkhw.budget import Budget
from qkhw.data.wording import counted
from qkhw.devices.overview import details
from qkhw.report import wording
from qkhw.report.figures import drawings, grams
from qkhw.report.figures.diagram import diagram
from qkhw.report.figures.style import rendered
from qkhw.report.job_file import job_file
from qkhw.runs.ablation import closed_form_text
from qkhw.runs.finished import FinishedRun


def render(run: FinishedRun) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"f": format, "counted": counted, "capital": wording.capital}
    figures, task, winner = run.evidence.figures, run.model.task, run.model.members[0].candidate
    error, found = figures["backend"].get("simulation_error"), figures["backend"].get("distances", {})
    return templates.get_template("report.html").render(
        figures | _on_device(run),
        wording=wording,
        spec=run.inputs.spec,
        job_file=job_file(run.inputs, whole_paths=False),
        verdict=wording.verdict_text(figures, task.learner, task.headline_name),
        rival=wording.baseline_name(figures["comparison"]["against"], task.learner),
        scores=wording.scores_by_model(figures, task.learner),
        classes=wording.class_names(run.inputs.data.classes),
        nature=closed_form_text(figures["closed_form"], winner.can_simulate),
        kernel=winner.kernel,
        distances=wording.distances_text(found) if "rehearsed_from_exact" in found else None,
        truncation=wording.truncation_text(error) if error else None,
        headline=task.headline,
        headline_name=task.headline_name,
        members=[(member, diagram(member.candidate.feature_map)) for member in run.model.members],
        charts=_charts(run),
        gram_kinds=grams.kinds(run.matrices),
        rows_pictured=grams.MOST_ROWS,
        gram_errors=grams.errors(run.matrices),
    )


def _charts(run: FinishedRun) -> dict[str, Markup]:
    """As <svg> elements, whose text matplotlib has escaped."""
    documents = {name: rendered(draw, "svg") for name, draw in drawings(run).items()}
    return {name: Markup(svg[svg.index(b"<svg") :].decode()) for name, svg in documents.items() if svg}


def _on_device(run: FinishedRun) -> dict[str, Any]:
    if run.device is None:
        return {"device": None}
    budget = run.result["budget"]
    return {
        "device": details(run.device),
        "spent": wording.spending(run.result["usage"], run.result["backend"]["simulated"]),
        "cap": budget and Budget(**budget).show(budget["cap"]),
    }
