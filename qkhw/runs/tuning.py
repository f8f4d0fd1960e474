"""Tuning a kernel's γ and its qubits' weights on expectation values that are already measured."""

from collections.abc import Callable
from math import log

import numpy as np

from qkhw.kernels import Kernel
from qkhw.tasks import KnownRows, Task
from qkhw.tasks.interface import Validation
from qkhw.tasks.rows import stratified_parts

Validate = Callable[[np.ndarray, KnownRows], Validation]

_LEAST_SHARPNESS, _MOST_SHARPNESS = 1 / 32, 64.0
# The share of all weight that follows the qubits' relevance; the rest is spread evenly.
_RELIANCES = (0.8, 0.98)
# In log likelihood, times ln N. A search keeps the luckiest of many gains, so a small one is no evidence.
_PRICE_OF_WEIGHTS = 2.5
_FEWEST_ROWS, _MOST_ROWS = 40, 600


def tuned(
    kernel: Kernel, expectations: np.ndarray, task: Task, known: KnownRows, validate: Validate
) -> tuple[Kernel, Validation]:
    """The kernel with its open settings chosen, and how well it predicts the known rows."""
    sharpness, plain = _best_sharpness(kernel, expectations, None, known, validate)
    if len(known) >= _FEWEST_ROWS and expectations.shape[1] > 1:
        gain, reliance, metrics = _gain_of_weights(kernel, expectations, task, known, validate, sharpness)
        if (net := gain - _PRICE_OF_WEIGHTS * log(len(known))) > 0:
            weights = _weights(expectations, task.targets(known.y), reliance)
            sharpness, found = _best_sharpness(kernel, expectations, weights, known, validate)
            # These weights have seen every label, so their own score would flatter them.
            honest = found._replace(nll=plain.nll - net, metrics=metrics)
            return kernel.settled(expectations, sharpness, weights), honest
    return kernel.settled(expectations, sharpness), plain


def _best_sharpness(
    kernel: Kernel, expectations: np.ndarray, weights: np.ndarray | None, known: KnownRows, validate: Validate
) -> tuple[float, Validation]:
    """From 1, doubled or else halved for as long as that helps. Of many rows, a sample decides."""
    sample = stratified_parts(known.y, -(-len(known) // _MOST_ROWS), known.seed, known.group_codes) == 0
    few = known if sample.all() else _among(known, sample)

    def tried(sharpness: float) -> tuple[float, Validation]:
        return sharpness, validate(
            kernel.settled(expectations, sharpness, weights).between(expectations[sample]), few
        )

    best = tried(1.0)
    for step in (2.0, 0.5):
        while _LEAST_SHARPNESS <= best[0] * step <= _MOST_SHARPNESS:
            if (further := tried(best[0] * step))[1].nll >= best[1].nll:
                break
            best = further
        if best[0] != 1:
            break
    if sample.all():
        return best
    return best[0], validate(kernel.settled(expectations, best[0], weights).between(expectations), known)


def _among(known: KnownRows, rows: np.ndarray) -> KnownRows:
    return KnownRows(known.X[rows], known.y[rows], int(rows.sum()), known.seed, known.group_codes[rows])


def _gain_of_weights(
    kernel: Kernel,
    expectations: np.ndarray,
    task: Task,
    known: KnownRows,
    validate: Validate,
    sharpness: float,
) -> tuple[float, float, dict[str, float]]:
    """Weights from one half of the rows are judged on the other: the best gain, its reliance and metrics."""
    parts = 2 * -(-len(known) // _MOST_ROWS)
    part_of = stratified_parts(known.y, parts, known.seed, known.group_codes)
    targets, by_half = task.targets(known.y), []
    for own in (part_of == 0, part_of == 1):
        if len(set(known.y[own])) < 2 or own.all():
            return 0.0, 0.0, {}
        rows = _among(known, own)
        choices = [None, *(_weights(expectations[~own], targets[~own], each) for each in _RELIANCES)]
        kernels = (kernel.settled(expectations, sharpness, weights) for weights in choices)
        by_half.append([validate(each.between(expectations[own]), rows) for each in kernels])
    losses = np.sum([[each.nll for each in half] for half in by_half], axis=0) * parts / 2
    best = 1 + int(losses[1:].argmin())
    first, second = (half[best].metrics for half in by_half)
    metrics = {name: (first[name] + second[name]) / 2 for name in first}
    return float(losses[0] - losses[best]), _RELIANCES[best - 1], metrics


def _weights(expectations: np.ndarray, targets: np.ndarray, reliance: float) -> np.ndarray:
    """With a mean of 1. A qubit's relevance is how far its values follow the targets, beyond chance."""

    def standardised(columns: np.ndarray) -> np.ndarray:
        centred = columns - columns.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)

    rows, qubits, _ = expectations.shape
    correlations = standardised(expectations.reshape(rows, -1)).T @ standardised(targets)
    relevance = ((correlations**2).mean(axis=1).reshape(qubits, -1).max(axis=1) - 3 / rows).clip(0)
    return 1 - reliance + reliance * (relevance / relevance.mean() if relevance.any() else np.ones(qubits))
