"""Scoring candidates: for free on a model of the backend, or on matrices measured there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import log
from typing import Any

import numpy as np

from qkhw.devices import NARROW, Device
from qkhw.kernels import Gram, Meter
from qkhw.options import SearchOptions
from qkhw.runs.inputs import Inputs
from qkhw.runs.tuning import tuned
from qkhw.runs.weighing import Validate
from qkhw.search import Candidate, Handicap, Score, ScoredCandidate, criterion, fee_for_steps
from qkhw.tasks import KnownRows, Task
from qkhw.tasks.ridge import BLOCK_ROWS, EXTENDED_BIC

_ENTRIES_AT_ONCE = 10_000_000
_ROWS_TO_TUNE_ON = 600


@dataclass(frozen=True)
class Scorer:
    options: SearchOptions
    task: Task
    known: KnownRows
    device: Device | None = None
    block_rows: int = BLOCK_ROWS

    @property
    def by_holdout(self) -> bool:
        return self.options.scoring == "holdout"

    @cached_property
    def _on_training_rows(self) -> "Scorer":
        return replace(self, known=self.known.among(np.arange(len(self.known)) < self.known.train))

    def validator(
        self, C: float | None = None, variant: int | None = None, is_noisy: bool = False
    ) -> Validate:
        settings: dict[str, Any] = {
            "is_noisy": is_noisy,
            "by_holdout": self.by_holdout,
            "block_rows": self.block_rows,
        }
        return partial(self.task.validate, C=self.options.C or C, variant=variant, **settings)

    def on_model(self, candidate: Candidate) -> Score:
        """On a device, a kernel is scored without what its noise would bury."""
        if candidate.is_trial:
            return self._on_training_rows.on_model(replace(candidate, is_trial=False))
        kernel, wanted = candidate.kernel, candidate.request(self.known.X)
        if self.device is None:
            return self.on_gram(candidate, kernel.exact(wanted)).score
        forecast = kernel.forecast(wanted, self.device)
        return self.on_gram(candidate, forecast.gram(self.usual_shots(candidate))).score

    def usual_shots(self, candidate: Candidate) -> int:
        """The same whatever the budget, so that plan, dry run and real run meet the same finalists."""
        assert self.device
        return candidate.kernel.shots_for(candidate.feature_map, self.device, len(self.known))

    def on_gram(self, candidate: Candidate, gram: Gram | None) -> ScoredCandidate:
        """From its matrix over the known rows, which settles the kernel's open settings too.

        None stands for a circuit that the device would ruin.
        """
        options, kernel, feature_map = self.options, candidate.kernel, candidate.feature_map
        if gram is None:
            return ScoredCandidate(candidate, Score.of_ruin(float(feature_map.gate_cost)))
        cost = kernel.native_cost(feature_map, self.device).weighted if self.device else feature_map.gate_cost
        # Noise on a row's own values is the same for new rows, so a held-out score already allows for it.
        validate = self.validator(
            candidate.C, candidate.variant, is_noisy=self.device is not None and gram.expectations is None
        )
        handicap, sharpness = Handicap(), None
        if kernel.is_open and gram.expectations is not None:
            most_rows = max(self.block_rows, _ROWS_TO_TUNE_ON)
            kernel, found, handicap, sharpness = tuned(
                candidate, gram.expectations, self.task, self.known, validate, most_rows
            )
            candidate = replace(candidate, kernel=kernel)
        else:
            found = validate(kernel.repaired(gram).matrix, self.known)
        price_of_angle = log(len(found.losses)) * (1 if self.by_holdout else EXTENDED_BIC)
        fee = fee_for_steps(options, len(self.known)) if candidate.angles and not candidate.trained else 0.0
        bic = 2 * found.nll + candidate.angles * price_of_angle + fee + candidate.handicap.bic + handicap.bic
        metrics = handicap.taken_from(candidate.handicap.taken_from(found.metrics))
        breadth = max(feature_map.qubits / NARROW, 1)
        unranked = Score(
            bic, bic, float(cost), found.C, metrics, breadth, fee, sharpness, found.variant, found.losses
        )
        return ScoredCandidate(
            candidate, replace(unranked, loss=criterion(options, options.search, unranked, with_fee=True))
        )


def known_grams(
    inputs: Inputs,
    meter: Meter,
    stage: str,
    tiles: int | None,
    candidates: Sequence[Candidate],
    shots: Sequence[int],
) -> Iterator[Gram]:
    """Each candidate's matrix over the known rows. As many share their jobs as memory allows."""
    X = inputs.known.X
    wanted = [candidate.request(X, shots=each) for candidate, each in zip(candidates, shots, strict=True)]
    step = max(_ENTRIES_AT_ONCE // (len(X) ** 2 * len(inputs.spec.folds)), 1)
    for first in range(0, len(wanted), step):
        yield from meter.grams(stage, wanted[first : first + step], tiles)
