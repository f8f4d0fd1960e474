"""A meter that buys nothing, and adds up what its matrices would have cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from qkhw.budget import Budget
from qkhw.devices import POSSIBLE_CIRCUIT_SECONDS, Device
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.meters import Experiment
from qkhw.options import MeasureOptions
from qkhw.scheduler import Coverage, JobPlan, Payer, Scheduler, Shortfall, seconds_held

# Requests for each circuit: a race and its top-ups, but not every chunk of a long prediction.
_REMEMBERED = 8


@dataclass
class Price:
    """What some measurements would cost. Entries count once for each round that asks for them."""

    entries: int = 0
    cached_entries: int = 0
    jobs: int = 0
    executions: int = 0
    qpu_seconds: float = 0.0
    running_seconds: float = 0.0  # the part that grows with the executions
    held_seconds: float = 0.0  # as a cap has to hold them
    # What a cap has to offer a device's first jobs, whose counts would be lost to a charge not foreseen.
    opening_seconds: float = 0.0
    by_stage: Counter[str] = field(default_factory=Counter)  # executions
    made_up: bool = False  # some matrices could be neither read nor simulated

    @property
    def cap_seconds(self) -> float:
        return max(self.held_seconds, self.opening_seconds)

    def against(self, budget: Budget) -> float:
        """What the budget must have left."""
        return budget.cost(self.cap_seconds, self.executions)


class Rehearsal:
    """Values are the cache's if it has all, else a forecast."""

    def __init__(
        self,
        scheduler: Scheduler,
        device: Device,
        options: MeasureOptions,
        fresh_after: float,
        run: str | None,
    ) -> None:
        """Given a run, the price is as if the store held that run's jobs alone."""
        self.price, self.device = Price(), device
        self._backend, self._options, self._fresh_after = scheduler.backend, options, fresh_after
        self._planner = scheduler.planner(scheduler.device(), run)
        self._is_untried = not scheduler.store.jobs.any_sent(self._backend.identity, run)
        self._pace = scheduler.store.ledger.pace(self._backend.identity)

    def grams(self, stage: str, wanted: Sequence[GramRequest], tiles: int | None = None) -> list[Gram]:
        grams, shortfalls = [], []
        for each in wanted:
            experiment = Experiment(each, self.device, self._options, tiles)
            coverages = [self._planner.cover(request, self._fresh_after) for request in experiment.requests]
            for coverage in coverages:
                self.price.entries += len(coverage.missing)
                self.price.cached_entries += int(np.count_nonzero(coverage.missing == 0))
                shortfalls.append(Shortfall(Payer("", stage), self._planner.promise(coverage)))
            grams.append(self._gram(each, experiment, coverages))
        self._add(stage, self._planner.cut(shortfalls))
        self._planner.forget(keep=_REMEMBERED)
        return grams

    def _gram(self, wanted: GramRequest, experiment: Experiment, coverages: Sequence[Coverage]) -> Gram:
        if all(coverage.complete for coverage in coverages):
            cached = experiment.gram(coverages)
            # A simulator would draw its own counts rather than read more shots than it asked for.
            if self._backend.description.remote or cached.shots <= wanted.shots:
                return cached
        self.price.made_up |= not wanted.kernel.can_simulate(wanted.feature_map)
        gram = wanted.kernel.forecast(wanted, self.device).gram(wanted.shots)
        # A forecast's own numbers for a row do not go with those that were measured of the columns.
        return gram if wanted.column_expectations is None else replace(gram, expectations=None)

    def _add(self, stage: str, jobs: Sequence[JobPlan]) -> None:
        price = self.price
        is_opening = self._is_untried and not price.jobs
        for job in jobs:
            price.jobs += 1
            price.executions += job.executions.total()
            price.by_stage[stage] += job.executions.total()
            price.qpu_seconds += job.seconds * self._pace
            price.running_seconds += job.running_seconds * self._pace
            price.held_seconds += (held := seconds_held(job, self._pace))
            if is_opening:
                price.opening_seconds += held + ceil(POSSIBLE_CIRCUIT_SECONDS * job.load.circuits)
