"""What each qubit adds to a kernel whose rows are measured singly."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qkhw.report.figures.style import BLUE, FULL_WIDTH, MUTED, ORANGE


def contributions(found: Mapping[str, np.ndarray], weights: Sequence[float] | None) -> Figure | None:
    """`found` is a finished run's `expectations`."""
    if not found:
        return None
    spread = np.sqrt(found["expectations"].var(axis=0).sum(axis=1))
    qubits = np.arange(len(spread))
    figure = Figure((FULL_WIDTH, 3.6 if weights else 2.4))
    panels = figure.subplots(2 if weights else 1, sharex=True, squeeze=False)[:, 0]
    panels[0].bar(qubits, spread, color=BLUE, label="between rows")
    if "expectation_errors" in found:
        noise = np.sqrt((found["expectation_errors"] ** 2).mean(axis=0).sum(axis=1))
        panels[0].bar(qubits, noise, color=ORANGE, label="from shot noise alone")
    panels[0].set_ylabel("Spread of values")
    if weights:
        panels[1].bar(qubits, weights, color=MUTED)
        panels[1].set_ylabel("Weight")
    panels[-1].set(xlabel="Qubit of the circuit", xlim=(-1, len(qubits)))
    panels[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    figure.align_ylabels()
    figure.legend(loc="outside upper center", ncols=2)
    return figure
