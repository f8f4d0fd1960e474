"""Turning the open orders of several runs into recorded jobs, within each one's cap."""

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from qkhw.backends import Backend
from qkhw.errors import Cancelled, Paused, QkhwError
from qkhw.scheduler.planner import JobPlan, Payer, Planner, Shortfall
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
    jobs: set[str] = field(default_factory=set)  # the tags of those that serve what the coverages lack
    bought: bool = False
    refusal: QkhwError | None = None
    may_fit_later: bool = False  # once the jobs under way are billed


def seconds_held(plan: JobPlan, pace: float) -> float:
    """What a job takes from a cap until it is billed. IBM's time limits are whole seconds."""
    return math.ceil(plan.seconds * pace)


def purchase(
    store: Store, backend: Backend, planner: Callable[[str | None], Planner], orders: Sequence[Order]
) -> None:
    """Record the jobs that the orders lack, in the caller's transaction, so that none is bought twice.

    `planner` gives one for a run's own jobs, or for the whole cache.
    """
    for order in orders:
        order.bought, order.refusal, order.may_fit_later = False, None, False
        if store.runs.get(order.payer.run).state == "cancelled":
            order.refusal = Cancelled()
    if not backend.description.remote:
        for order in orders:
            if order.refusal is None:
                _purchase_alone(store, backend, planner, order)
    else:
        _purchase_together(store, backend, planner(None), orders)
    for order in orders:
        order.bought = order.refusal is None and any(each.missing.any() for each in order.coverages)


def _purchase_together(store: Store, backend: Backend, planner: Planner, orders: Sequence[Order]) -> None:
    pace = store.ledger.pace(backend.identity)
    while True:
        planner.forget()
        live = [order for order in orders if order.refusal is None]
        for order in live:
            order.coverages = _coverages(planner, order)
        plans = planner.cut([each for order in live for each in _shortfalls(planner, order, order.coverages)])
        # Without an order that cannot pay, the others' jobs and shares change: plan them again.
        if not any(_refused(store, backend, order, live, plans, pace) for order in reversed(live)):
            break
    round_id = uuid.uuid4().hex if len(plans) > 1 else None
    tags = {_record(store, backend, plan, round_id, seconds_held(plan, pace)) for plan in plans}
    for order in live:
        # Another order's job may hold its entries, so only the store can tell which are its own.
        order.jobs = tags & set().union(*(each.awaited_jobs for each in _coverages(planner, order)))


def _purchase_alone(
    store: Store, backend: Backend, planner: Callable[[str | None], Planner], order: Order
) -> None:
    """The jobs of an empty store, so that no other run changes the result, at the price of this store.

    A purchase that the store has made before is not planned or simulated again.
    """
    run, own, shared = order.payer.run, planner(order.payer.run), planner(None)
    order.coverages = _coverages(own, order)
    key = own.key(order.coverages)
    if earlier := store.jobs.recall(key, run):
        _join(store, order, earlier)
        return
    cached = _coverages(shared, order)
    owed = plans = own.cut(_shortfalls(own, order, order.coverages))
    pairs = list(zip(order.coverages, cached, strict=True))
    if any((theirs.missing < mine.missing).any() for mine, theirs in pairs):
        owed = shared.cut(_shortfalls(shared, order, cached))
    if _refused(store, backend, order, [order], owed, 1.0):
        return
    tags = [_record(store, backend, plan, None, plan.seconds) for plan in plans]
    store.jobs.remember(key, {tag: plan.executions.total() for tag, plan in zip(tags, plans, strict=True)})
    order.jobs.update(tags)
    if owed is plans:
        return
    for at, tag in enumerate(tags):
        instead = owed[at :: len(tags)]
        executions = sum(plan.executions.total() for plan in instead)
        store.ledger.record_discount(tag, run, executions, sum(plan.seconds for plan in instead))
    for mine, theirs in pairs:
        hits = int(np.count_nonzero((mine.missing > 0) & (theirs.missing == 0)))
        store.ledger.record_cache_hits(run, mine.name, hits)


def _join(store: Store, order: Order, executions: Mapping[str, int]) -> None:
    """Give the order a share in these jobs, at no price."""
    for tag, own in executions.items():
        store.jobs.join(tag, [Share(*order.payer, own, 1.0)])
        store.ledger.record_discount(tag, order.payer.run, 0, 0.0)
    for coverage in order.coverages:
        store.ledger.record_cache_hits(
            order.payer.run, coverage.name, int(np.count_nonzero(coverage.missing))
        )
    order.jobs.update(executions)


def _coverages(planner: Planner, order: Order) -> list[Coverage]:
    return [planner.cover(request, order.fresh_after) for request in order.requests]


def _shortfalls(planner: Planner, order: Order, coverages: Sequence[Coverage]) -> list[Shortfall]:
    return [Shortfall(order.payer, planner.promise(each)) for each in coverages if each.missing.any()]


def _refused(
    store: Store, backend: Backend, order: Order, live: Sequence[Order], plans: Sequence[JobPlan], pace: float
) -> bool:
    payers = {other.payer for other in live if other.account == order.account}
    own = [sum(plan.executions[payer] for payer in payers) for plan in plans]
    balance = store.ledger.balance(order.account)
    if not any(plan.executions[order.payer] for plan in plans) or (
        balance is None and not backend.description.billed
    ):
        return False
    if balance is None:
        order.refusal = Paused("nothing is sent to a real device without a budget")
        return True
    seconds = sum(seconds_held(d, pace) * n / d.executions.total() for d, n in zip(plans, own, strict=True))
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


def _record(store: Store, backend: Backend, plan: JobPlan, round_id: str | None, held: float) -> str:
    tag = f"qkhw-{uuid.uuid4().hex}"
    job = JobRecord(
        tag,
        backend.identity,
        backend.description.billed,
        "planned",
        plan.shots,
        plan.seed,
        round_id,
        plan.seconds,
        held,
    )
    store.jobs.plan(job, _shares(plan))
    for payer, series, layout in plan.blocks:
        Cache(store).reserve(tag, payer.run, series, layout)
    return tag


def _shares(plan: JobPlan) -> list[Share]:
    total = plan.executions.total()
    return [Share(*payer, executions, executions / total) for payer, executions in plan.executions.items()]
