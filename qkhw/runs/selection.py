"""Choosing among candidates: exploring, and racing the finalists on the backend."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from qkhw.backends import open_backend, simulation_error
from qkhw.devices import NARROW, Device, Tile, choose_tiles
from qkhw.errors import InputError
from qkhw.kernels import LEAST_SURVIVAL, Meter, Progress, Rehearsal
from qkhw.runs.budgeting import MOST_AUTOMATIC_SHOTS, ShotPlan, shot_ladder
from qkhw.runs.executor import silence
from qkhw.runs.inputs import Inputs
from qkhw.runs.racing import race
from qkhw.runs.scoring import Scorer, known_grams
from qkhw.search import (
    Candidate,
    Exploration,
    Score,
    ScoredCandidate,
    StopSearch,
    contest,
    explore,
    fixed_candidates,
)
from qkhw.threads import one_blas_thread

_SHOTS_OVER_NEEDED = 8
_PILOT_ROWS = 12
_WIDE_ENTRANTS = 4
# A kind of kernel gives way to the next one rather than run on less than this share of its shots.
_LEAST_SHARE_OF_SHOTS = 0.25


class Selection:
    """The steps that narrow one run's candidates down. None of them knows of budgets or of the store.

    If it `only_plans`, what stands against a fixed map is kept in `objections`, and its price is still found.
    """

    def __init__(
        self, inputs: Inputs, device: Device | None, progress: Progress = silence, only_plans: bool = False
    ) -> None:
        self._inputs, self._spec, self._device, self._progress = inputs, inputs.spec, device, progress
        self._only_plans, self.objections = only_plans, list[str]()
        self.scorer = Scorer(inputs.spec, inputs.task, inputs.known, device)

    def explore(self, evaluate: "MeasuredSearch | None" = None) -> Exploration:
        """On the model of the backend, which is free, unless `evaluate` measures."""
        inputs, found, refusals = self._inputs, [], []
        kernels = [
            each for each in inputs.kernels if not evaluate or evaluate.plan.kernel in (None, each.name)
        ]
        with one_blas_thread():
            for problem in (inputs.problem(kernel, self._device) for kernel in kernels):
                if inputs.feature_map is None:
                    found.append(explore(problem, evaluate or self.scorer.on_model, self._progress))
                    continue
                try:
                    found.append(self._of_fixed_map(fixed_candidates(problem, inputs.feature_map)))
                except InputError as refusal:  # another kind of kernel may bear the map
                    refusals.append(refusal)
        if not found:
            raise refusals[-1]
        return contest(found, inputs.task.headline)

    def shot_plans(self, finalists: Sequence[Candidate]) -> list[ShotPlan]:
        """From the most that the run would use to the least."""
        kinds = {each.kernel.name: each.kernel for each in finalists} or {"": self._inputs.kernels[0]}
        if self._device is None:
            usual, name = next(iter(kinds.values())).usual_shots, next(iter(kinds)) or None
            return [
                ShotPlan(usual.search, usual.search * usual.new_row_share, False, len(finalists), None, name)
            ]
        ladders, refusals = [], []
        for name in kinds:
            try:
                ladder = self._ladder([each for each in finalists if each.kernel.name == name], self._device)
                ladders.append([plan._replace(kernel=name) for plan in ladder])
            except InputError as refusal:
                refusals.append(refusal)
        if not ladders:
            raise refusals[0]
        ample = [
            plan for each in ladders for plan in each if plan.shots >= _LEAST_SHARE_OF_SHOTS * each[0].shots
        ]
        scant = [plan for each in ladders for plan in each if plan not in ample]
        return ample + sorted(scant, key=lambda plan: not kinds[plan.kernel or ""].measures_pairs)

    def race(self, meter: Meter, finalists: Sequence[Candidate], plan: ShotPlan) -> list[ScoredCandidate]:
        """The finalists by their measured scores, best first, with their kernels' settings tuned."""
        fit = self._comparable([each for each in finalists if plan.kernel in (None, each.kernel.name)])
        entrants = self._visible(meter, fit, plan)[: max(plan.entrants, self._spec.ensemble)]
        stage = "race" if len(entrants) > 1 else "train"
        winners = len(entrants) if self._device is None else self._spec.ensemble

        def scores(runners: Sequence[Candidate], shots: int) -> list[ScoredCandidate]:
            return self.measured_scores(meter, stage, plan.tiles, runners, shots)

        return [scored for _, scored in race(entrants, plan.shots, scores, _loss, winners)]

    def measured_scores(
        self,
        meter: Meter,
        stage: str,
        tiles: int | None,
        candidates: Sequence[Candidate],
        shots: int | Sequence[int],
    ) -> list[ScoredCandidate]:
        grams = known_grams(self._inputs, meter, stage, tiles, candidates, shots)
        return list(map(self.scorer.on_gram, candidates, grams))

    def _ladder(self, finalists: Sequence[Candidate], device: Device) -> list[ShotPlan]:
        """For finalists of one kind of kernel."""
        spec, finalists = self._spec, self._comparable(finalists)
        leader, entrants = finalists[0], len(finalists)
        if leader.feature_map.qubits > NARROW and self._is_wide(leader):
            entrants = min(entrants, _WIDE_ENTRANTS)
        # The same number for every finalist, so that the price does not depend on who wins.
        tiles = spec.tiles or min(len(tiles_of(each, device)) for each in finalists)
        if spec.shots:
            return [ShotPlan(spec.shots, spec.shots, True, entrants, tiles)]
        fewest = 0 if self.objections else self.scorer.shots_needed(leader)
        usual = leader.kernel.shots_for(leader.feature_map, device, self._inputs.feature_map is None)
        # A wide search has already judged its candidates under the noise of their usual shots.
        most = max(usual, int(fewest * (1 if self._is_wide(leader) else _SHOTS_OVER_NEEDED)))
        return shot_ladder(most, fewest, leader.kernel.usual_shots.new_row_share, entrants, tiles)

    def _is_wide(self, candidate: Candidate) -> bool:
        is_searched = self._inputs.feature_map is None
        return is_searched and self._inputs.problem(candidate.kernel, self._device).is_wide

    def _comparable(self, finalists: Sequence[Candidate]) -> list[Candidate]:
        """Those that can be resolved, less any so much wider than the best that all would lose tiles."""
        finalists, device = self._resolvable(finalists), self._device
        if device is None or not self._is_wide(finalists[0]):
            return finalists
        fewest = 0.8 * len(tiles_of(finalists[0], device))
        return [
            each
            for at, each in enumerate(finalists)
            if at < self._spec.ensemble or len(tiles_of(each, device)) >= fewest
        ]

    def _of_fixed_map(self, candidates: list[Candidate]) -> Exploration:
        if self._device:
            self._check_fixed_map(candidates[0], self._device)
            if not candidates[0].can_simulate:
                return Exploration(tuple(candidates), (), (), 0)
        scored = map(ScoredCandidate, candidates, self.scorer.on_model(candidates))
        ranked = dict(sorted(scored, key=_loss))
        best = self._resolvable(list(ranked), most=1)[0]
        return Exploration((best,), (), (), len(ranked), (ScoredCandidate(best, ranked[best]),))

    def _check_fixed_map(self, candidate: Candidate, device: Device) -> None:
        kernel, feature_map, objections = candidate.kernel, candidate.feature_map, []
        program = kernel.programs(feature_map, device)[0].on(device, tiles_of(candidate, device, 1)[0])
        if not self._inputs.backend.remote:
            try:
                simulation_error(open_backend(self._spec, device), program, 1)
            except InputError as refusal:
                objections.append(str(refusal))
        if (survival := kernel.survival(feature_map, device)) < LEAST_SURVIVAL and not self._spec.shots:
            objections.append(
                f"{device.name} would leave about {survival:.0%} of this map's signal; use a shallower map, "
                "fewer --qubits or a search, or give --shots to measure it anyway"
            )
        if objections and not (self._only_plans and len(self._inputs.kernels) == 1):
            raise InputError(objections[0])
        self.objections += objections

    def _resolvable(self, candidates: Sequence[Candidate], most: int | None = None) -> list[Candidate]:
        """Those whose entries will not vanish under shot noise, as far as a simulation can tell."""
        clear = (each for each in candidates if self.scorer.shots_needed(each) <= MOST_AUTOMATIC_SHOTS)
        if kept := list(islice(clear, most)):
            return kept
        if self._spec.shots or self.objections:
            return list(candidates)
        raise InputError(
            "the kernel is concentrated: its entries differ by less than the noise of "
            f"{MOST_AUTOMATIC_SHOTS:,} shots, so all rows would look alike; "
            "scale the inputs differently, use fewer qubits or a search"
        )

    def _visible(self, meter: Meter, candidates: list[Candidate], plan: ShotPlan) -> list[Candidate]:
        """Of kernels that cannot be simulated, those that tell a few rows apart."""
        if self._device is None or plan.uniform or all(each.can_simulate for each in candidates):
            return candidates
        few = self._inputs.known.X[:_PILOT_ROWS]
        pilots = meter.grams(
            "pilot", [each.request(few, shots=plan.shots) for each in candidates], plan.tiles
        )
        if isinstance(meter, Rehearsal):  # its matrices are made up, and must rule nothing out
            return candidates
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
        return [(results.get(candidate) or scorer.on_gram(candidate, None)).score for candidate in candidates]

    def _round(self, candidates: Sequence[Candidate], shots: int) -> list[ScoredCandidate]:
        # A survivor that is asked about again gets more shots, so that its luck does not last.
        each = [min(shots * self._times_asked[candidate.key], self.plan.shots) for candidate in candidates]

        def scores(meter: Meter) -> list[ScoredCandidate]:
            return self.selection.measured_scores(meter, "search", self.plan.tiles, candidates, each)

        if not self.affords(scores):
            raise StopSearch
        return scores(self.meter)


def tiles_of(candidate: Candidate, device: Device, most: int | None = None) -> tuple[Tile, ...]:
    return choose_tiles(device, candidate.kernel.programs(candidate.feature_map, device)[0].shape, most)


def _loss(scored: ScoredCandidate) -> float:
    return scored.score.loss
