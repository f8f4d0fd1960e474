"""A run's result on one screen, with the verdict first."""

from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from qkhw.data.wording import counted
from qkhw.maps.drawing import drawn, gates_summary
from qkhw.report import wording
from qkhw.report.tables import console, facts_grid, shortened, table
from qkhw.report.wording import FOUND_BY, METRIC_NAMES, Figures
from qkhw.runs.ablation import closed_form_text
from qkhw.tasks import single_numbers

if TYPE_CHECKING:
    from qkhw.runs.finished import FinishedRun

_SCREEN_LINES, _SCREEN_COLUMNS = 44, 100
_MOST_GATES_DRAWN, _MOST_TRADE_OFFS, _MOST_WEIGHTS_NAMED = 120, 4, 8
_LONGEST_NAME, _LONGEST_INPUTS, _COLUMNS_BEFORE_CLASSES = 16, 170, 58


def print_result(run: "FinishedRun") -> None:
    """The circuit is drawn if the screen has room for it, and else its gates are counted."""
    out, feature_map = console(), run.model.members[0].candidate.feature_map
    out.width = min(out.width, _SCREEN_COLUMNS)
    if len(feature_map.gates) <= _MOST_GATES_DRAWN and feature_map.qubits <= _SCREEN_LINES:
        screen = _screen(run, out.width, drawn(feature_map, out.width, out.encoding))
        if len(out.render_lines(screen)) <= _SCREEN_LINES:
            return out.print(screen)
    return out.print(_screen(run, out.width, None))


def _screen(run: "FinishedRun", width: int, drawing: str | None) -> Group:
    figures, task = run.evidence.figures, run.model.task
    data, backend, name = figures["data"], figures["backend"], figures.get("name")
    rows = [
        {"": model} | _test_row(wording.class_names(data["classes"]), each, width)
        for model, each in wording.scores_by_model(figures, task.learner).items()
    ]
    whose = (
        f"; AUC and F1 are {shortened(wording.whose_metrics(data['classes']), 40)}" if data["classes"] else ""
    )
    parts: list[RenderableType] = [
        Text(wording.verdict_text(figures, task.learner, task.headline_name), "bold"),
        Text(
            f"Run {figures['run_id']}{f' ({name})' if name else ''}: {data['name']} on {backend['name']} "
            f"({wording.how_measured(backend)})\n"
        ),
        Text(f"On {counted(figures['test']['rows'], 'test row')}, which no search saw{whose}", "bold"),
        table([dict.fromkeys(rows[0], "") | row for row in rows], plain_headings=True),
        Text(f"\n{drawing}\n" if drawing else "", no_wrap=True),
        facts_grid(_about_the_kernel(run, drawing is not None) | _about_the_device(run)),
    ]
    if len(trade_offs := _trade_off_rows(run)) > 1 or run.inputs.feature_map is None:
        scored = counted(figures["search"]["scored"], "candidate")
        judged = wording.judged_rows(figures["data"]["validation_rows"])
        title = f"\n{wording.capital(task.headline_name)} against cost, on {judged} ({scored})"
        parts += [Text(title, "bold"), table(trade_offs)]
    return Group(*parts)


def _about_the_kernel(run: "FinishedRun", is_drawn: bool) -> dict[str, str]:
    figures, winner = run.evidence.figures, run.model.members[0].candidate
    data, model, cost = figures["data"], figures["model"], figures["model"]["native_cost"]
    rivals = (
        f"{each['kernel']} {each['validation'][run.model.task.headline]:.3f} (BIC "
        f"{each['validation']['bic']:.0f})"
        for each in figures["search"].get("kernels", ())
    )
    facts = {
        "Quantum": f"the kernel {closed_form_text(figures['closed_form'], winner.can_simulate)}",
        "Ablation": wording.ablation_text(figures, run.device is not None),
        "Inputs": f"{_inputs(data['features'])} (scaling: {model['scaling']})",
        "Kernel": ", ".join([winner.kernel.name, *wording.settings_text(winner.kernel.settings())]),
        "Validated": ", ".join(rivals),
        "Circuit": f"{FOUND_BY[model['search']]}, {counted(model['qubits'], 'qubit')}, "
        f"gate cost {model['gate_cost']}, C = {model['C']:g}"
        + (f"; the best of an ensemble of {len(model['ensemble'])}" if len(model["ensemble"]) > 1 else ""),
        "Gates run": "" if is_drawn else gates_summary(winner.feature_map),
        "Trained": _trained(winner.trained),
        "Native": f"{cost['two_qubit_gates']} two-qubit and {cost['one_qubit_gates']} one-qubit gates, "
        f"depth {cost['depth']}, {cost['duration_seconds'] * 1e6:.2f} µs, "
        f"estimated error {cost['estimated_error']:.1%} on {model['native_device']}",
        "Rows": f"{data['train_rows']} training, {data['validation_rows']} validation",
    }
    return {name: text for name, text in facts.items() if text}


