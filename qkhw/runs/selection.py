"""Choosing among candidates: exploring, and racing the finalists on the backend."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import log

from qkhw.data import Scaling
from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import Meter, Progress
from qkhw.maps import FeatureMap
from qkhw.runs.budgeting import ShotPlan
from qkhw.runs.executor import silence
from qkhw.runs.inputs import Inputs
from qkhw.runs.racing import challenge, race
from qkhw.runs.scoring import Scorer, known_grams
from qkhw.runs.screening import Screen
from qkhw.runs.trainable import trained_candidates
from qkhw.runs.weighing import weighted_scalings
from qkhw.search import (
    Candidate,
    Exploration,
    Handicap,
    Problem,
    Score,
    ScoredCandidate,
    StopSearch,
    contest,
    explore,
    fixed_candidates,
)
from qkhw.simulate.compiling import choose_repeatably, repeated_work
from qkhw.threads import one_blas_thread

_PRICE_OF_PAIRS = 2.4  # in BIC, times ln N


class Selection:
    """The steps that narrow one run's candidates down. None of them knows of budgets or of the store."""

    def __init__(
        self, inputs: Inputs, device: Device | None, progress: Progress = silence, only_planned: bool = False
    ) -> None:
        choose_repeatably()  # a resumed run replays its search
        self._inputs, self._spec, self._device, self._progress = inputs, inputs.spec, device, progress
        self.scorer = Scorer(inputs.spec, inputs.task, inputs.explored, device)
        self.screen = Screen(inputs, device, only_planned)
        self._weighted: list[tuple[Scaling, Handicap]] = []

    def explore(self, evaluate: "MeasuredSearch | None" = None) -> Exploration:
        """On the model of the backend, which is free, unless `evaluate` measures."""
        inputs, found, refusals = self._inputs, [], []
        kernels = [
            each for each in inputs.kernels if not evaluate or evaluate.plan.kernel in (None, each.name)
        ]
        # On a device's model, only a few candidates need their exact matrix.
        with one_blas_thread(), nullcontext() if self._device else repeated_work():
            for problem in (inputs.problem(kernel, self._device) for kernel in kernels):
                try:
                    if inputs.feature_map is None:
                        found.append(self._search(problem, evaluate))
                    else:
                        found.append(self._of_fixed_map(problem, inputs.feature_map))
                except InputError as refusal:  # another kind of kernel may do
                    refusals.append(refusal)
        if not found:
            raise refusals[-1]
        # Pairs take many times the device time, so there they must win by more.
        price_of_pairs = _PRICE_OF_PAIRS * log(len(inputs.known)) if self._device else 0.0
        return contest(found, inputs.task.headline, price_of_pairs)

    def entrants(self, finalists: Sequence[Candidate]) -> list[Candidate]:
        """Those that a device could rank in another way than its model did.

        Its faults hit alike circuits alike. So beside the leaders only each search's best is worth shots, and
        the best with fewer two-qubit gates. Finalists that the model has not ranked all race.
        """
        if not self._is_ranked(finalists):
            return list(finalists)

        def entanglers(candidate: Candidate) -> int:
            assert self._device
            return candidate.kernel.native_cost(candidate.feature_map, self._device).two_qubit_gates

        firsts = {each.search: each for each in reversed(finalists)}
        plainer = [each for each in finalists if entanglers(each) < entanglers(finalists[0])]
        wanted = [*finalists[: self._spec.ensemble], *firsts.values(), *plainer[:1]]
        return [each for each in finalists if each in wanted]

    def race(self, meter: Meter, finalists: Sequence[Candidate], plan: ShotPlan) -> list[ScoredCandidate]:
        """The entrants by their measured scores, best first, with their kernels' settings tuned."""
        fit = self.screen.resolvable([each for each in finalists if plan.kernel in (None, each.kernel.name)])
        entrants = self.entrants(self.screen.visible(meter, fit, plan))[
            : max(plan.entrants, self._spec.ensemble)
        ]
        measure = partial(self.measured_scores, meter, "race" if len(entrants) > 1 else "train", plan.tiles)
        if self._is_ranked(entrants):
            return challenge(
                entrants, [plan.suited_to(each).shots for each in entrants], measure, self._spec.ensemble
            )
        winners = len(entrants) if self._device is None else self._spec.ensemble
        return [scored for _, scored in race(entrants, plan.shots, measure, winners)]

    def _is_ranked(self, finalists: Sequence[Candidate]) -> bool:
        """On the model of a device."""
        return self._device is not None and not self._inputs.measures_search and finalists[0].can_simulate

    def measured_scores(
        self,
        meter: Meter,
        stage: str,
        tiles: int | None,
        candidates: Sequence[Candidate],
        shots: Sequence[int],
    ) -> list[ScoredCandidate]:
        grams = known_grams(self._inputs, meter, stage, tiles, candidates, shots)
        scorer = replace(self.scorer, known=self._inputs.known)
        if stage != "search":
            scorer = replace(scorer, block_rows=self._inputs.task.rows_at_once)
        with one_blas_thread():
            return list(map(scorer.on_gram, candidates, grams))

    def _search(self, problem: Problem, evaluate: "MeasuredSearch | None") -> Exploration:
        # An open kernel has weights of its own.
        if self._spec.scaling == "auto" and not (problem.kernel.is_open or self.scorer.by_holdout):
            self._weighted = self._weighted or weighted_scalings(
                problem.usual_scalings, self._inputs.task, self.scorer.known, self.scorer.validator()
            )
            problem = replace(problem, weighted_scalings=self._weighted)
        found = explore(problem, evaluate or self._on_model, self._progress)
        if self.screen.lacks_entanglement(found.finalists[0]):
            raise InputError(
                "the search found no map whose entanglement changes the kernel; "
                "give it more --qubits or --effort, or leave out --entangled"
            )
        return found

    def _on_model(self, candidates: Sequence[Candidate]) -> list[Score]:
        """A search never scores what it cannot simulate."""
        return [
            self.scorer.on_gram(each, None).score
            if self.screen.is_ruined(each) or not each.can_simulate
            else self.scorer.on_model(each)
            for each in candidates
        ]

    def _of_fixed_map(self, problem: Problem, feature_map: FeatureMap) -> Exploration:
        if feature_map.weights:
            candidates = trained_candidates(problem, feature_map, self.scorer, self._progress)
        else:
            candidates = fixed_candidates(problem, feature_map)
        if not (candidates := [each for each in candidates if not self.screen.lacks_entanglement(each)]):
            raise InputError(
                "this map's entanglement hardly changes its kernel, if it has any; "
                "use another map or a search, or leave out --entangled"
            )
        self.screen.check_fixed_map(candidates)
        if self._device and not candidates[0].can_simulate:
            return Exploration(tuple(candidates), (), (), 0)
        on_model = cache(self.scorer.on_model)
        # Trained ones are in order already.
        ranked = (
            candidates if feature_map.weights else sorted(candidates, key=lambda each: on_model(each).loss)
        )
        best = self.screen.resolvable(ranked, most=1)[0]
        if best.kernel.is_open and not self.scorer.by_holdout:
            best = replace(best, is_weighed=True)
        return Exploration((best,), (), (), len(candidates), (ScoredCandidate(best, on_model(best)),))


