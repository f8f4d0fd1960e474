"""A classifier's test rows in detail: ROC and precision-recall curves, confusion and calibration."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from qkhw.report.figures.style import BLUE, HALF_WIDTH, INK, MUTED, PALETTE
from qkhw.report.tables import shortened

_HEIGHT, _LONGEST_NAME = 3.7, 22
_MOST_POINTS, _MOST_CLASSES_WITH_COUNTS = 2000, 12
_UNIT_RANGE = (-0.02, 1.02)


class Ranking(NamedTuple):
    """One curve's rows. Without a name it is left out of the legend."""

    name: str
    colour: str
    is_positive: np.ndarray
    scores: np.ndarray


def rankings(y: np.ndarray, names: Sequence[str], by_model: Mapping[str, np.ndarray]) -> list[Ranking]:
    """For two classes, one for each model. For more, one for each class of the first model."""
    if len(np.unique(y)) < 2:
        return []
    if len(names) == 2:
        coloured = zip(by_model.items(), (BLUE, MUTED), strict=True)
        return [Ranking(model, colour, y == 1, scores[:, 1]) for (model, scores), colour in coloured]
    scores, are_few = next(iter(by_model.values())), len(names) <= len(PALETTE)
    return [
        Ranking(names[code] * are_few, PALETTE[code] if are_few else BLUE, y == code, scores[:, code])
        for code in np.unique(y)
    ]


def roc(curves: Sequence[Ranking]) -> Figure | None:
    return _curves(curves, lambda *rows: roc_curve(*rows)[:2], "False positive rate", "True positive rate")


def precision_recall(curves: Sequence[Ranking], names: Sequence[str]) -> Figure | None:
    across = f"Recall of {shortened(names[1], _LONGEST_NAME) if len(names) == 2 else 'each class'}"
    return _curves(curves, lambda *rows: precision_recall_curve(*rows)[1::-1], across, "Precision")


def confusion(counts: Sequence[Sequence[int]], names: Sequence[str]) -> Figure:
    figure, cells = Figure((HALF_WIDTH, _HEIGHT), layout="compressed"), np.array(counts)
    axes, shares = figure.subplots(), cells / cells.sum(axis=1, keepdims=True).clip(1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.set(xlabel="Predicted", ylabel="True", frame_on=False)
    size = float(np.clip(90 / len(names), 3, 9))
    labels = [shortened(name, 14) for name in names]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), labels, size=size, **slant if len("".join(labels)) > 30 else {})
    axes.set_yticks(range(len(names)), labels, size=size)
    axes.tick_params(length=0)
    if len(names) <= _MOST_CLASSES_WITH_COUNTS:
        for (true, predicted), count in np.ndenumerate(cells):
            ink = "white" if shares[true, predicted] > 0.55 else INK if count else MUTED
            axes.text(predicted, true, f"{count:,}", color=ink, size=size, ha="center", va="center")
    else:
        figure.colorbar(image, label="Share of the true class")
    return figure


def calibration(bins: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Figure:
    rows, predicted, observed = np.array(
        [[each[key] for key in ("rows", "predicted", "observed")] for each in bins]
    ).T
    if len(names) == 2:
        figure, axes = _square(
            f"Predicted probability of {shortened(names[1], _LONGEST_NAME)}", "Its real share"
        )
    else:
        figure, axes = _square("Probability of the likeliest class", "How often it was right")
    axes.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls="--")
    axes.plot(predicted, observed, color=BLUE, lw=1, alpha=0.5)
    axes.scatter(predicted, observed, 8 + 160 * rows / rows.max(), color=BLUE, clip_on=False, zorder=3)
    return figure


def _curves(curves: Sequence[Ranking], points: Callable[..., Any], across: str, up: str) -> Figure | None:
    if not curves:
        return None
    figure, axes = _square(across, up)
    lines = []
    for at, (name, colour, is_positive, scores) in enumerate(curves):
        x, y = points(is_positive, scores)
        shown = np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS)).round().astype(int)
        lines += axes.plot(x[shown], y[shown], color=colour, lw=1.4, alpha=1 if name else 0.4, zorder=99 - at)
    if curves[0].name:
        names = [shortened(each.name, _LONGEST_NAME) for each in curves]
        figure.legend(lines, names, loc="outside upper center", ncols=2 if max(map(len, names)) > 12 else 4)
    return figure


def _square(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((HALF_WIDTH, _HEIGHT))
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up, xlim=_UNIT_RANGE, ylim=_UNIT_RANGE)
    axes.grid(True)
    return figure, axes
