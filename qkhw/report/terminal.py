"""A run's result, for people."""

from typing import TYPE_CHECKING, Any

from qkhw.data.wording import counted
from qkhw.maps.drawing import drawn, gates_summary
from qkhw.report.tables import console, print_facts, print_table

if TYPE_CHECKING:
    from qkhw.runs.finished import FinishedRun

FOUND_BY = {"bic": "compositional search", "ga": "genetic search", "none": "as given"}
METRIC_NAMES = {
    "balanced_accuracy": "balanced",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": "in the 90% interval",
}
_CLEARLY_WORSE = 1.5
_MOST_GATES_DRAWN, _MOST_QUBITS_DRAWN, _MOST_INPUTS_NAMED = 120, 12, 16
_MOST_TRADE_OFFS, _MOST_CLASSES_SHOWN, _MOST_WEIGHTS_NAMED = 6, 10, 8


def print_result(run: "FinishedRun") -> None:
    result, out = run.result, console()
    data, model, backend, cost = (
        result["data"],
        result["model"],
        result["backend"],
        result["model"]["native_cost"],
    )
    how = "without noise" if run.device is None else "simulated" if backend["simulated"] else "measured"
    how += ", with harsh noise" * (run.device is not None and backend.get("noise") == "harsh")
    out.print(f"Run {result['run_id']}: {data['name']} on {backend['name']} ({how})\n", style="bold")
    task, winner = run.model.task, run.model.members[0].candidate
    feature_map = winner.feature_map
    is_drawn = len(feature_map.gates) <= _MOST_GATES_DRAWN and feature_map.qubits <= _MOST_QUBITS_DRAWN
    if is_drawn:
        drawing = drawn(feature_map, min(out.width, 120), out.encoding)
        out.print(drawing + "\n", soft_wrap=True)
    facts = {
        "Inputs": f"{_inputs(data['features'])} (scaling: {model['scaling']})",
        "Kernel": ", ".join([winner.kernel.name, *settings_text(winner.kernel.settings())]),
        "Circuit": f"{FOUND_BY[model['search']]}, {counted(model['qubits'], 'qubit')}, "
        f"gate cost {model['gate_cost']}, C = {model['C']:g}"
        + (f"; the best of an ensemble of {len(model['ensemble'])}" if len(model["ensemble"]) > 1 else ""),
        **({} if is_drawn else {"Gates run": gates_summary(feature_map)}),
        **({"Trained": _trained(winner.trained)} if winner.trained else {}),
        "Native": f"{cost['two_qubit_gates']} two-qubit and {cost['one_qubit_gates']} one-qubit gates, "
        f"depth {cost['depth']}, {cost['duration_seconds'] * 1e6:.2f} µs, "
        f"estimated error {cost['estimated_error']:.1%} on {model['native_device']}",
        "Rows": f"{data['train_rows']} training, {data['validation_rows']} validation, "
        f"{result['test']['rows']:,} test",
    }
    if run.device:
        facts["Shots"] = (
            f"{backend['shots']} on each of {counted(len(backend['tiles']), 'tile')}, "
            f"mitigation: {backend['mitigation']}"
        )
        if (loss := backend.get("forecast_loss")) is not None:
            facts["Forecast"] = f"noise costs {100 * loss:.1f} points of {task.headline_name}"
        if "rehearsed_from_exact" in backend.get("distances", {}):
            facts["Gram error"] = distances_text(backend["distances"])
        facts["Spent"] = spending(result["usage"], backend["simulated"])
        if (full := result["usage"].get("full_price")) and full["executions"] > result["usage"]["executions"]:
            facts["Full price"] = price_text(full)
    if error := backend.get("simulation_error"):
        facts["Simulation"] = truncation_text(error)
    print_facts(facts)
    quality = "Accuracy" if data["classes"] else "Error"
    out.print(f"\n{quality} on test rows, which no search saw", style="bold")
    scores = {"quantum kernel": result["test"]} | {
        f"tuned {kind} {task.learner}": each for kind, each in result["baselines"].items()
    }
    print_table([{"": name} | _test_row(data["classes"], each) for name, each in scores.items()])
    if rivals := result["search"].get("kernels"):
        out.print("\nThe best of each kernel, on validation rows and before any measurement", style="bold")
        print_table([_rival_row(rival, task.headline) for rival in rivals])
    if len(front := result["search"]["trade_off"]) > 1:
        out.print(
            f"\n{quality} against cost, on validation rows ({result['search']['scored']:,} candidates)",
            style="bold",
        )
        print_table([_trade_off_row(point, task.headline) for point in front[-_MOST_TRADE_OFFS:]])


