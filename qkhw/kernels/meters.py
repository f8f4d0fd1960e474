"""Three sources of Gram matrices with one interface: exact, measured, and rehearsed for their price."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from typing import Protocol

import numpy as np

from qkhw.devices import POSSIBLE_CIRCUIT_SECONDS, Device, choose_tiles, compile_map, expected_survival
from qkhw.kernels.entries import Entries, Gram, Wanted
from qkhw.kernels.forecast import forecast_errors
from qkhw.kernels.mitigation import Mitigation
from qkhw.maps import FeatureMap, angle_table
from qkhw.scheduler import Coverage, Payer, Scheduler, Shortfall, seconds_held
from qkhw.simulate import can_simulate, exact_gram
from qkhw.store import Budget, RunRecord

Progress = Callable[[str, int, int], None]
_REHEARSAL_MEMORY = (
    8  # requests per circuit: a race and its top-ups, but not every chunk of a long prediction
)


class Meter(Protocol):
    @property
    def device(self) -> Device | None:
        """None where there is no noise."""

    def grams(self, stage: str, wanted: Sequence[Wanted], tiles: int | None = None) -> list[Gram]:
        """One matrix for each one wanted, measured together. `stage` names the step in the ledger."""


class ExactMeter:
    device = None

    def grams(self, stage: str, wanted: Sequence[Wanted], tiles: int | None = None) -> list[Gram]:
        return [Gram.noiseless(exact_gram(each.feature_map, each.rows, each.columns)) for each in wanted]


@dataclass
class DeviceMeter:
    scheduler: Scheduler
    device: Device  # maps are compiled for this calibration; the scheduler picks tiles by the current one
    mitigation: Mitigation
    fresh_after: float
    run: RunRecord
    progress: Progress

    def grams(self, stage: str, wanted: Sequence[Wanted], tiles: int | None = None) -> list[Gram]:
        entries = [
            Entries(each, compile_map(each.feature_map, self.device), self.mitigation) for each in wanted
        ]
        requests = [each.requests(tiles, self.scheduler.backend) for each in entries]
        coverages = self.scheduler.measure(
            self.run,
            stage,
            [request for group in requests for request in group],
            self.fresh_after,
            lambda done, total: self.progress(stage, done, total),
        )
        for coverage in coverages:
            if hits := _served_by_others(coverage, self.run.id):
                self.scheduler.store.ledger.record_cache_hits(self.run.id, coverage.name, hits)
        served = iter(coverages)
        return [
            each.gram(list(islice(served, len(group)))) for each, group in zip(entries, requests, strict=True)
        ]


def _served_by_others(coverage: Coverage, run_id: str) -> int:
    bought = np.zeros(len(coverage.missing), bool)
    for sample in coverage.samples:
        bought[sample.entries] |= sample.run == run_id
    return int(np.count_nonzero(~bought))


@dataclass
class Price:
    """What some measurements would cost. Entries count once for each round that asks for them."""

    entries: int = 0
    cached_entries: int = 0
    jobs: int = 0
    executions: int = 0
    qpu_seconds: float = 0.0
    held_seconds: float = 0.0  # as a cap has to hold them
    # What a cap has to offer a device's first jobs, whose counts would be lost to a charge not foreseen.
    opening_seconds: float = 0.0
    by_stage: Counter[str] = field(default_factory=Counter)  # executions

    @property
    def cap_seconds(self) -> float:
        return max(self.held_seconds, self.opening_seconds)

    def against(self, budget: Budget) -> float:
        """What the budget must have left."""
        return budget.cost(self.cap_seconds, self.executions)


class Rehearsal:
    """Buys nothing and adds up the price. Values are the cache's if it has all, else a forecast."""

    def __init__(
        self,
        scheduler: Scheduler,
        device: Device,
        mitigation: Mitigation,
        fresh_after: float,
        run: str | None,
    ) -> None:
        """Given a run, the price is as if the store held that run's jobs alone."""
        self.price, self.device = Price(), device
        self._backend, self._mitigation, self._fresh_after = scheduler.backend, mitigation, fresh_after
        self._planner = scheduler.planner(scheduler.device(), run)
        self._is_untried = not scheduler.store.jobs.any_sent(self._backend.identity, run)
        self._pace = scheduler.store.ledger.pace(self._backend.identity)

    def grams(self, stage: str, wanted: Sequence[Wanted], tiles: int | None = None) -> list[Gram]:
        grams, shortfalls, price = [], [], self.price
        for each in wanted:
            entries = Entries(each, compile_map(each.feature_map, self.device), self._mitigation)
            coverages = [
                self._planner.cover(request, self._fresh_after)
                for request in entries.requests(tiles, self._backend)
            ]
            price.entries += sum(len(coverage.missing) for coverage in coverages)
            price.cached_entries += sum(
                int(np.count_nonzero(coverage.missing == 0)) for coverage in coverages
            )
            shortfalls += [
                Shortfall(Payer("", stage), self._planner.promise(coverage)) for coverage in coverages
            ]
            cached = all(coverage.complete for coverage in coverages)
            gram = entries.gram(coverages) if cached else None
            # A simulator would draw its own counts rather than read more shots than it asked for.
            if gram is None or (self._backend.replayable and gram.shots > each.shots):
                gram = forecast(each, self.device)
            grams.append(gram)
        drafts, is_opening = self._planner.cut(shortfalls), self._is_untried and not price.jobs
        for draft in drafts:
            price.jobs += 1
            price.executions += draft.executions.total()
            price.by_stage[stage] += draft.executions.total()
            price.qpu_seconds += draft.seconds * self._pace
            price.held_seconds += (held := seconds_held(draft, self._pace))
            price.opening_seconds += is_opening * (
                held + ceil(POSSIBLE_CIRCUIT_SECONDS * draft.load.circuits)
            )
        self._planner.forget(keep=_REHEARSAL_MEMORY)
        return grams


def typical_survival(feature_map: FeatureMap, device: Device) -> tuple[float, int]:
    """The diagonal that calibration predicts on a middling tile, and the qubits that the map needs there."""
    template = compile_map(feature_map, device)
    tiles = choose_tiles(device, template.shape)
    return expected_survival(template, device, tiles[len(tiles) // 2]), template.width


def forecast(wanted: Wanted, device: Device) -> Gram:
    """The exact values with the errors that measuring them would leave."""
    feature_map, rows, columns, shots, _ = wanted
    if can_simulate(feature_map):
        values = exact_gram(feature_map, rows, columns)
    else:
        from scipy.spatial.distance import cdist

        # Only the price matters then, and any plausible kernel of the same angles leads to the same.
        angles = compile_map(feature_map, device).angles
        left, right = angle_table(angles, rows), angle_table(angles, rows if columns is None else columns)
        values = np.exp(-cdist(left, right, "sqeuclidean") / (right.var(axis=0).sum() or 1))
    errors = forecast_errors(values, *typical_survival(feature_map, device), shots)
    return Gram(values, errors, values, shots=shots)