@dataclass
class MeasuredSearch:
    """Scores every step of a search by a race on the backend, for as long as that can be afforded."""

    selection: Selection
    meter: Meter
    plan: ShotPlan
    affords: Callable[[Callable[[Meter], object]], bool]
    _times_asked: Counter[Hashable] = field(default_factory=Counter)

    def __call__(self, candidates: Sequence[Candidate]) -> list[Score]:
        scorer, screen = self.selection.scorer, self.selection.screen
        hopeful = [
            each
            for each in candidates
            if not screen.is_ruined(each) and screen.shots_needed(each) <= self.plan.suited_to(each).shots
        ]
        self._times_asked.update({candidate.key for candidate in hopeful})
        results = dict(race(hopeful, max(self.plan.shots // 4, 1), self._round)) if hopeful else {}
        return [(results.get(candidate) or scorer.on_gram(candidate, None)).score for candidate in candidates]

    def _round(self, candidates: Sequence[Candidate], shots: Sequence[int]) -> list[ScoredCandidate]:
        # A survivor that is asked about again gets more shots, so that its luck does not last.
        times = (self._times_asked[candidate.key] for candidate in candidates)
        each = [
            self.plan._replace(shots=min(own * again, self.plan.shots)).suited_to(candidate).shots
            for candidate, own, again in zip(candidates, shots, times, strict=True)
        ]

        def scores(meter: Meter) -> list[ScoredCandidate]:
            return self.selection.measured_scores(meter, "search", self.plan.tiles, candidates, each)

        if not self.affords(scores):
            raise StopSearch
        return scores(self.meter)