def price_text(figures: dict[str, Any]) -> str:
    return spending(figures | {"cached_entries": 0}, simulated=True)


def spending(usage: dict[str, Any], simulated: bool) -> str:
    seconds = f"{usage['qpu_seconds']:,.1f} s of device time" + (" (estimated)" if simulated else "")
    cached = f"; {usage['cached_entries']:,} entries from the cache" if usage["cached_entries"] else ""
    return f"{counted(usage['jobs'], 'job')}, {usage['executions']:,} executions, {seconds}{cached}"


def settings_text(settings: dict[str, Any]) -> list[str]:
    return [
        f"{name} from {min(value):g} to {max(value):g}" if isinstance(value, tuple) else f"{name} = {value}"
        for name, value in settings.items()
    ]


def distances_text(distances: dict[str, dict[str, float]]) -> str:
    measured, rehearsed, between = (
        distances[name]["mitigated"]
        for name in ("measured_from_exact", "rehearsed_from_exact", "measured_from_rehearsed")
    )
    verdict = "about as its calibration says"
    if measured > _CLEARLY_WORSE * rehearsed:
        times = measured / max(rehearsed, 1e-9)
        verdict = f"{times:.1f} times worse than its calibration says, so any forecast was too kind"
    return (
        f"{measured:.3f} from exact and {between:.3f} from the rehearsal, which is itself "
        f"{rehearsed:.3f} from exact: the device was {verdict}"
    )


def truncation_text(error: float) -> str:
    return f"approximate, with an estimated error of {error:.1g} in a probability or an expectation value"


def _inputs(features: list[str]) -> str:
    named = [name if name == f"x{at}" else f"x{at} = {name}" for at, name in enumerate(features)]
    if len(named) <= _MOST_INPUTS_NAMED:
        return ", ".join(named)
    return f"{len(named):,} features: {', '.join(named[:3])}, ..., {named[-1]}"


def _trained(weights: tuple[tuple[str, float], ...]) -> str:
    if len(weights) > _MOST_WEIGHTS_NAMED:
        return f"{len(weights)} parameters, whose values are in --json and the report"
    return ", ".join(f"{name} = {value:.4g}" for name, value in weights)


def _rival_row(rival: dict[str, Any], headline: str) -> dict[str, Any]:
    return {
        "kernel": rival["kernel"],
        METRIC_NAMES.get(headline, headline): f"{rival['validation'][headline]:.3f}",
        "BIC": f"{rival['validation']['bic']:.1f}",
        "qubits": rival["qubits"],
    }


def _test_row(classes: list[str], report: dict[str, Any]) -> dict[str, str]:
    if not classes:
        metrics = (name for name in report if name not in ("rows", "settings"))
        return {
            METRIC_NAMES.get(name, name): format(report[name], ".1%" if name == "coverage" else ".4g")
            for name in metrics
        }
    by_class = {f"class {name}": each for name, each in zip(classes, report["class_accuracy"], strict=True)}
    if len(classes) > _MOST_CLASSES_SHOWN:
        by_class = {"lowest class": report["lowest_class_accuracy"]}
    return {
        "balanced": f"{report['balanced_accuracy']:.3f}",
        "95% interval": "{:.3f}-{:.3f}".format(*report["interval"]),
        **{name: "" if accuracy is None else f"{accuracy:.3f}" for name, accuracy in by_class.items()},
    }


def _trade_off_row(point: dict[str, Any], headline: str) -> dict[str, Any]:
    return {
        METRIC_NAMES.get(headline, headline): f"{point['validation'][headline]:.3f}",
        "qubits": point["qubits"],
        "gate cost": point["gate_cost"],
        "two-qubit gates": point["native_cost"]["two_qubit_gates"],
        "depth": point["native_cost"]["depth"],
        "found by": FOUND_BY[point["search"]],
    }
