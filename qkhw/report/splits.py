"""A study of splits as a table for the terminal, and as files for a paper."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from qkhw.data import write_csv
from qkhw.report import wording
from qkhw.report.figures.style import BLUE, FAINT, FULL_WIDTH, INK, MUTED, rendered
from qkhw.report.paper import setup
from qkhw.report.paper.references import cite, write_methods
from qkhw.report.paper.results import write_results
from qkhw.report.tables import console, print_facts, print_table
from qkhw.runs.inputs import Inputs
from qkhw.studies.trials import Json

SPLITS_FILES = (
    "table.csv",
    "table.tex",
    "cells.csv",
    "study.png",
    "study.pdf",
    "methods.txt",
    "references.bib",
)


def answer(result: Json, inputs: Inputs) -> str:
    verdict = wording.verdict_text(result, inputs.task.learner, inputs.task.headline_name)
    return f"Over {result['repeats']} splits, {verdict[0].lower()}{verdict[1:]}"


def print_splits(result: Json, inputs: Inputs) -> None:
    out, metric = console(), result["metric"]
    out.print(result["answer"], style="bold")
    out.print(f"{_caption(result, inputs)}\n")
    others = [name for name in ("auc", "f1", "rmse", "mae") if name in result["test"]]
    print_table(
        [
            {"": model, result["metric_name"]: f"{each[metric]:.3f} ± {each['deviation']:.3f}"}
            | {wording.METRIC_NAMES[name]: wording.metric_text(each, name) for name in others}
            for model, each in wording.scores_by_model(result, inputs.task.learner).items()
        ]
    )
    facts = {
        "AUC and F1": wording.whose_metrics(inputs.data.classes) if inputs.data.classes else "",
        "Quantum": _closed_forms(result),
        "Ablation": wording.ablation_text(result, not inputs.backend.exact),
        "Device time": f"{result['qpu_seconds']:,.0f} s a split (estimated)" * (not inputs.backend.exact),
    }
    out.print()
    print_facts({name: text for name, text in facts.items() if text})


def write_splits(result: Json, inputs: Inputs, folder: Path) -> None:
    metric, learner, cells = result["metric"], inputs.task.learner, result["cells"]
    caption = f"{_caption(result, inputs)} {result['answer']}"
    write_results(
        wording.scores_by_model(result, learner), metric, inputs.data.classes, caption, folder / "table"
    )
    facts = ("seed", "test_rows", "kernel", "qubits", "closed_form", "shots", "qpu_seconds")
    scores = (wording.scores_by_model(cell, learner).values() for cell in cells)
    rows = (
        [*map(cell.get, facts), *(each[metric] for each in own)]
        for cell, own in zip(cells, scores, strict=True)
    )
    with (folder / "cells.csv").open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, [*facts, metric, *(f"{kind}_{metric}" for kind in result["baselines"])], rows)
    (folder / "study.png").write_bytes(rendered(lambda: _figure(result, learner), "png") or b"")
    (folder / "study.pdf").write_bytes(rendered(lambda: _figure(result, learner), "pdf") or b"")
    write_methods(_methods(result, inputs), inputs.data.notes, folder)


def _caption(result: Json, inputs: Inputs) -> str:
    data, where = result["data"], wording.where_measured(result["backend"], "simulated")
    return (
        f"Means and standard deviations over {result['repeats']} splits of {data['name']} into "
        f"{data['known_rows']:,} known and {data['test_rows']:,} test rows, with the quantum kernel {where}."
    )


def _closed_forms(result: Json) -> str:
    return f"the kernel had a classical closed form in {result['closed_forms']} of {result['repeats']} splits"


def _figure(result: Json, learner: str) -> Figure:
    by_split = [wording.scores_by_model(cell, learner) for cell in result["cells"]]
    values = np.array([[each[result["metric"]] for each in split.values()] for split in by_split])
    figure = Figure((0.7 * FULL_WIDTH, 0.8 + 0.4 * values.shape[1]))
    axes, places = figure.subplots(), np.arange(values.shape[1])
    axes.plot(values.T, places, color=FAINT, lw=0.5)
    for place, own in zip(places, values.T, strict=True):
        axes.plot(own, np.full(len(own), place), "o", color=MUTED if place else BLUE, ms=4, alpha=0.7, mew=0)
    axes.plot(values.mean(axis=0), places, "|", color=INK, ms=16, mew=2)
    axes.set_yticks(places, list(map(wording.capital, by_split[0])), color=INK)
    axes.set(
        xlabel=f"Test {result['metric_name']} in each split, and its mean", ylim=(len(places) - 0.5, -0.5)
    )
    return figure


def _methods(result: Json, inputs: Inputs) -> Iterator[str]:
    spec, task, last = inputs.spec, inputs.task, result["seed"] + result["repeats"] - 1
    yield setup.software(result["versions"], f"the seeds {result['seed']} to {last}")
    yield from setup.data_and_split(inputs)
    yield (
        "Those counts are the first split's. It and all that follows were repeated for "
        f"{result['repeats']} seeds."
    )
    yield setup.reduction(inputs, "features or principal components")
    yield from setup.source_of_map(inputs)
    won = [each for each in inputs.kernels if any(cell["kernel"] == each.name for cell in result["cells"])]
    yield f"We used {' or '.join(setup.kernel_cited(each.name) for each in won)}."
    if inputs.backend.exact:
        yield "No quantum hardware was used: every kernel was simulated, without noise or shots."
    else:
        fewest, most = (each(cell["shots"] or 0 for cell in result["cells"]) for each in (min, max))
        circuits = " or ".join(dict.fromkeys(map(setup.circuits_of, won)))
        shots = f"{fewest:,} to {most:,}" if most > fewest else f"{most:,}"
        yield f"No quantum hardware was used: we simulated {spec.noise} noise for {Path(spec.backend).name}."
        yield f"Each {circuits} had {shots} shots for the rows trained on."
        yield setup.mitigation(",".join(each.mitigation(spec).name for each in won))
    yield from setup.head(inputs)
    yield setup.baselines(inputs, result["baselines"])
    yield (
        f"The one with the best mean cross-validated {task.headline_name} was compared with the quantum "
        f"kernel by the corrected resampled t-test of Nadeau and Bengio {cite('nadeau2003')}. To their "
        "correction we added the variance of a test on the whole table, and we capped the sum at the "
        "correction for the training rows' own overlap plus the variance of one test set."
    )
    yield f"{result['answer']} {wording.capital(_closed_forms(result))}."
    yield setup.ablation(result, not inputs.backend.exact)
