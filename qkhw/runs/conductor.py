"""Taking a pipeline through its steps within a budget, keeping each decision for a resumed run."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from qkhw.errors import Paused
from qkhw.kernels import ExactMeter, Meter, Price, Progress
from qkhw.runs.effort import Effort, Sized, sized
from qkhw.runs.inputs import Inputs
from qkhw.runs.instrument import PLANNED_SHARE, Approval, Instrument, refuse, silence
from qkhw.runs.judging import MeasuredSearch
from qkhw.runs.pipeline import Pipeline, Trained
from qkhw.search import Candidate, Exploration, ScoredCandidate
from qkhw.store import Budget, RunRecord, Store

# With `--measure all`, training and testing are sized to this part of the budget; the search gets the rest.
_FINISH_SHARE = 0.5
_NO_RUN = ""  # which has no jobs


class Outcome(NamedTuple):
    exploration: Exploration
    ranking: list[ScoredCandidate]
    effort: Effort
    trained: Trained


class Conductor:
    """Without a run it can only plan, or finish on `exact`."""

    def __init__(
        self,
        inputs: Inputs,
        instrument: Instrument | None,
        stored: tuple[Store, RunRecord] | None = None,
        progress: Progress = silence,
    ) -> None:
        self._spec, self._instrument, self._stored, self._progress = inputs.spec, instrument, stored, progress
        self._pipeline = Pipeline(inputs, instrument.device if instrument else None, progress)
        self._measures_search = inputs.problem.frugal and inputs.feature_map is None
        self._decided: dict[str, Any] = {}

    def plan(self) -> Sized:
        """What the run would do and cost. Nothing is bought."""
        pipeline, instrument, limits = self._pipeline, self._instrument, self._limits()
        if instrument is None:
            return Sized(pipeline.efforts(())[0], Price(), None)
        self._progress("plan", 0, 1)
        finalists = self._forecast().finalists
        finish_limits = (
            [limit._replace(cap=limit.cap * _FINISH_SHARE) for limit in limits]
            if self._measures_search
            else limits
        )
        plan = sized(
            pipeline.efforts(finalists),
            lambda effort: self._price(partial(pipeline.finish, finalists=finalists, effort=effort)),
            finish_limits,
        )
        if self._measures_search:
            plan = plan._replace(price=self._price(partial(self._rehearse, effort=plan.effort)))
        self._progress("plan", 1, 1)
        return plan

    def prices(self, plan: Sized) -> tuple[Price, Price]:
        """What is left to buy of a plan, and what it would cost on an empty store."""
        instrument, work = self._instrument, partial(self._rehearse, effort=plan.effort)
        if instrument is None or not instrument.has_bought_before:
            return plan.price, plan.price
        if instrument.scheduler.backend.replayable:
            return instrument.price(work), plan.price
        return plan.price, instrument.price(work, _NO_RUN)

    def approve(self, approval: Approval) -> None:
        """On a real device, get a cap for a run that has none."""
        assert self._instrument and self._stored
        store, run = self._stored
        if self._spec.is_paid and store.ledger.balance(run.account) is None:
            self._instrument.seek_approval(run.account, self.plan().price, approval)

    def conduct(self, approval: Approval = refuse) -> Outcome:
        pipeline, meter = self._pipeline, self._meter()
        if self._instrument:
            self.approve(approval)
        effort, search_limits = self._decide("effort", self._first_effort)
        effort = Effort(*effort)
        exploration = self._forecast()
        if self._measures_search:
            affords = partial(self._affords, [Budget(*limit) for limit in search_limits], self._spent)
            search = MeasuredSearch(pipeline.judge, meter, effort, affords)
            exploration = Exploration.from_json(
                self._decide("exploration", lambda: pipeline.explore(search).to_json())
            )
        ranked = self._decide(
            "ranking",
            lambda: [each.to_json() for each in pipeline.race(meter, exploration.finalists, effort)],
        )
        ranking = list(map(ScoredCandidate.from_json, ranked))
        final = Effort(*self._decide("final effort", lambda: self._final_effort(ranking, effort)))
        return Outcome(exploration, ranking, final, pipeline.train_and_test(meter, ranking, final))

    def _meter(self) -> Meter:
        if self._instrument is None:
            return ExactMeter()
        assert self._stored
        return self._instrument.meter(self._stored[1], self._progress)

    def _price(self, work: Callable[[Meter], object]) -> Price:
        """A dry run rehearses a device that has none of the simulated counts, so it is sized without them."""
        assert self._instrument
        run = self._stored[1].id if self._stored else _NO_RUN
        return self._instrument.price(work, self._instrument.scheduler.view_of(run))

    def _decide(self, name: str, decide: Callable[[], Any]) -> Any:
        """The JSON value that this run has settled on for `name`, settling on one if need be."""
        if name not in self._decided:
            value = self._stored[0].runs.load(self._stored[1].id, name) if self._stored else None
            if value is None:
                value = json.dumps(decide()).encode()
                if self._stored:
                    self._stored[0].runs.save(self._stored[1].id, name, value)
            self._decided[name] = json.loads(value)
        return self._decided[name]

    def _forecast(self) -> Exploration:
        """The search on the model. For a search that is to be measured it only stands in, for sizing."""
        name = "forecast" if self._measures_search else "exploration"
        return Exploration.from_json(self._decide(name, lambda: self._pipeline.explore().to_json()))

    def _limits(self) -> list[Budget]:
        """What is left of the cap, and of the account's allowance at IBM."""
        if self._instrument is None:
            return []
        limits = [self._spec.cap] if self._spec.cap else []
        if self._stored and (balance := self._stored[0].ledger.balance(self._stored[1].account)):
            usage = self._stored[0].ledger.usage(self._stored[1].id)
            discount = balance.budget.cost(*self._spent()) - balance.budget.cost(
                usage.qpu_seconds, usage.executions
            )
            limits = [balance.budget._replace(cap=balance.left - discount)]
        allowance = self._instrument.scheduler.allowance()
        return limits + ([] if allowance is None else [Budget(allowance, "seconds")])

    def _first_effort(self) -> tuple[Effort, list[Budget]]:
        """The effort, and what a measured search may spend."""
        finalists, limits = self._forecast().finalists, self._limits()
        if self._instrument is None or not limits:
            return self._pipeline.efforts(finalists)[0], []
        plan = self.plan()
        return self._fitting(plan, "nothing was sent: the run").effort, self._left_to_search(
            plan.effort, finalists
        )

    def _final_effort(self, ranking: Sequence[ScoredCandidate], effort: Effort) -> Effort:
        """Fewer shots for new rows if the race has cost more than planned."""
        if not (limits := self._limits()):
            return effort
        shares = (1,) if effort.uniform else (1, 0.75, 0.5, 0.25)
        options = [effort._replace(new_row_shots=effort.new_row_shots * share) for share in shares]
        finish = partial(self._pipeline.train_and_test, ranking=ranking)
        plan = sized(options, lambda option: self._price(partial(finish, effort=option)), limits)
        return self._fitting(plan, "training and testing").effort

    def _fitting(self, plan: Sized, subject: str) -> Sized:
        if (limit := plan.exceeded) is None:
            return plan
        cost = plan.price.against(limit)
        raise Paused(
            f"{subject} needs at least {limit.show(cost)}, and only {limit.show(max(limit.cap, 0))} "
            "can be spent; raise the budget, or use fewer rows or shots"
        )

    def _left_to_search(self, effort: Effort, finalists: Sequence[Candidate]) -> list[Budget]:
        if not (self._measures_search and self._instrument):
            return []
        finish = self._price(partial(self._pipeline.finish, finalists=finalists, effort=effort))
        kept = (finish.held_seconds, finish.executions)
        return [limit._replace(cap=limit.cap * PLANNED_SHARE - limit.cost(*kept)) for limit in self._limits()]

    def _rehearse(self, rehearsal: Any, effort: Effort) -> None:
        exploration = self._forecast()
        if self._measures_search:
            limits = self._left_to_search(effort, exploration.finalists)
            affords = partial(
                self._affords, limits, lambda: (rehearsal.price.held_seconds, rehearsal.price.executions)
            )
            exploration = self._pipeline.explore(
                MeasuredSearch(self._pipeline.judge, rehearsal, effort, affords)
            )
        self._pipeline.finish(rehearsal, exploration.finalists, effort)

    def _spent(self) -> tuple[float, float]:
        assert self._stored
        usage = self._stored[0].ledger.full_usage(self._stored[1].id)
        return usage.qpu_seconds, usage.executions

    def _affords(
        self,
        limits: Sequence[Budget],
        spent: Callable[[], tuple[float, float]],
        work: Callable[[Meter], object],
    ) -> bool:
        """A step that is already paid for always is, so a replay stops where the run did."""
        if not limits or self._instrument is None:
            return True
        price = self._price(work)
        total = (
            limit.cost(*spent()) + limit.cost(price.held_seconds, price.executions) <= limit.cap
            for limit in limits
        )
        return not price.jobs or all(total)
