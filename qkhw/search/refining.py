"""The last step of both searches: tuning the best circuits, as far as that holds on rows it did not see."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn import config_context

from qkhw.search.batch import Asking, Batch
from qkhw.search.candidate import Candidate
from qkhw.search.problem import Problem
from qkhw.search.score import Score
from qkhw.search.spread_steps import starts_to_weigh
from qkhw.search.tuning import Circuit, optimizer

# The scale of the inputs, and each fitted angle, may be multiplied or divided by this much.
_REACH_OF_SCALE, _REACH_OF_ANGLE = 1.7, 1.3
_RANDOM_STARTS, _ROUNDS_PER_NUMBER, _MOST_ROUNDS = 4, 4, 16
_SMOOTHNESS = 0.3
_FEWEST_VALIDATION_ROWS = 20
# What the validation rows' log likelihood must gain, both in its standard errors and in all.
_STANDARD_ERRORS, _LEAST_GAIN = 1.65, 1.0


def refine(problem: Problem, circuits: Sequence[Circuit], search: str, step: int) -> Asking[None]:
    """Tunes the first circuit's angles. With an open kernel, the circuits then have their qubits weighed."""
    options = problem.options
    if options.scoring == "holdout" or options.is_published:
        return

    def batch(candidates: Sequence[Candidate], is_trial: bool = False) -> Batch:
        return Batch(
            step, step, [replace(each, search=search, C=None) for each in candidates], is_trial=is_trial
        )

    is_worth_it = not problem.measures_all and len(problem.X) - problem.train >= _FEWEST_VALIDATION_ROWS
    if options.tune_finalists and is_worth_it:
        tuner = _Tuner(problem, circuits[0], problem.rng(f"refining {search}"))
        while trials := tuner.ask():
            tuner.tell((yield batch([each.candidate for each in trials], is_trial=True)))
        circuits = [tuner.confirmed(), *circuits[1:]]
    wanted = [circuit.candidate for circuit in circuits]
    if problem.kernel.is_open:
        starts = starts_to_weigh(problem) if problem.is_wide else ()
        wanted = [
            replace(each, is_weighed=True) for each in (*wanted, *(start.candidate for start in starts))
        ]
    yield batch(wanted)


class _Tuner:
    """scikit-optimize sees only the training rows' losses. A point holds powers from −1 to 1 of each reach."""

    def __init__(self, problem: Problem, circuit: Circuit, rng: np.random.Generator) -> None:
        self._circuit, self._train, self._rescales = circuit, problem.train, problem.options.scaling == "auto"
        numbers = len(circuit.thetas) + self._rescales
        self._rounds_left = problem.allowance(
            min(_ROUNDS_PER_NUMBER * numbers, _MOST_ROUNDS), least=2
        ) * bool(numbers)
        self._points = [[0.0] * numbers, *rng.uniform(-1, 1, (_RANDOM_STARTS, numbers)).tolist()]
        self._tried: list[tuple[Circuit, Score]] = []
        if numbers:
            self._optimizer = optimizer([(-1.0, 1.0)] * numbers, len(self._points), _SMOOTHNESS, rng)

    def ask(self) -> list[Circuit]:
        if not self._rounds_left:
            return []
        if self._tried:
            self._points = [self._optimizer.ask()]
        return list(map(self._at, self._points))

    def tell(self, scores: list[Score]) -> None:
        self._tried += zip(map(self._at, self._points), scores, strict=True)
        self._rounds_left = 0 if self._tried[0][1].ruined else self._rounds_left - 1
        if self._rounds_left:
            worst = max(self._loss(score) for _, score in self._tried if not score.ruined)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                self._optimizer.tell(self._points, [min(self._loss(score), worst) for score in scores])

    def confirmed(self) -> Circuit:
        """The best that was tried, if the validation rows agree, or else the circuit as it was."""
        if not self._tried or (before := self._tried[0][1]).ruined:
            return self._circuit
        best, after = min(self._tried, key=lambda tried: self._loss(tried[1]))
        gains = (before.losses - after.losses)[self._train :]
        needed = max(_STANDARD_ERRORS * gains.std() * len(gains) ** 0.5, _LEAST_GAIN)
        return best if gains.sum() > needed else self._circuit

    def _loss(self, score: Score) -> float:
        return np.inf if score.ruined else float(score.losses[: self._train].sum())

    def _at(self, point: list[float]) -> Circuit:
        if not any(point):
            return self._circuit
        powers = zip(self._circuit.thetas, point[self._rescales :], strict=True)
        circuit = self._circuit.with_thetas(
            float(f"{theta * _REACH_OF_ANGLE**power:.3g}") for theta, power in powers
        )
        return circuit.rescaled(_REACH_OF_SCALE ** point[0]) if self._rescales else circuit
