"""Test accuracy or error, the search's progress, and accuracy against cost."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qkhw.report.figures.style import BLUE, FAINT, FULL_WIDTH, GREEN, HALF_WIDTH, INK, MUTED, ORANGE
from qkhw.report.wording import FOUND_BY, capital
from qkhw.search import ScoredCandidate, Step
from qkhw.tasks import Task

_SEARCH_COLOURS = {"bic": BLUE, "ga": GREEN}
_HEIGHT = 3.5
_MOST_POINTS = 1000


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:.4g}%"


def _label_headline(axes: Axes, task: Task) -> None:
    axes.set_ylabel(capital(task.headline_name))
    if "accuracy" in task.headline:
        axes.yaxis.set_major_formatter(_percent)


def accuracies(scores: Mapping[str, Mapping[str, Any]]) -> Figure:
    """The first model is the quantum one."""
    figure = Figure((HALF_WIDTH, 0.6 + 0.28 * len(scores)))
    axes = figure.subplots()
    for row, score in enumerate(scores.values()):
        colour = MUTED if row else BLUE
        axes.plot(score["interval"], [row, row], color=colour, lw=7, alpha=0.3, solid_capstyle="butt")
        axes.plot(score["balanced_accuracy"], row, "o", color=colour, ms=8, clip_on=False)
    low, high = axes.get_xlim()
    axes.set(xlim=(max(low - 0.05, 0), min(high + 0.05, 1)), ylim=(len(scores) - 0.4, -0.6))
    axes.set_xlabel("Balanced test accuracy, with its 95% interval")
    axes.set_yticks(range(len(scores)), list(map(capital, scores)), color=INK)
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_formatter(_percent)
    axes.locator_params("x", nbins=5)
    axes.grid(axis="x")
    return figure


def parity_and_residuals(
    labels: np.ndarray, predictions: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Figure:
    shown = np.random.default_rng(0).permutation(len(labels))[:_MOST_POINTS]
    labels, predictions, low, high = (each[shown] for each in (labels, predictions, low, high))
    figure = Figure((FULL_WIDTH, 4.0))
    parity, residuals = figure.subplots(1, 2, width_ratios=(2, 3))
    parity.plot(labels, predictions, "o", color=BLUE, ms=4, alpha=0.6, mew=0)
    ends = [labels.min(), labels.max()]
    parity.plot(ends, ends, color=INK, lw=0.8)
    parity.set(xlabel="Label", ylabel="Prediction", box_aspect=1)
    residuals.vlines(
        predictions, low - predictions, high - predictions, color=FAINT, lw=1.5, label="90% interval"
    )
    is_inside = (low <= labels) & (labels <= high)
    for rows, colour, name in ((is_inside, BLUE, "inside it"), (~is_inside, ORANGE, "outside it")):
        residuals.plot(
            predictions[rows],
            (labels - predictions)[rows],
            "o",
            color=colour,
            ms=4,
            alpha=0.7,
            mew=0,
            label=name,
        )
    residuals.axhline(0, color=INK, lw=0.8)
    residuals.set(xlabel="Prediction", ylabel="Label − prediction")
    parity.grid(True)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def progress(history: Sequence[Step], task: Task) -> Figure | None:
    if all(step.score.ruined for step in history):
        return None
    figure = Figure((HALF_WIDTH, _HEIGHT))
    bic_axes, accuracy_axes = figure.subplots(2, sharex=True)
    for search in dict.fromkeys(step.search for step in history):
        steps = [step for step in history if step.search == search]
        scored = np.cumsum([step.scored for step in steps])
        figures = np.array([(step.score.bic, step.score.metric(task.headline)) for step in steps])
        figures[[step.score.ruined for step in steps]] = np.nan
        for axes, values in zip((bic_axes, accuracy_axes), figures.T, strict=True):
            axes.plot(scored, values, ".-", color=_SEARCH_COLOURS[search], label=FOUND_BY[search], lw=1.2)
            axes.grid(True)
    bic_axes.set_ylabel("BIC (lower is better)")
    accuracy_axes.set(xlabel="Candidates scored by that search")
    accuracy_axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    _label_headline(accuracy_axes, task)
    figure.align_ylabels()
    figure.legend(handles=bic_axes.lines, loc="outside upper center", ncols=2)
    return figure


def trade_off(
    front: Sequence[ScoredCandidate], ranking: Sequence[ScoredCandidate], on_device: bool, task: Task
) -> Figure | None:
    if not front:
        return None

    def points(scored: Sequence[ScoredCandidate]) -> tuple[list[float], list[float]]:
        return [score.cost for _, score in scored], [score.metric(task.headline) for _, score in scored]

    figure = Figure((HALF_WIDTH, _HEIGHT))
    axes = figure.subplots()
    axes.step(*points(front), "o-", where="post", color=BLUE, ms=4, lw=1.2, label="best in the search")
    axes.plot(*points(ranking), "o", color=MUTED, mfc="none", ms=7, label="finalists")
    axes.plot(*points(ranking[:1]), "*", color=ORANGE, mec=INK, mew=0.6, ms=14, label="winner")
    axes.set_xlabel("Native cost (one-qubit + 5 × two-qubit gates)" if on_device else "Gate cost")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    _label_headline(axes, task)
    axes.grid(True)
    figure.legend(loc="outside upper center", ncols=3)
    return figure
