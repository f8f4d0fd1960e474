"""Material for a paper: the figures, the table of results, and a paragraph on the methods."""

from functools import partial
from pathlib import Path

from qkhw.report import wording
from qkhw.report.figures import drawings
from qkhw.report.figures.circuit import circuit
from qkhw.report.figures.style import rendered
from qkhw.report.paper.methods import methods_of_run
from qkhw.report.paper.references import write_methods
from qkhw.report.paper.results import write_results
from qkhw.runs.finished import FinishedRun


def write_paper(run: FinishedRun, folder: Path) -> None:
    feature_map = run.model.members[0].candidate.feature_map
    for name, draw in (drawings(run) | {"circuit": partial(circuit, feature_map)}).items():
        if document := rendered(draw, "pdf"):
            (folder / f"figure_{name}.pdf").write_bytes(document)
    figures, task = run.evidence.figures, run.model.task
    (own, test), *baselines = wording.scores_by_model(figures, task.learner).items()
    variants = {
        f"{own}, without noise": run.device and figures["ablation"]["without_noise"],
        f"{own}, without two-qubit gates": figures["ablation"]["gain"]
        and figures["ablation"]["without_entanglement"],
    }
    rows = {own: test} | {name: each for name, each in variants.items() if each} | dict(baselines)
    backend = figures["backend"]
    caption = (
        f"Results on {test['rows']:,} test rows of {figures['data']['name']}, with the quantum kernel "
        f"{wording.where_measured(backend['name'], wording.how_measured(backend))}. "
        + wording.verdict_text(figures, task.learner, task.headline_name)
    )
    write_results(rows, task.headline, run.inputs.data.classes, caption, folder / "results")
    write_methods(methods_of_run(run), run.inputs.data.notes, folder)
