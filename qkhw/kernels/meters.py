"""Sources of Gram matrices with one interface: exact or measured here, and priced in `rehearsal`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

import numpy as np

from qkhw.backends import simulation_error
from qkhw.devices import Device
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.options import MeasureOptions
from qkhw.scheduler import Coverage, Scheduler
from qkhw.store import RunRecord
from qkhw.store.bits import Bits

Progress = Callable[[str, int, int], None]


class Meter(Protocol):
    @property
    def device(self) -> Device | None:
        """None where there is no noise."""

    def grams(self, stage: str, wanted: Sequence[GramRequest], tiles: int | None = None) -> list[Gram]:
        """One matrix for each one wanted, measured together. `stage` names the step in the ledger."""


class ExactMeter:
    device = None

    def grams(self, stage: str, wanted: Sequence[GramRequest], tiles: int | None = None) -> list[Gram]:
        return [each.kernel.exact(each) for each in wanted]


class Experiment:
    """All that one matrix asks of the scheduler: its kernel's requests, each at every noise scale."""

    def __init__(
        self, wanted: GramRequest, device: Device, options: MeasureOptions, tiles: int | None
    ) -> None:
        kernel, mitigation = wanted.kernel, wanted.kernel.mitigation(options)
        if not kernel.programs(wanted.feature_map, device)[0].coupled:  # only two-qubit gates are folded
            mitigation = mitigation._replace(folds=(1,))
        self._measurement, self._scales = (
            kernel.measurement(wanted, device, mitigation),
            len(mitigation.folds),
        )
        self.requests = [
            replace(request, fold=fold, tiles=tiles, experiment=wanted.experiment, twirling=options.twirling)
            for request in self._measurement.requests
            for fold in mitigation.folds
        ]

    def gram(self, coverages: Sequence[Coverage]) -> Gram:
        firsts = range(0, len(coverages), self._scales)
        return self._measurement.gram([coverages[first : first + self._scales] for first in firsts])


@dataclass
class DeviceMeter:
    scheduler: Scheduler
    device: Device  # maps are compiled for this calibration; the scheduler picks tiles by the current one
    options: MeasureOptions
    fresh_after: float
    run: RunRecord
    progress: Progress

    def grams(self, stage: str, wanted: Sequence[GramRequest], tiles: int | None = None) -> list[Gram]:
        experiments = [Experiment(each, self.device, self.options, tiles) for each in wanted]
        coverages = self.scheduler.measure(
            self.run,
            stage,
            [request for experiment in experiments for request in experiment.requests],
            self.fresh_after,
            lambda done, total: self.progress(stage, done, total),
        )
        if self.scheduler.backend.description.remote:
            self._record_reads(coverages)
        served = iter(coverages)
        return [self._gram(each, list(islice(served, len(each.requests)))) for each in experiments]

    def _gram(self, experiment: Experiment, coverages: Sequence[Coverage]) -> Gram:
        gram, backend = experiment.gram(coverages), self.scheduler.backend
        if not coverages or backend.description.remote:
            return gram
        request, tile = coverages[0].request, coverages[0].samples[0].layout.pub.tiles[0]
        error = simulation_error(
            backend, request.program.on(self.device, tile, request.fold), coverages[0].samples[0].result.shots
        )
        return replace(gram, simulation_error=error)

    def _record_reads(self, coverages: Sequence[Coverage]) -> None:
        store = self.scheduler.store
        for coverage in coverages:
            bought = np.zeros(len(coverage.missing), bool)
            for sample in coverage.samples:
                bought[sample.entries] |= sample.run == self.run.id
            if hits := int(np.count_nonzero(~bought)):
                store.ledger.record_cache_hits(self.run.id, coverage.name, hits)
        Bits(store).record_reads(self.run.id, (sample.block for each in coverages for sample in each.samples))