def _about_the_device(run: "FinishedRun") -> dict[str, str]:
    backend, usage, facts = run.result["backend"], run.result["usage"], {}
    if run.device:
        facts["Shots"] = (
            f"{backend['shots']} for each circuit, on {counted(len(backend['tiles']), 'tile')}, "
            f"mitigation: {backend['mitigation']}"
        )
        if (loss := backend.get("forecast_loss")) is not None:
            facts["Forecast"] = f"noise costs {100 * loss:.1f} points of {run.model.task.headline_name}"
        if "rehearsed_from_exact" in backend.get("distances", {}):
            facts["Gram error"] = wording.distances_text(backend["distances"])
        facts["Spent"] = wording.spending(usage, backend["simulated"])
        if (full := usage.get("full_price")) and full["executions"] > usage["executions"]:
            facts["Full price"] = wording.price_text(full)
    if error := backend.get("simulation_error"):
        facts["Simulation"] = wording.truncation_text(error)
    return facts


def _inputs(features: list[str]) -> str:
    named = [name if name == f"x{at}" else f"x{at} = {name}" for at, name in enumerate(features)]
    if len(every := ", ".join(named)) <= _LONGEST_INPUTS:
        return every
    first, last = (shortened(name, 3 * _LONGEST_NAME) for name in (named[0], named[-1]))
    return f"{counted(len(named), 'feature')}, from {first} to {last}"


def _trained(weights: tuple[tuple[str, float], ...]) -> str:
    if len(weights) > _MOST_WEIGHTS_NAMED:
        return f"{len(weights)} parameters, whose values are in --json and the report"
    return ", ".join(f"{name} = {value:.4g}" for name, value in weights)


def _test_row(classes: list[str], report: Figures, width: int) -> dict[str, str]:
    if not classes:
        return {
            METRIC_NAMES.get(name, name): format(value, ".1%" if name == "coverage" else ".4g")
            for name, value in single_numbers(report).items()
            if name != "cross_validated"
        }
    row = {
        "balanced": f"{report['balanced_accuracy']:.3f}",
        "95% interval": "{:.3f}-{:.3f}".format(*report["interval"]),
        "AUC": _share(report["auc"]),
        "F1": _share(report["f1"]),
    }
    names = [shortened(name, _LONGEST_NAME) for name in classes]
    fit = _COLUMNS_BEFORE_CLASSES + sum(max(len(name), 5) + 2 for name in names) <= width
    if fit and len({*names, *row}) == len(names) + len(row):
        return row | dict(zip(names, map(_share, report["class_accuracy"]), strict=True))
    return row | {"lowest class": _share(report["lowest_class_accuracy"])}


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _trade_off_rows(run: "FinishedRun") -> list[dict[str, Any]]:
    """The dearest few points of the front, and the winner whether or not it is on it."""
    search, headline, won = run.result["search"], run.model.task.headline, run.ranking[0].candidate
    winner, others = search["finalists"][0], []
    for (each, _), point in zip(run.exploration.front, search["trade_off"], strict=True):
        if (each.feature_map, each.scaling, each.kernel.name) == (
            won.feature_map,
            won.scaling,
            won.kernel.name,
        ):
            winner = point
        else:
            others.append(point)
    mark = "winner" + ", as measured" * bool(run.device and winner is search["finalists"][0])
    points = sorted([*others[1 - _MOST_TRADE_OFFS :], winner], key=lambda point: point["validation"]["cost"])
    return [
        {
            METRIC_NAMES.get(headline, headline): f"{point['validation'][headline]:.3f}",
            "qubits": point["qubits"],
            "gate cost": point["gate_cost"],
            "two-qubit gates": point["native_cost"]["two_qubit_gates"],
            "depth": point["native_cost"]["depth"],
            "found by": FOUND_BY[point["search"]],
            "": mark * (point is winner),
        }
        for point in points
    ]
