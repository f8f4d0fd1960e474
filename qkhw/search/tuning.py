"""Bayesian optimisation of a circuit's angles, with the settings of Torabian and Krems."""

from collections.abc import Callable, Hashable, Sequence
from math import tau
from typing import TYPE_CHECKING

import numpy as np

from qkhw.search.ansatz import Ansatz
from qkhw.search.batch import Asking, Batch
from qkhw.search.problem import Problem
from qkhw.search.score import Score, criterion
from qkhw.search.spread import Spread

if TYPE_CHECKING:
    from skopt import Optimizer

Circuit = Ansatz | Spread
Scored = tuple[Circuit, Score]

_RANDOM_STARTS = 50
_STEPS_PER_ANGLE = 10
_KAPPA = 1.0


def tune(
    problem: Problem,
    circuits: Sequence[Scored],
    batch: Callable[[list[Circuit]], Batch],
    rng: np.random.Generator,
) -> Asking[list[Scored]]:
    """Tune the circuits side by side, a batch a round. Each keeps its angles unless others beat them."""
    # Circuits that differ only by gates without effect share one optimisation.
    families = [_family(ansatz) for ansatz, _ in circuits]
    tuners: dict[Hashable, _Tuner] = {}
    for family, (ansatz, score) in zip(families, circuits, strict=True):
        if ansatz.thetas and family not in tuners:
            tuners[family] = _Tuner(problem, ansatz, score, rng)

    while asked := [(tuner, tuner.ask()) for tuner in tuners.values() if tuner.rounds_left]:
        scores = iter((yield batch([ansatz for _, trials in asked for ansatz in trials])))
        for tuner, trials in asked:
            tuner.tell([(ansatz, next(scores)) for ansatz in trials])

    tuned = list(circuits)
    for at, family in enumerate(families):
        if family in tuners:
            best, score = tuners[family].best
            tuned[at] = circuits[at][0].with_thetas(best.thetas), score
    return tuned


def _family(ansatz: Circuit) -> Hashable:
    """Equal for circuits whose kernels agree at all angles, as they do if they agree at unrelated ones."""
    count = len(ansatz.thetas)
    return count, ansatz.with_thetas(np.log(np.arange(count) + np.pi)).candidate.key


class _Tuner:
    def __init__(self, problem: Problem, ansatz: Circuit, score: Score, rng: np.random.Generator) -> None:
        angles = len(ansatz.thetas)
        self.best = ansatz, score
        self.rounds_left = 1 + round(_STEPS_PER_ANGLE * angles * problem.options.effort)
        self._options = problem.options
        self._starts = rng.uniform(0, tau, (_RANDOM_STARTS, angles)).tolist()
        self._optimizer = optimizer([(0.0, tau)] * angles, _RANDOM_STARTS, 0.1, rng)

    def ask(self) -> list[Circuit]:
        points = [self._optimizer.ask()] if self._optimizer.Xi else self._starts
        return [self.best[0].with_thetas(point) for point in points]

    def tell(self, tried: list[Scored]) -> None:
        from sklearn import config_context

        self.rounds_left -= 1
        self.best = min([self.best, *tried], key=self._loss)
        points, losses = [ansatz.thetas for ansatz, _ in tried], [self._loss(one) for one in tried]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            self._optimizer.tell(points, losses, fit=self.rounds_left > 0)

    def _loss(self, scored: Scored) -> float:
        return criterion(self._options, "bic", scored[1])


def optimizer(
    bounds: list[tuple[float, float]], starts: int, smoothness: float, rng: np.random.Generator
) -> "Optimizer":
    """It needs so many points before it proposes any. The loss changes over that share of each range."""
    from skopt import Optimizer
    from skopt.learning import GaussianProcessRegressor
    from skopt.learning.gaussian_process.kernels import RBF

    # Fitting the process's own hyperparameters would make a step sixty times as slow.
    kernel = RBF(smoothness * len(bounds) ** 0.5, length_scale_bounds="fixed")
    return Optimizer(
        bounds,
        GaussianProcessRegressor(kernel, alpha=1e-2, optimizer=None, normalize_y=True),
        n_initial_points=starts,
        acq_func="LCB",
        acq_func_kwargs={"kappa": _KAPPA},
        acq_optimizer="sampling",
        acq_optimizer_kwargs={"n_points": 300},
        model_queue_size=1,
        random_state=int(rng.integers(2**31)),
    )
