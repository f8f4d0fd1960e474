"""How many shots each step gets, and making that fit what a run may spend."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from qkhw.budget import Budget
from qkhw.errors import Paused
from qkhw.kernels import Meter, Price
from qkhw.runs.executor import Executor
from qkhw.search import Candidate
from qkhw.store import RunRecord

MOST_AUTOMATIC_SHOTS = 4096
# Of a cap, the part that is planned for. The rest is for retries and for bills above the estimate.
PLANNED_SHARE = 0.9
NO_RUN = ""  # a run that has no jobs


class ShotPlan(NamedTuple):
    shots: int  # for an entry of the training matrix
    new_row_shots: float  # the mean over a new row's entries, as if every column were measured
    uniform: bool  # every entry gets exactly `shots`, as the user asked
    entrants: int
    tiles: int | None
    kernel: str | None = None  # the kind whose finalists race, if several compete
    test_rows: int | None = None  # if only a sample of about so many is tested
    loss: float | None = None  # what noise is forecast to cost, in the task's headline metric
    circuits: int = 1  # the leader's `Kernel.circuits`, each of which gets `shots`

    def suited_to(self, candidate: Candidate) -> "ShotPlan":
        """With the same shots in all, for a map that takes another number of circuits."""
        circuits = candidate.kernel.circuits(candidate.feature_map)
        ratio = 1 if self.uniform else self.circuits / circuits
        return self._replace(
            shots=ceil(self.shots * ratio), new_row_shots=self.new_row_shots * ratio, circuits=circuits
        )


class Quote(NamedTuple):
    shot_plan: ShotPlan
    price: Price
    exceeded: Budget | None  # the limit that even the least plan does not fit

    def accepted(self, subject: str, advice: str = "raise the budget") -> ShotPlan:
        """Raises Paused if it does not fit."""
        if (limit := self.exceeded) is None:
            return self.shot_plan
        raise Paused(
            f"{subject} needs at least {limit.show(self.price.against(limit))}, and only "
            f"{limit.show(max(limit.cap, 0))} can be spent; {advice}"
        )


@dataclass(frozen=True)
class Funds:
    """What one run may spend, and what work would cost it. A run that is only planned has no record."""

    executor: Executor
    run: RunRecord | None

    def limits(self) -> list[Budget]:
        """What is left of the cap, and of the account's allowance at the provider."""
        ledger, cap = self.executor.scheduler.store.ledger, self.executor.options.cap
        limits = [cap] if cap else []
        if self.run and (balance := ledger.balance(self.run.account)):
            usage, budget = ledger.usage(self.run.id), balance.budget
            discount = budget.cost(*self.spent()) - budget.cost(usage.qpu_seconds, usage.executions)
            limits = [budget._replace(cap=balance.left - discount)]
        allowance = self.executor.scheduler.allowance()
        return limits + ([] if allowance is None else [Budget(allowance, "seconds")])

    def spent(self) -> tuple[float, float]:
        """Seconds and executions, without the discounts that the cache gives a simulated run."""
        usage = self.executor.scheduler.store.ledger.full_usage(self.run.id if self.run else NO_RUN)
        return usage.qpu_seconds, usage.executions

    def price(self, work: Callable[[Meter], object]) -> Price:
        """A dry run stands for a device that has no simulated counts, so it is priced without them."""
        return self.executor.price(work, self.executor.scheduler.view_of(self.run.id if self.run else NO_RUN))

    def quote(
        self, plans: Iterable[ShotPlan], work: Callable[[Meter, ShotPlan], object], limits: Sequence[Budget]
    ) -> Quote:
        """The first plan whose price leaves some room under every limit, or else the last."""

        def exceeded(price: Price, share: float) -> Budget | None:
            return next((limit for limit in limits if price.against(limit) > share * max(limit.cap, 0)), None)

        def price_of(plan: ShotPlan) -> Price:
            return self.price(lambda meter: work(meter, plan))

        for plan in plans:
            if not exceeded(price := price_of(plan), PLANNED_SHARE):
                break
        return Quote(plan, price, exceeded(price, 1))

    def affords(
        self, work: Callable[[Meter], object], spent: tuple[float, float], limits: Sequence[Budget]
    ) -> bool:
        """A step that is already paid for always is, so a replay stops where the run did."""
        if not limits:
            return True
        price = self.price(work)
        return not price.jobs or all(
            limit.cost(*spent) + limit.cost(price.held_seconds, price.executions) <= limit.cap
            for limit in limits
        )
