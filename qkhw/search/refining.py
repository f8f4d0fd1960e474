"""The last step of both searches: tuning the best circuits, as far as that holds on rows it did not see."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qkhw.search.batch import Asking, Batch
from qkhw.search.problem import Problem
from qkhw.search.spread_steps import starts_to_weigh
from qkhw.search.tuning import Circuit, optimizer

# The scale of the inputs, and each fitted angle, may be multiplied or divided by this much.
_REACH_OF_SCALE, _REACH_OF_ANGLE = 1.7, 1.2
_RANDOM_STARTS, _ROUNDS_PER_NUMBER, _MOST_ROUNDS = 4, 4, 16
_SMOOTHNESS = 0.3
_FEWEST_ROWS = 20
# What the validation rows' log likelihood must gain, both in its standard errors and in all.
_STANDARD_ERRORS, _LEAST_GAIN = 1.65, 1.0


def refine(problem: Problem, circuits: Sequence[Circuit], search: str, step: int) -> Asking[None]:
    """Tunes the first circuit's angles. With an open kernel, the circuits then have their qubits weighed."""
    options, is_open = problem.options, problem.kernel.is_open
    if options.scoring == "holdout" or options.is_published:
        return

    def batch(circuits: Sequence[Circuit], is_trial: bool = False, is_weighed: bool = False) -> Batch:
        changes = {"search": search, "is_trial": is_trial, "is_weighed": is_weighed}
        return Batch(step, step, [replace(each.candidate, **changes) for each in circuits])  # type: ignore[arg-type]

    best, has_rows = circuits[0], min(problem.train, len(problem.X) - problem.train) >= _FEWEST_ROWS
    if options.tune_finalists and has_rows and not problem.measures_all:
        tuned = yield from _tuned(
            problem, best, partial(batch, is_trial=True), problem.rng(f"tuning {search}")
        )
        before, after = yield batch([best, tuned])._replace(is_a_check=True)
        if not (before.ruined or after.ruined) and _is_real((before.losses - after.losses)[problem.train :]):
            best = tuned
    starts = starts_to_weigh(problem, best) if is_open and problem.is_wide else ()
    yield batch([best, *circuits[1:], *starts], is_weighed=is_open)


def _is_real(gains: np.ndarray) -> bool:
    return bool(gains.sum() > max(_STANDARD_ERRORS * gains.std() * len(gains) ** 0.5, _LEAST_GAIN))


def _tuned(
    problem: Problem, circuit: Circuit, trials: Callable[[Sequence[Circuit]], Batch], rng: np.random.Generator
) -> Asking[Circuit]:
    """The best that scikit-optimize finds on the training rows. A point holds powers of each reach."""
    from sklearn import config_context

    rescales = problem.options.scaling == "auto"
    if not (numbers := len(circuit.thetas) + rescales):
        return circuit

    def at(point: list[float]) -> Circuit:
        powers = zip(circuit.thetas, point[rescales:], strict=True)
        moved = circuit.with_thetas(float(f"{theta * _REACH_OF_ANGLE**power:.3g}") for theta, power in powers)
        return moved.rescaled(_REACH_OF_SCALE ** point[0]) if rescales else moved

    points = [[0.0] * numbers, *rng.uniform(-1, 1, (_RANDOM_STARTS, numbers)).tolist()]
    search = optimizer([(-1.0, 1.0)] * numbers, len(points), _SMOOTHNESS, rng)
    for _ in range(problem.allowance(min(_ROUNDS_PER_NUMBER * numbers, _MOST_ROUNDS), least=2)):
        points = [search.ask()] if search.Xi else points
        scores = yield trials([at(point) for point in points])
        if not (usable := [*search.yi, *(score.bic for score in scores if not score.ruined)]):
            return circuit
        with config_context(assume_finite=True, skip_parameter_validation=True):
            search.tell(points, [min(score.bic, max(usable)) for score in scores])
    return at(search.Xi[np.argmin(search.yi)])
