"""A study's result as a table for the terminal, CSV files and a figure."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from qkhw.data import write_csv
from qkhw.report.tables import console, print_table
from qkhw.studies.sweeps import SWEEPS
from qkhw.studies.trials import Json

_QUANTUM, _EXACT, _RBF = "#0072b2", "#222222", "#d55e00"
_DIGITS = 6
STUDY_FILES = ("table.csv", "cells.csv", "study.png", "study.pdf")
_AXIS_LABELS = {
    "shots": "Shots per entry",
    "noise": "Depolarizing probability per two-qubit gate",
    "mitigation": "Mitigation",
    "devices": "Device",
}


def print_study(result: Json) -> None:
    column, out = SWEEPS[result["study"]].column, console()
    out.print(f"{_title(result)}\n{_method(result)}\n")
    rows = [
        {
            column: str(row["value"]),
            result["metric_name"]: _with_band(row, result["metric"], 3),
            **({"in the 90% interval": f"{row['coverage']:.1%}"} if "coverage" in row else {}),
            "Gram error": _with_band(row, "gram_error", 4),
            **({} if column == "shots" else {"shots": row["shots"]}),
            "executions": row["executions"],
            "device seconds": row["qpu_seconds"],
        }
        for row in result["table"]
    ]
    references = [
        {column: name, result["metric_name"]: _with_band(result[key], result["metric"], 3)}
        for key, name in (("exact", "exact kernel"), ("rbf", "tuned RBF"))
    ]
    print_table([*rows, *(dict.fromkeys(rows[0]) | each for each in references)])
    out.print(f"\n{result['answer']}", soft_wrap=True)


def write_study(result: Json, folder: Path) -> None:
    column = SWEEPS[result["study"]].column
    references = {f"{key}_{result['metric']}": result[key][result["metric"]] for key in ("exact", "rbf")}
    files = [folder / name for name in STUDY_FILES]
    _write_rows(files[0], column, [row | references for row in result["table"]])
    _write_rows(files[1], column, result["cells"])
    figure = draw_study(result)
    for path in files[2:]:
        figure.savefig(path, dpi=150)


def draw_study(result: Json) -> Figure:
    figure = Figure(figsize=(13, 4.6), layout="constrained")
    accuracy, error, cost = figure.subplots(1, 3, sharex=True)
    places = _lay_out_values(result, [accuracy, error, cost])
    _draw_means(accuracy, result, places, result["metric"], f"Test {result['metric_name']}")
    _draw_means(error, result, places, "gram_error", "Gram error (RMS against exact)")
    _draw_means(cost, result, places, "qpu_seconds", "Device time (s, estimated)")
    for key, name, colour, dashes in (
        ("exact", "exact kernel", _EXACT, "--"),
        ("rbf", "tuned RBF", _RBF, ":"),
    ):
        accuracy.axhline(result[key][result["metric"]], color=colour, linestyle=dashes, label=name)
    if (low := result["exact"][f"{result['metric']}_low"]) is not None:
        accuracy.axhspan(
            low, result["exact"][f"{result['metric']}_high"], color=_EXACT, alpha=0.08, linewidth=0
        )
    for axes in (error, cost):
        if result["study"] == "shots":
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:,g}")
            axes.yaxis.set_minor_formatter("")
        else:
            axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    heading = "\n".join(fill(line, 150) for line in (_title(result), result["answer"]))
    figure.suptitle(heading, fontsize=11, parse_math=False)
    return figure


def _lay_out_values(result: Json, panels: Sequence[Axes]) -> dict[Any, float]:
    """Sets up the shared horizontal axis, and says where each value is on it."""
    values, is_numeric = [row["value"] for row in result["table"]], SWEEPS[result["study"]].is_numeric
    places = values if is_numeric else list(range(len(values)))
    if is_numeric and min(values) > 0:
        panels[0].set_xscale("log")
    elif is_numeric and max(values) > 0:
        panels[0].set_xscale("symlog", linthresh=values[1], linscale=0.5)
    elif not is_numeric:
        panels[0].set_xlim(-0.5, len(values) - 0.5)
    labels = [f"{value:g}" if is_numeric else Path(value).name for value in values]
    slant: Json = {} if is_numeric else {"rotation": 20, "ha": "right", "rotation_mode": "anchor"}
    for axes in panels:
        axes.set_xticks(places, labels, parse_math=False, **slant)
        axes.set_xticks([], minor=True)
        axes.set_xlabel(_AXIS_LABELS[result["study"]])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    return dict(zip(values, places, strict=True))


def _draw_means(axes: Axes, result: Json, places: dict[Any, float], name: str, label: str) -> None:
    x, in_legend = list(places.values()), name == result["metric"]
    mean, low, high = (
        np.array([row.get(name + suffix) for row in result["table"]], dtype=float)
        for suffix in ("", "_low", "_high")
    )
    is_numeric, has_band = SWEEPS[result["study"]].is_numeric, not np.isnan(low).all()

    def style(legend: str) -> Json:
        return {"color": _QUANTUM, "label": legend if in_legend else None}

    axes.plot(x, mean, "o-" if is_numeric else "o", **style(f"mean of {result['repeats']}"))
    if has_band and is_numeric:
        axes.fill_between(x, low, high, alpha=0.2, linewidth=0, **style("95% band of the mean"))
    elif has_band:
        axes.vlines(x, low, high, alpha=0.25, linewidth=12, **style("95% band of the mean"))
    repeats = [(places[cell["value"]], cell[name]) for cell in result["cells"] if cell["value"] in places]
    axes.plot(*np.array(repeats, dtype=float).T, ".", markersize=3, alpha=0.5, **style("one repeat"))
    axes.set_ylabel(label)


def _title(result: Json) -> str:
    where = f" on {result['backend']}" if result["backend"] else ""
    return f"{result['study'].capitalize()} study of {result['subject']}: {result['data']['name']}{where}"


def _method(result: Json) -> str:
    data = result["data"]
    return (
        f"One split of {data['known_rows']:,} known and {data['test_rows']:,} test rows. "
        f"Repeats: {result['repeats']}, which vary {result['repeats_vary']}; ± is the 95% band of their mean."
    )


def _with_band(row: Json, name: str, digits: int) -> str:
    mean, high = row[name], row.get(f"{name}_high")
    if mean is None:
        return ""
    return f"{mean:.{digits}f}" + ("" if high is None else f" ± {high - mean:.{digits}f}")


def _write_rows(path: Path, column: str, rows: Sequence[Json]) -> None:
    # In a shots study the value and the shots are one column.
    named = [{column: None} | row | {column: row["value"]} for row in rows]
    header = [name for name in named[0] if name != "value"]
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, header, ([_rounded(row[name]) for name in header] for row in named))


def _rounded(cell: Any) -> Any:
    return round(cell, _DIGITS) if isinstance(cell, float) else cell
