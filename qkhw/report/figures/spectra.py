"""The quantum kernel's eigenvalues and entries, beside the classical kernels'."""

import numpy as np
from matplotlib.figure import Figure

from qkhw.report.figures.style import BLUE, GREEN, HALF_WIDTH, ORANGE
from qkhw.report.wording import kernel_name
from qkhw.runs.diagnosis import Diagnosis

_HEIGHT, _COLOURS = 3.2, (BLUE, ORANGE, GREEN)
_LEAST_SHARE, _BINS = 1e-8, 40


def eigenvalues(diagnosis: Diagnosis) -> Figure:
    figure = Figure((HALF_WIDTH, _HEIGHT))
    axes = figure.subplots()
    for (name, spectrum), colour in zip(diagnosis.spectra.items(), _COLOURS, strict=True):
        shares = spectrum.values / spectrum.values.sum()
        shares = shares[shares > _LEAST_SHARE]
        axes.semilogy(
            np.arange(len(shares)) + 1, shares, ".-", color=colour, lw=1, ms=3, label=kernel_name(name)
        )
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.set(xlabel="Eigenvalues, largest first", ylabel="Share of the trace")
    axes.grid(True)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def entries(diagnosis: Diagnosis) -> Figure:
    figure = Figure((HALF_WIDTH, _HEIGHT))
    axes, pairs = figure.subplots(), np.triu_indices(len(diagnosis.rows), 1)
    for (name, spectrum), colour in zip(diagnosis.spectra.items(), _COLOURS, strict=True):
        counts, edges = np.histogram(spectrum.gram[pairs].clip(0, 1), _BINS, (0, 1))
        axes.stairs(counts / counts.sum(), edges, color=colour, lw=1.4, label=kernel_name(name))
    axes.set(xlabel="Entry off the diagonal", ylabel="Share of the entries")
    axes.grid(True)
    figure.legend(loc="outside upper center", ncols=3)
    return figure
