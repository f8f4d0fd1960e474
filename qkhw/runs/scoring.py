"""Scoring candidates: for free on a model of the backend, or on matrices measured there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np

from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import LEAST_SURVIVAL, Gram, Meter
from qkhw.runs.inputs import Inputs
from qkhw.search import Candidate, Problem, Score, criterion
from qkhw.tasks import KnownRows, Task
from qkhw.tasks.ridge import EXTENDED_BIC

_ENTRIES_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Scorer:
    problem: Problem
    task: Task
    known: KnownRows
    device: Device | None = None

    def on_model(self, candidates: Sequence[Candidate]) -> list[Score]:
        """On a device, a kernel is scored without what its noise would bury."""
        return [self.on_gram(candidate, self._modelled(candidate)) for candidate in candidates]

    def on_gram(self, candidate: Candidate, gram: Gram | None) -> Score:
        """From its matrix over the known rows. None stands for a circuit that the device would ruin."""
        options, kernel, feature_map = self.problem.options, candidate.kernel, candidate.feature_map
        if gram is None:
            return Score.of_ruin(float(feature_map.gate_cost))
        cost = kernel.native_cost(feature_map, self.device).weighted if self.device else feature_map.gate_cost
        by_holdout = options.scoring == "holdout"
        found = self.task.validate(
            kernel.repaired(gram).matrix,
            self.known,
            C=options.C or candidate.C,
            is_noisy=self.device is not None,
            by_holdout=by_holdout,
        )
        price_of_angle = log(found.rows) * (1 if by_holdout else EXTENDED_BIC)
        bic = 2 * found.nll + candidate.angles * price_of_angle
        unranked = Score(bic, bic, float(cost), found.C, found.metrics)
        return replace(unranked, loss=criterion(options, options.search, unranked))

    def is_ruined(self, candidate: Candidate) -> bool:
        """Whether the device cannot hold the circuit, or would leave too little of its signal."""
        if self.device is None:
            return False
        try:
            return candidate.kernel.survival(candidate.feature_map, self.device) < LEAST_SURVIVAL
        except InputError:
            return True

    def shots_needed(self, candidate: Candidate) -> float:
        """To lift the kernel out of shot noise; 0 if it is too wide to tell without measuring."""
        if self.device is None or not candidate.can_simulate:
            return 0
        return candidate.kernel.forecast(candidate.request(self.known.X), self.device).shots_needed()

    def _modelled(self, candidate: Candidate) -> Gram | None:
        if candidate.search != "none" and self.is_ruined(candidate):
            return None
        kernel, wanted = candidate.kernel, candidate.request(self.known.X)
        if self.device is None:
            return kernel.exact(wanted)
        if not (self.problem.measures_all or candidate.can_simulate):
            raise InputError("these circuits are too wide to simulate; use fewer --qubits, or --measure all")
        # The same shots whatever the budget, so that plan, dry run and real run meet the same finalists.
        return kernel.forecast(wanted, self.device).gram(kernel.usual_shots.search)


def known_grams(
    inputs: Inputs,
    meter: Meter,
    stage: str,
    tiles: int | None,
    candidates: Sequence[Candidate],
    shots: int | Sequence[int],
) -> Iterator[Gram]:
    """Each candidate's matrix over the known rows. As many share their jobs as memory allows."""
    X, each_shots = inputs.known.X, np.broadcast_to(shots, len(candidates)).tolist()
    wanted = [
        candidate.request(X, shots=each) for candidate, each in zip(candidates, each_shots, strict=True)
    ]
    step = max(_ENTRIES_AT_ONCE // (len(X) ** 2 * len(inputs.spec.folds)), 1)
    for first in range(0, len(wanted), step):
        yield from meter.grams(stage, wanted[first : first + step], tiles)
