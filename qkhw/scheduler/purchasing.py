"""Turning the open orders of several runs into recorded jobs, within each one's cap."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from qkhw.backends import Backend
from qkhw.errors import Cancelled, Paused, QkhwError
from qkhw.scheduler.planner import Draft, Payer, Planner, Shortfall
from qkhw.scheduler.requests import Coverage, Request
from qkhw.store import JobRecord, Share, Store
from qkhw.store.cache import Cache


@dataclass
class Order:
    """A run's requests, and what the latest round of planning made of them."""

    payer: Payer
    account: str
    requests: Sequence[Request]
    fresh_after: float
    coverages: list[Coverage] = field(default_factory=list)
    bought: bool = False
    refusal: QkhwError | None = None
    may_fit_later: bool = False  # once the jobs under way are billed


def seconds_held(draft: Draft, backend: Backend, pace: float) -> float:
    """What a job takes from a cap until it is billed. IBM's time limits are whole seconds."""
    return math.ceil(draft.seconds * pace) if backend.paid else draft.seconds


def purchase(store: Store, backend: Backend, planner: Planner, orders: Sequence[Order]) -> None:
    """Record the jobs that the orders lack. Other processes see all or none, so none is bought twice."""
    with store.transaction():
        pace = store.ledger.pace(backend.identity)
        for order in orders:
            order.bought, order.refusal, order.may_fit_later = False, None, False
            if store.runs.get(order.payer.run).state == "cancelled":
                order.refusal = Cancelled()
        while True:
            planner.forget()
            live = [order for order in orders if order.refusal is None]
            drafts = planner.cut([shortfall for order in live for shortfall in _shortfalls(planner, order)])
            # Without an order that cannot pay, the others' jobs and shares change: plan them again.
            if not any(_refused(store, backend, order, live, drafts, pace) for order in reversed(live)):
                break
        round_id = uuid.uuid4().hex if len(drafts) > 1 else None
        for draft in drafts:
            _record(store, backend, draft, round_id, seconds_held(draft, backend, pace))
        for order in live:
            order.bought = any(coverage.missing.any() for coverage in order.coverages)


def _shortfalls(planner: Planner, order: Order) -> list[Shortfall]:
    coverages = [planner.cover(request, order.fresh_after) for request in order.requests]
    order.coverages = coverages
    return [
        Shortfall(order.payer, planner.promise(coverage)) for coverage in coverages if coverage.missing.any()
    ]


def _refused(
    store: Store, backend: Backend, order: Order, live: Sequence[Order], drafts: Sequence[Draft], pace: float
) -> bool:
    payers = {other.payer for other in live if other.account == order.account}
    own = [sum(draft.executions[payer] for payer in payers) for draft in drafts]
    balance = store.ledger.balance(order.account)
    if not any(draft.executions[order.payer] for draft in drafts) or (balance is None and not backend.paid):
        return False
    if balance is None:
        order.refusal = Paused("nothing is sent to a real device without a budget")
        return True
    seconds = sum(
        seconds_held(d, backend, pace) * n / d.executions.total() for d, n in zip(drafts, own, strict=True)
    )
    cost = balance.budget.cost(seconds, sum(own))
    if cost > balance.surely_left:
        show = balance.budget.show
        order.may_fit_later = cost <= balance.left
        order.refusal = Paused(
            f"the next step ({order.payer.stage}) needs {show(cost)}, and the budget has "
            f"{show(max(balance.surely_left, 0))} left"
            + (" until the earlier jobs are billed" if order.may_fit_later else "")
        )
    return order.refusal is not None


def _record(store: Store, backend: Backend, draft: Draft, round_id: str | None, held: float) -> None:
    tag, total = f"qkhw-{uuid.uuid4().hex}", draft.executions.total()
    job = JobRecord(
        tag, backend.identity, backend.paid, "planned", draft.shots, draft.seed, round_id, draft.seconds, held
    )
    store.jobs.plan(
        job, [Share(*payer, executions, executions / total) for payer, executions in draft.executions.items()]
    )
    for payer, series, layout in draft.blocks:
        Cache(store).reserve(tag, payer.run, series, layout)
