"""Scoring candidates: for free on a model of the backend, or on matrices measured there."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from qkhw.devices import Device, NativeCost, choose_tiles, compile_map, native_cost
from qkhw.errors import InputError
from qkhw.kernels import Gram, Meter, Wanted
from qkhw.kernels.forecast import LEAST_SURVIVAL, shots_to_resolve
from qkhw.kernels.meters import forecast, typical_survival
from qkhw.kernels.racing import race
from qkhw.kernels.repair import denoised
from qkhw.runs.effort import SEARCH_SHOTS, Effort
from qkhw.search import Candidate, Problem, Score, StopSearch, score
from qkhw.simulate import can_simulate, exact_gram

_ENTRIES_AT_ONCE = 10_000_000


def cost_on(device: Device, candidate: Candidate) -> NativeCost:
    template = compile_map(candidate.feature_map, device)
    return native_cost(template, device, choose_tiles(device, template.shape, 1)[0])


@dataclass
class Judge:
    problem: Problem
    device: Device | None
    noise_scales: int = 1

    def wanted(self, candidate: Candidate, shots: int, rows: int | None = None) -> Wanted:
        return Wanted(candidate.feature_map, candidate.inputs(self.problem.X[:rows]), None, shots)

    def is_ruined(self, candidate: Candidate) -> bool:
        """Whether the device cannot hold the circuit, or would leave too little of its signal."""
        try:
            return (
                self.device is not None
                and typical_survival(candidate.feature_map, self.device)[0] < LEAST_SURVIVAL
            )
        except InputError:
            return True

    def shots_needed(self, candidate: Candidate) -> float | None:
        """To lift the kernel out of shot noise; None if it is too wide to tell without measuring."""
        if self.device is None or not can_simulate(candidate.feature_map):
            return None
        exact = exact_gram(*self.wanted(candidate, 0)[:2])
        return shots_to_resolve(exact, *typical_survival(candidate.feature_map, self.device))

    def on_model(self, candidates: Sequence[Candidate]) -> list[Score]:
        """On a device, a kernel is scored without the eigenvalues that its noise would bury."""
        return [self._modelled(candidate) for candidate in candidates]

    def on_gram(self, candidate: Candidate, gram: Gram | None) -> Score:
        if gram is None:
            return score(self.problem, candidate, None)
        cost = cost_on(self.device, candidate).weighted if self.device else None
        return score(self.problem, candidate, denoised(gram.values, gram.errors).matrix, cost)

    def on_meter(
        self,
        meter: Meter,
        stage: str,
        tiles: int | None,
        candidates: Sequence[Candidate],
        shots: int | Sequence[int],
    ) -> list[Score]:
        return list(map(self.on_gram, candidates, self.grams(meter, stage, tiles, candidates, shots)))

    def grams(
        self,
        meter: Meter,
        stage: str,
        tiles: int | None,
        candidates: Sequence[Candidate],
        shots: int | Sequence[int],
    ) -> Iterator[Gram]:
        """As many share their jobs as memory allows."""
        each_shots = np.broadcast_to(shots, len(candidates)).tolist()
        step = max(_ENTRIES_AT_ONCE // (len(self.problem.y) ** 2 * self.noise_scales), 1)
        for first in range(0, len(candidates), step):
            group = candidates[first : first + step]
            yield from meter.grams(stage, list(map(self.wanted, group, each_shots[first:])), tiles)

    def _modelled(self, candidate: Candidate) -> Score:
        if candidate.search != "none" and self.is_ruined(candidate):
            return self.on_gram(candidate, None)
        # The same shots whatever the budget, so that plan, dry run and real run meet the same finalists.
        wanted = self.wanted(candidate, SEARCH_SHOTS)
        if self.device is None:
            return self.on_gram(candidate, Gram.noiseless(exact_gram(wanted.feature_map, wanted.rows)))
        if not (self.problem.frugal or can_simulate(candidate.feature_map)):
            raise InputError("these circuits are too wide to simulate; use fewer --qubits, or --measure all")
        return self.on_gram(candidate, forecast(wanted, self.device))


@dataclass
class MeasuredSearch:
    """Scores every step of a search by a race on the backend, for as long as that can be afforded."""

    judge: Judge
    meter: Meter
    effort: Effort
    affords: Callable[[Callable[[Meter], object]], bool]
    _times_asked: Counter[Hashable] = field(default_factory=Counter)

    def __call__(self, candidates: Sequence[Candidate]) -> list[Score]:
        hopeful = [candidate for candidate in candidates if self._is_worth_measuring(candidate)]
        self._times_asked.update({candidate.kernel for candidate in hopeful})
        results = (
            dict(race(hopeful, max(self.effort.shots // 4, 1), self._round, lambda told: told.loss))
            if hopeful
            else {}
        )
        return [results.get(candidate) or self.judge.on_gram(candidate, None) for candidate in candidates]

    def _is_worth_measuring(self, candidate: Candidate) -> bool:
        return (
            not self.judge.is_ruined(candidate)
            and (self.judge.shots_needed(candidate) or 0) <= self.effort.shots
        )

    def _round(self, candidates: Sequence[Candidate], shots: int) -> list[Score]:
        # A survivor that is asked about again gets more shots, so that its luck does not last.
        each = [
            min(shots * self._times_asked[candidate.kernel], self.effort.shots) for candidate in candidates
        ]
        work = partial(
            self.judge.on_meter, stage="search", tiles=self.effort.tiles, candidates=candidates, shots=each
        )
        if not self.affords(work):
            raise StopSearch
        return work(self.meter)
