"""Where the model's answer changes, for data with two features."""

import numpy as np
from matplotlib.figure import Figure

from qkhw.backends.catalog import EXACT
from qkhw.errors import InputError
from qkhw.kernels import ExactMeter
from qkhw.report.figures.style import FULL_WIDTH, INK, PALETTE
from qkhw.report.tables import shortened
from qkhw.report.wording import class_names
from qkhw.runs.finished import FinishedRun

_GRID = 100
_MARGIN = 0.06
_MOST_POINTS = 500
_MOST_CLASSES_IN_LEGEND = 16
# Pairs for every point of the grid take minutes beyond this.
_MOST_QUBITS = 14
_MARKERS = "os^Dv"


def decision_boundary(run: FinishedRun) -> Figure | None:
    """From the exact kernel, so that a report never spends."""
    data, model = run.inputs.data, run.model.measured_with(backend=EXACT)
    maps = [member.candidate for member in model.members]
    is_quick = (
        each.feature_map.qubits <= _MOST_QUBITS or (each.can_simulate and not each.kernel.measures_pairs)
        for each in maps
    )
    if not data.classes or len(data.features) != 2 or not all(is_quick):
        return None
    shown = np.random.default_rng(0).permutation(len(data.test))[:_MOST_POINTS]
    points, labels = data.test.X[shown], data.test.y[shown]
    known = np.vstack([points, run.inputs.known.X])
    margin = _MARGIN * np.where(np.ptp(known, axis=0) > 0, np.ptp(known, axis=0), 1)
    across, up = np.meshgrid(*np.linspace(known.min(axis=0) - margin, known.max(axis=0) + margin, _GRID).T)
    try:
        chances = model.predict(np.column_stack([across.ravel(), up.ravel()]), ExactMeter()).outputs
    except InputError:  # a user's map, such as arcsin(x), that has no value beyond the data
        return None

    figure = Figure((FULL_WIDTH, 4.6))
    axes, legend = figure.subplots(), {}
    for code, name in enumerate(class_names(data.classes)):
        colour = PALETTE[code % len(PALETTE)]
        lead = (chances[:, code] - np.delete(chances, code, axis=1).max(axis=1)).reshape(across.shape)
        axes.contourf(across, up, lead, [0, 0.5, 1.01], colors=[(colour, 0.1), (colour, 0.22)])
        axes.contour(across, up, lead, [0], colors=INK, linewidths=0.8)
        marker = _MARKERS[code % len(_MARKERS)]
        (dots,) = axes.plot(*points[labels == code].T, marker, color=colour, mec="white", mew=0.4, ms=5.5)
        legend[dots] = shortened(name, 24)
    wrong = model.task.predictions(run.test_outputs[shown]) != labels
    (rings,) = axes.plot(*points[wrong].T, "o", color=INK, mfc="none", mew=0.8, ms=9)
    legend = dict(list(legend.items())[:_MOST_CLASSES_IN_LEGEND]) | {rings: "wrong in the test"}
    axes.set(xlabel=shortened(data.features[0], 70), ylabel=shortened(data.features[1], 50))
    axes.legend(list(legend), list(legend.values()), loc="upper left", bbox_to_anchor=(1, 1))
    return figure
