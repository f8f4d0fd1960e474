"""Choosing among candidates: exploring, and racing the finalists on the backend."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from qkhw.devices import Device, choose_tiles
from qkhw.errors import InputError
from qkhw.kernels import LEAST_SURVIVAL, Meter, Progress
from qkhw.maps import FeatureMap
from qkhw.runs.budgeting import MOST_AUTOMATIC_SHOTS, ShotPlan, shot_ladder
from qkhw.runs.executor import silence
from qkhw.runs.inputs import Inputs
from qkhw.runs.racing import race
from qkhw.runs.scoring import Scorer, known_grams
from qkhw.search import Candidate, Exploration, Score, ScoredCandidate, StopSearch, explore, fixed_candidates
from qkhw.threads import one_blas_thread

_SHOTS_OVER_NEEDED = 8
_PILOT_ROWS = 12


class Selection:
    """The steps that narrow one run's candidates down. None of them knows of budgets or of the store."""

    def __init__(self, inputs: Inputs, device: Device | None, progress: Progress = silence) -> None:
        self._inputs, self._spec, self._device, self._progress = inputs, inputs.spec, device, progress
        self.scorer = Scorer(inputs.problem, inputs.task, inputs.known, device)

    def explore(self, evaluate: "MeasuredSearch | None" = None) -> Exploration:
        """On the model of the backend, which is free, unless `evaluate` measures."""
        with one_blas_thread():
            if self._inputs.feature_map is None:
                return explore(self._inputs.problem, evaluate or self.scorer.on_model, self._progress)
            return self._of_fixed_map(self._inputs.feature_map)

    def shot_plans(self, finalists: Sequence[Candidate]) -> list[ShotPlan]:
        """From the most that the run would use to the least."""
        spec, tiles, device, usual = (
            self._spec,
            self._spec.tiles,
            self._device,
            self._inputs.kernel.usual_shots,
        )
        if device is None:
            return [ShotPlan(usual.search, usual.search * usual.new_row_share, False, len(finalists), None)]
        finalists = self._resolvable(finalists)
        if tiles is None:
            # The same number for every finalist, so that the price does not depend on who wins.
            shapes = {each.kernel.programs(each.feature_map, device)[0].shape for each in finalists}
            tiles = min(len(choose_tiles(device, shape)) for shape in shapes)
        if spec.shots:
            return [ShotPlan(spec.shots, spec.shots, True, len(finalists), tiles)]
        fewest = self.scorer.shots_needed(finalists[0])
        most = max(
            usual.fixed_map if self._inputs.feature_map else usual.search, int(fewest * _SHOTS_OVER_NEEDED)
        )
        return shot_ladder(most, fewest, usual.new_row_share, len(finalists), tiles)

    def race(self, meter: Meter, finalists: Sequence[Candidate], plan: ShotPlan) -> list[ScoredCandidate]:
        """The finalists by their measured scores, best first."""
        visible = self._visible(meter, self._resolvable(finalists), plan)
        entrants = visible[: max(plan.entrants, self._spec.ensemble)]
        stage = "race" if len(entrants) > 1 else "train"
        winners = len(entrants) if self._device is None else self._spec.ensemble

        def scores(runners: Sequence[Candidate], shots: int) -> list[Score]:
            return self.measured_scores(meter, stage, plan.tiles, runners, shots)

        return [ScoredCandidate(*pair) for pair in race(entrants, plan.shots, scores, _loss, winners)]

    def measured_scores(
        self,
        meter: Meter,
        stage: str,
        tiles: int | None,
        candidates: Sequence[Candidate],
        shots: int | Sequence[int],
    ) -> list[Score]:
        grams = known_grams(self._inputs, meter, stage, tiles, candidates, shots)
        return list(map(self.scorer.on_gram, candidates, grams))

    def _of_fixed_map(self, feature_map: FeatureMap) -> Exploration:
        candidates = fixed_candidates(self._inputs.problem, feature_map)
        if self._device:
            self._check_depth(candidates[0], self._device)
            if not candidates[0].can_simulate:
                return Exploration(tuple(candidates), (), (), 0)
        scored = map(ScoredCandidate, candidates, self.scorer.on_model(candidates))
        ranked = [each.candidate for each in sorted(scored, key=lambda each: each.score.loss)]
        return Exploration((self._resolvable(ranked, most=1)[0],), (), (), len(ranked))

    def _check_depth(self, candidate: Candidate, device: Device) -> None:
        survival = candidate.kernel.survival(candidate.feature_map, device)
        if survival < LEAST_SURVIVAL and not self._spec.shots:
            raise InputError(
                f"{device.name} would leave about {survival:.0%} of this map's signal; use a shallower map, "
                "fewer --qubits or a search, or give --shots to measure it anyway"
            )

    def _resolvable(self, candidates: Sequence[Candidate], most: int | None = None) -> list[Candidate]:
        """Those whose entries will not vanish under shot noise, as far as a simulation can tell."""
        clear = (each for each in candidates if self.scorer.shots_needed(each) <= MOST_AUTOMATIC_SHOTS)
        if kept := list(islice(clear, most)):
            return kept
        if self._spec.shots:
            return list(candidates)
        raise InputError(
            "the kernel is concentrated: its entries differ by less than the noise of "
            f"{MOST_AUTOMATIC_SHOTS:,} shots, so all rows would look alike; "
            "scale the inputs differently, use fewer qubits or a search"
        )

    def _visible(self, meter: Meter, candidates: list[Candidate], plan: ShotPlan) -> list[Candidate]:
        """Of kernels too wide to simulate, those that tell a few rows apart."""
        if self._device is None or plan.uniform or all(each.can_simulate for each in candidates):
            return candidates
        few = self._inputs.known.X[:_PILOT_ROWS]
        pilots = meter.grams(
            "pilot", [each.request(few, shots=plan.shots) for each in candidates], plan.tiles
        )
        if kept := [
            each
            for each, pilot in zip(candidates, pilots, strict=True)
            if each.kernel.tells_rows_apart(pilot)
        ]:
            return kept
        raise InputError(
            f"the kernel is concentrated: among {_PILOT_ROWS} rows no entry rose above the noise of "
            f"{plan.shots} shots, so the rest was not bought; scale the inputs down or use fewer qubits"
        )


@dataclass
class MeasuredSearch:
    """Scores every step of a search by a race on the backend, for as long as that can be afforded."""

    selection: Selection
    meter: Meter
    plan: ShotPlan
    affords: Callable[[Callable[[Meter], object]], bool]
    _times_asked: Counter[Hashable] = field(default_factory=Counter)

    def __call__(self, candidates: Sequence[Candidate]) -> list[Score]:
        scorer = self.selection.scorer
        hopeful = [
            each
            for each in candidates
            if not scorer.is_ruined(each) and scorer.shots_needed(each) <= self.plan.shots
        ]
        self._times_asked.update({candidate.key for candidate in hopeful})
        results = dict(race(hopeful, max(self.plan.shots // 4, 1), self._round, _loss)) if hopeful else {}
        return [results.get(candidate) or scorer.on_gram(candidate, None) for candidate in candidates]

    def _round(self, candidates: Sequence[Candidate], shots: int) -> list[Score]:
        # A survivor that is asked about again gets more shots, so that its luck does not last.
        each = [min(shots * self._times_asked[candidate.key], self.plan.shots) for candidate in candidates]

        def scores(meter: Meter) -> list[Score]:
            return self.selection.measured_scores(meter, "search", self.plan.tiles, candidates, each)

        if not self.affords(scores):
            raise StopSearch
        return scores(self.meter)


def _loss(score: Score) -> float:
    return score.loss
