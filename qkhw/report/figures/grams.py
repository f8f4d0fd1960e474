"""The winner's Gram matrices side by side, and how far they are from the exact one."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qkhw.report.figures.style import FULL_WIDTH
from qkhw.report.tables import shortened
from qkhw.report.wording import class_names
from qkhw.tasks import KnownRows

_MEASURED = ("raw", "mitigated", "repaired")
MOST_ROWS = 240
_MOST_CLASSES_NAMED = 10


def kinds(matrices: Mapping[str, np.ndarray]) -> list[str]:
    return [name for name in ("exact", *_MEASURED) if name in matrices]


def pictured(matrices: Mapping[str, np.ndarray], classes: Sequence[str], known: KnownRows) -> Figure:
    """Rows go by label and then by the first feature. Of many rows, an evenly spaced sample is shown."""
    order = np.lexsort((known.X[:, 0], known.y))
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_ROWS)).round().astype(int)]
    panels = {name: matrices[name][np.ix_(order, order)] for name in kinds(matrices)}
    return _heatmaps(panels, known.y[order] if classes else np.zeros(len(order)), class_names(classes))


def errors(matrices: Mapping[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Of the entries above the diagonal. Empty unless there are both exact and measured matrices."""
    if not {"exact", "raw"} <= matrices.keys():
        return {}
    above = ~np.tri(len(matrices["exact"]), dtype=bool)
    gaps = ((name, (matrices[name] - matrices["exact"])[above]) for name in _MEASURED)
    return {
        name: {"rms": np.sqrt(np.mean(gap**2)), "mean": gap.mean(), "largest": np.abs(gap).max()}
        for name, gap in gaps
    }


def _heatmaps(panels: dict[str, np.ndarray], labels: np.ndarray, classes: Sequence[str]) -> Figure:
    # Noise of a few per cent is invisible on a scale from 0 to 1, so differences get their own panels.
    gaps = {
        f"{name} − exact": panels[name] - panels["exact"]
        for name in _MEASURED
        if {name, "exact"} <= panels.keys()
    }
    values = dict(islice(panels.items(), 3))
    figure = Figure((FULL_WIDTH, 6.0 if gaps else 3.3), layout="compressed")
    grid = figure.subplots(2 if gaps else 1, len(values), squeeze=False)
    reach = max((float(np.quantile(np.abs(gap), 0.995)) for gap in gaps.values()), default=0) or 1
    groups = ((values, "viridis", 0, 1), (gaps, "RdBu_r", -reach, reach))
    for row, (group, colours, low, high) in zip(grid, groups, strict=False):
        for axes, (name, matrix) in zip(row, group.items(), strict=True):
            image = axes.imshow(matrix, cmap=colours, vmin=low, vmax=high, interpolation="none")
            axes.set_title(name.capitalize())
            _mark_classes(axes, labels, classes if axes is row[0] else ())
        figure.colorbar(image, row[-1].inset_axes((1.04, 0, 0.04, 1)))
    return figure


def _mark_classes(axes: Axes, labels: np.ndarray, names: Sequence[str]) -> None:
    codes, starts, sizes = np.unique(labels, return_index=True, return_counts=True)
    axes.set(xticks=[], yticks=[], frame_on=False)
    if len(codes) > _MOST_CLASSES_NAMED:
        return
    for start in starts[1:]:
        axes.axhline(start - 0.5, color="white", lw=1)
        axes.axvline(start - 0.5, color="white", lw=1)
    if names:
        axes.set_yticks(starts + sizes / 2 - 0.5, [shortened(names[code], 12) for code in codes])
        axes.tick_params(length=0)
