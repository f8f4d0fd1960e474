"""Every figure of a finished run, for the report and for the export."""

from functools import partial

from qkhw.report.figures import charts, chip, classes, grams, qubits, spectra
from qkhw.report.figures.boundary import decision_boundary
from qkhw.report.figures.style import Drawing
from qkhw.report.wording import QUANTUM, baseline_name, class_names, scores_by_model
from qkhw.runs.evidence import RIVAL_OUTPUTS
from qkhw.runs.finished import FinishedRun


def drawings(run: FinishedRun) -> dict[str, Drawing]:
    """By the names of their files. One that does not apply is missing, or draws None."""
    task, winner, exploration = run.model.task, run.model.members[0].candidate, run.exploration
    found: dict[str, Drawing] = {
        "gram": partial(grams.pictured, run.matrices, run.inputs.data.classes, run.inputs.known),
        "spectrum": partial(spectra.eigenvalues, run.diagnosis),
        "concentration": partial(spectra.entries, run.diagnosis),
        "qubits": partial(qubits.contributions, run.expectations, winner.kernel.settings().get("weights")),
        "search": partial(charts.progress, exploration.history, task),
        "trade_off": partial(charts.trade_off, exploration.front, run.ranking, run.device is not None, task),
    }
    if run.device:
        edges = winner.kernel.programs(winner.feature_map, run.device)[0].shape.edges
        found["chip"] = partial(chip.picture, run.device, run.result["backend"]["tiles"], edges)
    return found | (_of_classes(run) if run.inputs.data.classes else _of_numbers(run))


def _of_classes(run: FinishedRun) -> dict[str, Drawing]:
    task, (figures, arrays), names = run.model.task, run.evidence, class_names(run.inputs.data.classes)
    rival = baseline_name(figures["comparison"]["against"], task.learner)
    scores = {QUANTUM: task.probabilities(run.test_outputs), rival: arrays[RIVAL_OUTPUTS]}
    curves = classes.rankings(run.inputs.data.test.y, names, scores)
    return {
        "accuracy": partial(charts.accuracies, scores_by_model(figures, task.learner)),
        "roc": partial(classes.roc, curves),
        "precision_recall": partial(classes.precision_recall, curves, names),
        "confusion": partial(classes.confusion, figures["test"]["confusion"], names),
        "calibration": partial(classes.calibration, figures["test"]["calibration"], names),
        "boundary": partial(decision_boundary, run),
    }


def _of_numbers(run: FinishedRun) -> dict[str, Drawing]:
    task, outputs = run.model.task, run.test_outputs
    *_, low, high = task.details(outputs).values()
    labels, predictions = run.inputs.data.test.y, task.predictions(outputs)
    return {"errors": partial(charts.parity_and_residuals, labels, predictions, low, high)}
