"""What other budgets and methods would buy. Each is found as the run with those options would find it."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from qkhw.budget import FREE_MONTH_SECONDS, Budget
from qkhw.runs.budgeting import PLANNED_SHARE, Quote, ShotPlan
from qkhw.runs.offers import POINT, Offer
from qkhw.runs.sizing import BEARABLE_LOSS, Sizing

_SHARES_SHOWN = (1, 1 / 2, 1 / 4)
_TRIES, _RAISE = 8, 1.2


def options(sizings: Sequence[Sizing], planned: Quote) -> list[dict[str, Any]]:
    """A few budgets for each method. The first sizing is the run's own, and `planned` is its quote."""
    rows = []
    for sizing in sizings if planned.shot_plan.loss is not None else []:
        offers, found = sizing.first, dict[ShotPlan, tuple[Budget | None, Quote]]()
        usual = offers.affordable(is_a_budget=False)[0].seconds
        shown = [
            min(offers.worthwhile, key=lambda offer: abs(offer.seconds - share * usual))
            for share in _SHARES_SHOWN
        ]
        for budget in sorted({_budget_for(offer, "seconds") for offer in (*shown, offers.worthwhile[0])}):
            quote = sizing.quote([budget], is_a_budget=True)
            if not (quote.exceeded or sizing.is_useless(quote.shot_plan)):
                found.setdefault(quote.shot_plan, (budget, quote))
        if sizing is sizings[0] and not planned.exceeded:
            cap = sizing.inputs.spec.cap
            found[planned.shot_plan] = cap if cap and cap.unit == "seconds" else None, planned
        ordered = sorted(found.values(), key=lambda each: each[1].price.executions)
        rows += [_option(sizing, budget, quote, quote is planned) for budget, quote in ordered]
    return rows


def would_do(sizings: Sequence[Sizing]) -> str:
    """For a run that a limit has stopped: about the least budget with a good result, for each method."""
    spec, phrases = sizings[0].inputs.spec, []
    for sizing in [] if spec.shots or sizings[0].inputs.measures_search else sizings:
        bearable = [each for each in sizing.first.worthwhile if sizing.excess(each.plan) <= BEARABLE_LOSS]
        budget = _budget_for(bearable[-1], spec.cap.unit if spec.cap else "seconds")
        for _ in range(_TRIES):
            plan, _, exceeded = sizing.quote([budget], is_a_budget=True)
            if not exceeded and sizing.excess(plan) <= BEARABLE_LOSS:
                flags = f"--budget {budget.cap:.0f}{'s' * (budget.unit == 'seconds')}"
                if sizing is not sizings[0]:
                    flags = f"a new run with {flags} --method {sizing.inputs.spec.method}"
                phrases.append(flags + (f" (forecast loss {plan.loss / POINT:.1f})" if plan.loss else ""))
                break
            budget = budget._replace(cap=ceil(budget.cap * _RAISE))
    if phrases:
        return f"{' or '.join(phrases)} would do"
    halved = "; --measure all keeps half of it for the search" * sizings[0].inputs.measures_search
    return f"raise the budget, or use fewer rows or shots{halved}"


def uselessness(sizings: Sequence[Sizing], plan: ShotPlan) -> str:
    """Why a plan that a limit has cut down is not worth buying."""
    loss = f"{(plan.loss or 0) / POINT:.0f} points of {sizings[0].inputs.task.headline_name}"
    return f"with so few shots, noise is forecast to cost {loss}; {would_do(sizings)}"


def _budget_for(offer: Offer, unit: Any) -> Budget:
    """With a little to spare for the estimate's error."""
    cost = Budget(0, unit).cost(offer.seconds + 1, offer.executions)
    return Budget(ceil(cost * 1.03 / PLANNED_SHARE), unit)


def _option(sizing: Sizing, budget: Budget | None, quote: Quote, is_planned: bool) -> dict[str, Any]:
    plan, seconds = quote.shot_plan, round(quote.price.qpu_seconds, 1)
    offers = sizing.of(plan)
    return {
        "kernel": plan.kernel,
        "method": offers.leader.kernel.settings().get("method"),
        "budget_seconds": budget and budget.cap,
        "qpu_seconds": seconds,
        "share_of_month": seconds / FREE_MONTH_SECONDS,
        "shots": plan.shots,
        "test_rows": len(sizing.inputs.tested_on(plan.test_rows).data.test),
        "forecast_loss": plan.loss,
        "forecast_accuracy": offers.forecast.accuracy - (plan.loss or 0) if offers.forecast else None,
        "planned": is_planned,
    }
