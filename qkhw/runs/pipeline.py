"""The steps of a run: explore, race, train, test. Given a rehearsal as their meter, they tell their price."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from qkhw.devices import Device, choose_tiles, compile_map
from qkhw.errors import InputError
from qkhw.kernels import Gram, Meter, Progress
from qkhw.kernels.forecast import LEAST_SURVIVAL
from qkhw.kernels.meters import typical_survival
from qkhw.kernels.racing import race
from qkhw.runs.effort import FIXED_MAP_SHOTS, MOST_AUTOMATIC_SHOTS, SEARCH_SHOTS, Effort, efforts
from qkhw.runs.inputs import Inputs
from qkhw.runs.judging import Judge, MeasuredSearch
from qkhw.runs.measure_options import MeasureOptions
from qkhw.runs.member import Training, fit_member
from qkhw.runs.model import Model, Votes
from qkhw.search import (
    Candidate,
    Exploration,
    Score,
    ScoredCandidate,
    explore,
    fixed_candidate,
    model_weights,
)
from qkhw.simulate import can_simulate

_SHOTS_OVER_NEEDED = 8
_PILOT_ROWS = 12
_PILOT_STANDARD_ERRORS = 3


class Trained(NamedTuple):
    model: Model
    score: Score  # the best member's
    gram: Gram  # its matrix over the training and validation rows
    test: Votes


class Pipeline:
    def __init__(self, inputs: Inputs, device: Device | None, progress: Progress) -> None:
        self.inputs, self.spec, self.device, self._progress = inputs, inputs.spec, device, progress
        self.judge = Judge(inputs.problem, device, len(self.spec.corrections.folds))

    def explore(self, evaluate: MeasuredSearch | None = None) -> Exploration:
        """On the model of the backend, which is free, unless `evaluate` measures."""
        # Thousands of small factorisations: threads only get in each other's way.
        with threadpool_limits(1, "blas"):
            if self.inputs.feature_map is None:
                return explore(self.inputs.problem, evaluate or self.judge.on_model, self._progress)
            candidates = fixed_candidate(self.inputs.problem, self.inputs.feature_map)
            if self.device:
                self._check_depth(candidates[0], self.device)
                if not can_simulate(self.inputs.feature_map):
                    return Exploration(tuple(candidates), (), (), 0)
            scored = sorted(
                map(ScoredCandidate, candidates, self.judge.on_model(candidates)), key=lambda s: s.score.loss
            )
            best = self._resolvable([each.candidate for each in scored])[0]
            return Exploration((best,), (), (), len(scored))

    def efforts(self, finalists: Sequence[Candidate]) -> list[Effort]:
        """From the most that the run would use to the least."""
        spec, tiles = self.spec, self.spec.tiles
        if self.device is None:
            return efforts(None, SEARCH_SHOTS, SEARCH_SHOTS, len(finalists), None)
        finalists = self._resolvable(finalists)
        if tiles is None:
            # The same number for every finalist, so that the price does not depend on who wins.
            shapes = {compile_map(each.feature_map, self.device).shape for each in finalists}
            tiles = min(len(choose_tiles(self.device, shape)) for shape in shapes)
        needed = self.judge.shots_needed(finalists[0]) or 0
        usual = FIXED_MAP_SHOTS if self.inputs.feature_map else SEARCH_SHOTS
        automatic = min(max(usual, int(needed * _SHOTS_OVER_NEEDED)), MOST_AUTOMATIC_SHOTS)
        return efforts(spec.shots, automatic, needed, len(finalists), tiles)

    def race(self, meter: Meter, finalists: Sequence[Candidate], effort: Effort) -> list[ScoredCandidate]:
        """The finalists by their measured scores, best first."""
        entrants = self._visible(meter, self._resolvable(finalists), effort)[
            : max(effort.entrants, self.spec.ensemble)
        ]
        judge = partial(self.judge.on_meter, meter, "race" if len(entrants) > 1 else "train", effort.tiles)
        winners = len(entrants) if self.device is None else self.spec.ensemble
        return [
            ScoredCandidate(*pair)
            for pair in race(entrants, effort.shots, judge, lambda told: told.loss, winners)
        ]

    def train_and_test(self, meter: Meter, ranking: Sequence[ScoredCandidate], effort: Effort) -> Trained:
        inputs, winners = self.inputs, ranking[: self.spec.ensemble]
        grams = self.judge.grams(
            meter, "train", effort.tiles, [each.candidate for each in winners], effort.shots
        )
        best_gram = next(grams)
        weights = model_weights([each.score for each in winners])
        training = Training.of(inputs.problem)
        members = tuple(
            fit_member(training, each.candidate, gram, float(weight), effort)
            for each, gram, weight in zip(winners, chain([best_gram], grams), weights, strict=True)
        )
        options = self.spec.model_dump(include=set(MeasureOptions.model_fields)) | {
            "tiles": effort.tiles,
            "budget": None,
        }
        model = Model(
            members,
            inputs.data.classes,
            inputs.data.preprocessor,
            MeasureOptions.model_validate(options),
            inputs.snapshot,
            training=training,
            class_counts=inputs.data.class_counts,
        )
        return Trained(model, winners[0].score, best_gram, model.votes(inputs.data.test.X, meter, "test"))

    def finish(self, meter: Meter, finalists: Sequence[Candidate], effort: Effort) -> Trained:
        return self.train_and_test(meter, self.race(meter, finalists, effort), effort)

    def _check_depth(self, candidate: Candidate, device: Device) -> None:
        survival, _ = typical_survival(candidate.feature_map, device)
        if survival < LEAST_SURVIVAL and not self.spec.shots:
            raise InputError(
                f"{device.name} would leave about {survival:.0%} of this map's signal; use a shallower map, "
                "fewer --qubits or a search, or give --shots to measure it anyway"
            )

    def _resolvable(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those whose entries will not vanish under shot noise, as far as a simulation can tell."""
        needed = [self.judge.shots_needed(candidate) or 0 for candidate in candidates]
        if kept := [
            each for each, shots in zip(candidates, needed, strict=True) if shots <= MOST_AUTOMATIC_SHOTS
        ]:
            return kept
        if self.spec.shots:
            return list(candidates)
        raise InputError(
            "the kernel is concentrated: its entries differ by less than the noise of "
            f"{MOST_AUTOMATIC_SHOTS:,} shots, so all rows would look alike; "
            "scale the inputs differently, use fewer qubits or a search"
        )

    def _visible(self, meter: Meter, candidates: list[Candidate], effort: Effort) -> list[Candidate]:
        """Of kernels too wide to simulate, those that show entries above zero among a few rows."""
        if (
            self.device is None
            or effort.uniform
            or all(can_simulate(each.feature_map) for each in candidates)
        ):
            return candidates
        pilots = meter.grams(
            "pilot", [self.judge.wanted(each, effort.shots, _PILOT_ROWS) for each in candidates], effort.tiles
        )
        kept = [
            each
            for each, pilot in zip(candidates, pilots, strict=True)
            if (pilot.values > _PILOT_STANDARD_ERRORS * pilot.errors)[
                (pilot.errors > 0) & (pilot.values < 1)
            ].any()
        ]
        if not kept:
            raise InputError(
                f"the kernel is concentrated: among {_PILOT_ROWS} rows no entry rose above the noise of "
                f"{effort.shots} shots, so the rest was not bought; scale the inputs down or use fewer qubits"
            )
        return kept
