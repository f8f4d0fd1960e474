"""Names and sentences that the terminal, the report and the export share."""

from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import PurePath
from typing import Any

from qkhw.backends.catalog import EXACT
from qkhw.data.wording import counted

FOUND_BY = {"bic": "compositional search", "ga": "genetic search", "none": "as given"}
METRIC_NAMES = {
    "balanced_accuracy": "balanced",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": "in the 90% interval",
    "auc": "AUC",
    "f1": "F1",
    "average_precision": "average precision",
    "brier": "Brier score",
    "calibration_error": "calibration error",
}
QUANTUM = "quantum kernel"
_MODELS = {
    "logistic": "logistic regression",
    "ridge": "linear ridge regression",
    "forest": "random forest",
    "boosting": "gradient boosting",
}
_KERNELS = {"rbf": "RBF", "laplace": "Laplacian"}
_CLEARLY_WORSE, _VAGUE = 1.5, 0.5

Figures = Mapping[str, Any]


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest alone."""
    return text[:1].upper() + text[1:]


def class_names(classes: Sequence[str]) -> list[str]:
    """A word stands for itself, and a number such as 1.000e+00 becomes "class 1"."""

    def spoken(name: str) -> str:
        try:
            number = float(name)
        except ValueError:
            return name
        if not isfinite(number):  # a word such as "Infinity"
            return name
        return f"class {name}" if name.isdigit() or not number.is_integer() else f"class {number:.0f}"

    names = list(map(spoken, classes))
    return names if len(set(names)) == len(names) else list(classes)


def whose_metrics(classes: Sequence[str]) -> str:
    """To follow "Precision, recall and F1 are"."""
    return f"for {class_names(classes)[1]}" if len(classes) == 2 else "means over the classes"


def kernel_name(kind: str) -> str:
    return _KERNELS.get(kind, kind)


def baseline_name(kind: str, learner: str) -> str:
    return _MODELS.get(kind) or f"{kernel_name(kind)} {learner}"


def scores_by_model(figures: Figures, learner: str) -> dict[str, Figures]:
    """The test metrics of the quantum kernel, and then of each baseline."""
    baselines = {baseline_name(kind, learner): each for kind, each in figures["baselines"].items()}
    return {QUANTUM: figures["test"], **baselines}


def metric_text(metrics: Figures, name: str) -> str:
    """Empty if there is none. An error has the label's unit, so it may be of any size."""
    value = metrics.get(name)
    return "" if value is None else format(value, "#.4g" if name in ("rmse", "mae") else ".3f")


def points(difference: Figures) -> str:
    low, high = (100 * each for each in difference["interval"])
    return f"{100 * difference['difference']:+z.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def verdict_text(figures: Figures, learner: str, headline_name: str) -> str:
    """One sentence, from a result's or a study's `test`, `baselines` and `comparison`."""
    comparison, baselines = figures["comparison"], figures["baselines"]
    metric, against = comparison["metric"], comparison["against"]
    relation = {"better": "better than", "worse": "worse than", "level": "not clearly different from"}
    own, highest = figures["test"][metric], max(baselines, key=lambda kind: baselines[kind][metric])
    # Cross-validation can choose a weak rival by luck, and a win over that must not pass for a win over all.
    is_overtaken = comparison["verdict"] == "better" and baselines[highest][metric] >= own
    low, high = comparison["interval"]
    is_vague = comparison["verdict"] == "level" and high - low > _VAGUE
    return (
        f"The quantum kernel is {relation[comparison['verdict']]} the best classical baseline, "
        f"{baseline_name(against, learner)}: {headline_name} {own:.3f} against "
        f"{baselines[against][metric]:.3f}, or {points(comparison)}"
        + f", though not above {baseline_name(highest, learner)}" * is_overtaken
        + ", since the test rows are too few to tell" * is_vague
        + "."
    )


def ablation_text(figures: Figures, has_noise: bool) -> str:
    """Empty if there is neither noise nor a two-qubit gate to take away."""
    metric, found, parts = figures["comparison"]["metric"], figures["ablation"], []
    if has_noise and found["without_noise"]:
        parts.append(f"{found['without_noise'][metric]:.3f} without noise")
    if gain := found["gain"]:
        effect = {"better": "help", "worse": "hurt", "level": "have no clear effect"}
        parts.append(
            f"{found['without_entanglement'][metric]:.3f} without its two-qubit gates"
            f"{' or noise' * has_noise}, so the entangling gates {effect[gain['verdict']]}: {points(gain)}"
        )
    return "; ".join(parts)


def where_measured(backend: str, how: str) -> str:
    """For a caption."""
    return "simulated without noise" if backend == EXACT else f"on {PurePath(backend).name} ({how})"


def how_measured(backend: Figures) -> str:
    if "tiles" not in backend:
        return "without noise"
    if not backend["simulated"]:
        return "measured"
    return "simulated" + ", with harsh noise" * (backend.get("noise") == "harsh")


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


def judged_rows(validation_rows: int) -> str:
    """Those that a candidate's figures are of."""
    return "validation rows" if validation_rows else "training rows, each predicted from the others"


def known_rows(validation_rows: int) -> str:
    return "training and validation rows" if validation_rows else "training rows"
