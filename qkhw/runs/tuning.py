"""Tuning a kernel's γ and its qubits' weights on expectation values that are already measured."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qkhw.kernels import Kernel
from qkhw.maps import FeatureMap
from qkhw.runs.weighing import Validate, can_weigh, weighing
from qkhw.search import Candidate, Handicap
from qkhw.tasks import KnownRows, Task, Validation

_LEAST_SHARPNESS, _MOST_SHARPNESS = 1 / 256, 64.0
# In logarithms: how far the weights may be expected to slope, and to bow, from a ladder's middle to its ends.
_SLOPE, _BOW = 2.5, 1.0


class Tuned(NamedTuple):
    kernel: Kernel
    validation: Validation
    handicap: Handicap
    sharpness: float


def tuned(
    candidate: Candidate,
    expectations: np.ndarray,
    task: Task,
    known: KnownRows,
    validate: Validate,
    most_rows: int,
) -> Tuned:
    """The kernel with its open settings chosen. Of more than `most_rows`, a sample decides on γ."""
    kernel, sample = candidate.kernel, known.sample(most_rows)
    few = known if sample.all() else known.among(sample)

    def best(weights: np.ndarray | None, sharpness: float, handicap: Handicap) -> Tuned:
        """The sharpness is doubled or else halved for as long as that helps."""

        def tried(sharpness: float) -> Tuned:
            settled = kernel.settled(expectations, sharpness, weights)
            return Tuned(settled, validate(settled.between(expectations[sample]), few), handicap, sharpness)

        found = first = tried(sharpness)
        for step in () if candidate.sharpness else (2.0, 0.5):
            while _LEAST_SHARPNESS <= sharpness * step <= _MOST_SHARPNESS:
                if (further := tried(sharpness * step)).validation.nll >= found.validation.nll:
                    break
                found, sharpness = further, sharpness * step
            if found is not first:
                break
        return (
            found
            if few is known
            else found._replace(validation=validate(found.kernel.between(expectations), known))
        )

    choices = [best(None, candidate.sharpness or 1.0, Handicap())]
    if candidate.is_weighed and can_weigh(known) and not kernel.settings().get("weights"):
        for effects in _effects(candidate.feature_map, task.spread_of_weights):
            weights, sharpness, handicap = weighing(expectations, effects, task, known, validate)
            choices.append(
                best(weights, float(np.clip(sharpness, _LEAST_SHARPNESS, _MOST_SHARPNESS)), handicap)
            )
    return min(choices, key=lambda each: 2 * each.validation.nll + each.handicap.bic)


def _effects(feature_map: FeatureMap, spread: float) -> Iterator[np.ndarray]:
    """Ways for the qubits' weights to differ, each as (qubits, effects), from the simplest.

    Qubits that are turned by the same features form a ladder, and are weighed by their place in it too.
    """
    qubits = feature_map.qubits
    turned_by: list[frozenset[int]] = [frozenset()] * qubits
    for gate in feature_map.gates:
        if gate.angle and len(gate.qubits) == 1:
            turned_by[gate.qubits[0]] |= gate.angle.features
    counted: Counter[frozenset[int]] = Counter()
    rungs = np.zeros(qubits)
    for qubit, features in enumerate(turned_by):
        rungs[qubit] = counted[features] if features else 0
        counted[features] += 1
    if not rungs.any():
        yield from [spread * np.eye(qubits)] * (qubits > 1)
        return
    place = 2 * rungs / rungs.max() - 1
    by_place = np.column_stack([_SLOPE * place, _BOW * (2 * place**2 - 1)])
    by_features = np.array([[own == features for features in counted] for own in turned_by])
    by_rung = rungs[:, None] == np.unique(rungs)
    yield by_place
    yield np.column_stack(
        [by_place, 0.5 * by_rung, 0.6 * spread * by_features, 0.5 * spread * np.eye(qubits)]
    )
