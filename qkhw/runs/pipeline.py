"""The one place that puts a run's steps in order: explore, size, race, train and test.

Every step takes a meter. Given a rehearsal in its place, the same steps tell their price.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from qkhw.budget import Budget
from qkhw.errors import InputError, Paused
from qkhw.kernels import ExactMeter, Meter, Price, Progress, Rehearsal, other_methods
from qkhw.runs import advice
from qkhw.runs.ablation import closed_form_text, is_entangled
from qkhw.runs.budgeting import NO_RUN, PLANNED_SHARE, Funds, Quote, ShotPlan
from qkhw.runs.decisions import Decisions
from qkhw.runs.executor import Approval, ExecutorPool, refuse, silence
from qkhw.runs.inputs import Inputs, check_spec
from qkhw.runs.result import Outcome, Outlook
from qkhw.runs.selection import MeasuredSearch, Selection
from qkhw.runs.sizing import Sizing
from qkhw.runs.states import noting
from qkhw.runs.training import train_and_test
from qkhw.search import Candidate, Exploration, ScoredCandidate
from qkhw.store import RunRecord

# With `--measure all`, training and testing are sized to this part of the budget; the search gets the rest.
_FINISH_SHARE = 0.5
_CUTS_OF_NEW_ROW_SHOTS = (1, 0.75, 0.5, 0.25)
_SHOTS_OF_AN_EXACT_MODEL = 256  # for a device, until a forecast there says better


class Pipeline:
    """Without a run's record it can only quote, or execute on `exact`, which needs no pool either."""

    def __init__(
        self,
        inputs: Inputs,
        executors: ExecutorPool | None = None,
        run: RunRecord | None = None,
        progress: Progress = silence,
        only_planned: bool = False,
        tell: Callable[[str], None] | None = None,
    ) -> None:
        store = executors.store if executors else None
        self._inputs, self._run, self._decisions = inputs, run, Decisions(store, run)
        self._progress = (
            noting(store, run, progress) if store and run and run.state == "running" else progress
        )
        executor = executors.open(inputs.spec, inputs.snapshot, run) if executors else None
        self._funds = Funds(executor, run) if executor else None
        self._device = executor.device if executor else None
        self._selection = Selection(inputs, self._device, self._progress, only_planned)
        self._executors, self._measures_search = executors, inputs.measures_search
        self._tell = tell

    def execute(self, approval: Approval = refuse) -> Outcome:
        """Raises Paused if the run has to wait for more budget or for the service."""
        self.approve(approval)
        meter, settle = self._meter(), self._decisions.settle
        sized = settle("effort", self._size)
        plan, exploration = ShotPlan(**sized["shot_plan"]), self._on_model
        if self._measures_search:
            limits = [Budget(**limit) for limit in sized["search_limits"]]
            exploration = Exploration.from_json(
                settle("exploration", lambda: self._measured_search(meter, plan, limits).to_json())
            )
        finalists = exploration.finalists
        raced = settle("ranking", lambda: [each.to_json() for each in self._race(meter, finalists, plan)])
        ranking = list(map(ScoredCandidate.from_json, raced))
        final_plan = ShotPlan(**settle("final effort", lambda: self._resize(ranking, plan)._asdict()))
        trained = train_and_test(self._inputs, meter, ranking, final_plan)
        if self._funds and self._run:
            self._funds.executor.finish(self._run)
        return Outcome(self._device, exploration, ranking, final_plan, trained)

    def approve(self, approval: Approval) -> None:
        """On a billed backend, get a cap for a run that has none."""
        if self._inputs.backend.billed and self._funds and self._run:
            executor = self._funds.executor
            if executor.scheduler.store.ledger.balance(self._run.account) is None:
                quote = self.quote()
                self._announce(quote.shot_plan)
                executor.seek_approval(self._run.account, quote.price, approval)

    def quote(self) -> Quote:
        """What the run would do and cost. Nothing is bought."""
        if (funds := self._funds) is None:
            return Quote(self._exact_plan(()), Price(), None)
        limits = funds.limits()
        self._progress("plan", 0, 1)
        if self._measures_search:
            limits = [limit._replace(cap=limit.cap * _FINISH_SHARE) for limit in limits]
        quote = self._sizing.quote(limits, bool(self._inputs.spec.cap))
        if self._measures_search:
            plan = quote.shot_plan
            quote = quote._replace(price=funds.price(lambda meter: self._rehearse(meter, plan)))
        self._progress("plan", 1, 1)
        return quote

    def outlook(self, quote: Quote) -> Outlook | None:
        """What a plan says beside the price. None on `exact`."""
        if self._device is None:
            return None
        plan, offers = quote.shot_plan, self._sizing.of(quote.shot_plan)
        leader, forecast, objections = offers.leader, offers.forecast, self._selection.screen.objections
        if not quote.exceeded and quote.price.jobs and self._sizing.is_useless(plan):
            objections = [*objections, advice.uselessness(self._by_every_method, plan)]
        return Outlook(
            leader,
            leader.kernel.survival(leader.feature_map, self._device),
            objections,
            (forecast.accuracy, forecast.at(plan.shots)) if forecast else None,
            advice.options(self._by_every_method, quote) if plan.loss is not None else [],
            self._remedy() if quote.exceeded else None,
        )

    def prices(self, quote: Quote) -> tuple[Price, Price]:
        """What is left to buy of a quote, and what it would cost on an empty store."""
        if self._funds is None or not self._funds.executor.has_bought_before:
            return quote.price, quote.price

        def work(meter: Meter) -> None:
            self._rehearse(meter, quote.shot_plan)

        if self._inputs.backend.remote:
            return quote.price, self._funds.executor.price(work, NO_RUN)
        return self._funds.executor.price(work), quote.price

    def _announce(self, plan: ShotPlan) -> None:
        """Once, before anything is spent: whether a device is needed for this kernel at all."""
        if self._tell and self._funds:
            leader = self._sizing.of(plan).leader
            text = closed_form_text(not is_entangled(leader, self._inputs), leader.can_simulate)
            self._tell(f"The {'kernel' if self._inputs.feature_map else 'leading kernel'} {text}.")
            self._tell = None

    @cached_property
    def _on_model(self) -> Exploration:
        """The search on the backend's model. For one that is to be measured it stands in, for sizing."""
        name = "forecast" if self._measures_search else "exploration"
        return Exploration.from_json(
            self._decisions.settle(name, lambda: self._selection.explore().to_json())
        )

    @cached_property
    def _sizing(self) -> Sizing:
        assert self._funds
        return Sizing(self._inputs, self._selection, self._on_model.finalists, self._funds, self._finish)

    @cached_property
    def _by_every_method(self) -> list[Sizing]:
        """Its own first. Each other method makes its own search, as a run with it would."""
        sizings, spec = [self._sizing], self._inputs.spec
        for kernel in (
            [] if spec.shots or self._measures_search else other_methods(self._sizing.first.leader.kernel)
        ):
            with suppress(InputError):  # it cannot measure this map, or so many rows
                check_spec(other := spec.model_copy(update=kernel.settings()), len(self._inputs.known))
                sizings.append(Pipeline(replace(self._inputs, spec=other), self._executors)._sizing)
        return sizings

    def _exact_plan(self, finalists: Sequence[Candidate]) -> ShotPlan:
        kernel, shots = (
            finalists[0].kernel if finalists else self._inputs.kernels[0],
            _SHOTS_OF_AN_EXACT_MODEL,
        )
        return ShotPlan(shots, shots * kernel.new_row_share, False, len(finalists), None, kernel.name)

    def _meter(self) -> Meter:
        return (
            self._funds.executor.meter(self._run, self._progress)
            if self._funds and self._run
            else ExactMeter()
        )

    def _size(self) -> dict[str, Any]:
        """The shot plan, and what a measured search may spend."""
        limits = []
        if self._funds is None:
            plan = self._exact_plan(self._on_model.finalists)
        elif self._funds.limits():
            plan = self._accepted(self.quote())
            limits = self._left_to_search(plan)
        else:
            plan = self._sizing.first.usual_plan(is_a_budget=False)
        self._announce(plan)
        return {"shot_plan": plan._asdict(), "search_limits": [limit._asdict() for limit in limits]}

    def _accepted(self, quote: Quote) -> ShotPlan:
        """Raises Paused if the limits leave too little for a useful result."""
        if quote.exceeded:
            quote.accepted("nothing was sent: the run", self._remedy())
        if quote.price.jobs and self._sizing.is_useless(quote.shot_plan):
            raise Paused(f"nothing was sent: {advice.uselessness(self._by_every_method, quote.shot_plan)}")
        return quote.shot_plan

    def _remedy(self) -> str:
        """For a run that does not fit its limits."""
        cap = self._inputs.spec.cap
        return advice.would_do(self._by_every_method) + (cap.hint if cap else "")

    def _race(self, meter: Meter, finalists: Sequence[Candidate], plan: ShotPlan) -> list[ScoredCandidate]:
        """A challenger that wins needs more shots, and the leader stays if those cannot be paid for."""
        ranking = self._selection.race(meter, finalists, plan)
        limits = self._funds.limits() if self._funds and self._is_an_upset(ranking, plan) else []
        if limits and self._cut_to_fit(ranking, plan, limits).exceeded:
            ranking.sort(key=lambda each: not self._sizing.of(plan).is_led_by(each.candidate))
        return ranking

    def _is_an_upset(self, ranking: Sequence[ScoredCandidate], plan: ShotPlan) -> bool:
        return plan.loss is not None and not self._sizing.of(plan).is_led_by(ranking[0].candidate)

    def _resize(self, ranking: Sequence[ScoredCandidate], plan: ShotPlan) -> ShotPlan:
        """Fewer shots for new rows if the race has cost more than planned."""
        if (funds := self._funds) is None:
            return plan
        if self._is_an_upset(ranking, plan) and not self._inputs.spec.cap:
            # The kernel's own limit is no cap: it cuts shots, but never stops a run.
            most, (seconds, _) = self._sizing.of(plan).most, funds.spent()
            plan = self._cut_to_fit(
                ranking, plan, [most._replace(cap=(most.cap - seconds) / PLANNED_SHARE)]
            ).shot_plan
        limits = funds.limits()
        return self._cut_to_fit(ranking, plan, limits).accepted("training and testing") if limits else plan

    def _cut_to_fit(
        self, ranking: Sequence[ScoredCandidate], plan: ShotPlan, limits: Sequence[Budget]
    ) -> Quote:
        assert self._funds
        cuts = (1,) if plan.uniform else _CUTS_OF_NEW_ROW_SHOTS
        plans = [plan._replace(new_row_shots=plan.new_row_shots * cut) for cut in cuts]
        return self._funds.quote(
            plans, lambda meter, each: train_and_test(self._inputs, meter, ranking, each), limits
        )

    def _left_to_search(self, plan: ShotPlan) -> list[Budget]:
        if not (self._measures_search and self._funds):
            return []
        finish = self._funds.price(lambda meter: self._finish(meter, plan))
        kept = (finish.held_seconds, finish.executions)
        return [
            limit._replace(cap=limit.cap * PLANNED_SHARE - limit.cost(*kept))
            for limit in self._funds.limits()
        ]

    def _measured_search(self, meter: Meter, plan: ShotPlan, limits: Sequence[Budget]) -> Exploration:
        def affords(work: Callable[[Meter], object]) -> bool:
            assert self._funds
            spent = (
                (meter.price.held_seconds, meter.price.executions)
                if isinstance(meter, Rehearsal)
                else self._funds.spent()
            )
            return self._funds.affords(work, spent, limits)

        return self._selection.explore(MeasuredSearch(self._selection, meter, plan, affords))

    def _finish(self, meter: Meter, plan: ShotPlan, finalists: Sequence[Candidate] | None = None) -> None:
        """For its price: the steps that follow the search."""
        ranking = self._selection.race(meter, finalists or self._on_model.finalists, plan)
        train_and_test(self._inputs, meter, ranking, plan)

    def _rehearse(self, meter: Meter, plan: ShotPlan) -> None:
        """For its price: every step."""
        if self._measures_search:
            self._finish(
                meter, plan, self._measured_search(meter, plan, self._left_to_search(plan)).finalists
            )
        else:
            self._finish(meter, plan)
