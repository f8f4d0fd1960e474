"""Choosing among the offers of a run's finalists, within what it may spend."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

from qkhw.budget import Budget
from qkhw.errors import InputError
from qkhw.kernels import Price, other_methods
from qkhw.runs.budgeting import PLANNED_SHARE, ShotPlan
from qkhw.runs.inputs import Inputs
from qkhw.runs.offers import POINT, Offer, Offers
from qkhw.runs.selection import Selection
from qkhw.search import Candidate

# Losses beyond what the run would have without a limit. A kind of kernel gives way to the next at the first,
# and a budget is too small at the second.
_BEARABLE_LOSS, _USELESS_LOSS = 2 * POINT, 5 * POINT
_ERROR_OF_AN_ESTIMATE = 1.1
_SHARES_SHOWN = (1, 1 / 2, 1 / 4)


class Sizing:
    """For a run on a device. Raises InputError if no kind of kernel can be measured there."""

    def __init__(
        self,
        inputs: Inputs,
        selection: Selection,
        finalists: Sequence[Candidate],
        price: Callable[[ShotPlan, Sequence[Candidate]], Price],
    ) -> None:
        self._inputs, self._selection, self._price = inputs, selection, price
        self._by_kernel, refusals = dict[str | None, Offers](), []
        for name in dict.fromkeys(each.kernel.name for each in finalists):
            try:
                self._by_kernel[name] = self._offers([each for each in finalists if each.kernel.name == name])
            except InputError as refusal:
                refusals.append(refusal)
        if not self._by_kernel:
            raise refusals[0]

    def plans(self, limits: Sequence[Budget], is_cache_free: bool) -> Iterator[ShotPlan]:
        """The best first, for a rehearsal to find one that fits. Kinds come in the finalists' order.

        Those that are clearly too dear are left out, but for a kind's best if the cache may have paid for it.
        """
        if self._inputs.spec.shots or not limits:
            yield from (offers.plans()[0] for offers in self._by_kernel.values())
            return
        scant = list[Offer]()
        for offers in self._by_kernel.values():
            best = offers.within_the_most[0]
            for offer in offers.within_the_most:
                if _excess(offer.plan, best.plan) > _BEARABLE_LOSS:
                    scant.append(offer)
                elif offer.fits(limits, PLANNED_SHARE * _ERROR_OF_AN_ESTIMATE) or (
                    offer is best and is_cache_free
                ):
                    yield offer.plan
        scant.sort(key=lambda offer: offer.plan.loss or 0)
        yield from (
            offer.plan for offer in scant if offer.fits(limits, PLANNED_SHARE * _ERROR_OF_AN_ESTIMATE)
        )
        yield min(
            (each.within_the_most[-1] for each in self._by_kernel.values()), key=lambda least: least.seconds
        ).plan

    def of(self, plan: ShotPlan) -> Offers:
        return self._by_kernel[plan.kernel]

    def uselessness(self, plan: ShotPlan) -> str | None:
        """Why a plan that a limit has cut down is not worth buying, and what would be."""
        offers = self.of(plan)
        if plan.loss is None or _excess(plan, offers.within_the_most[0].plan) <= _USELESS_LOSS:
            return None
        return (
            f"with so few shots, noise is forecast to cost {plan.loss / POINT:.0f} points of "
            f"{self._inputs.task.headline_name}; {self.advice(plan)}, or --shots measures it regardless"
        )

    def advice(self, plan: ShotPlan) -> str:
        """The least budgets that would give a useful result."""
        own, phrases = self.of(plan), []
        for offers in [] if plan.uniform else [own, *self._by_other_methods(own)]:
            best = offers.worthwhile[0].plan
            enough = [each for each in offers.worthwhile if _excess(each.plan, best) <= _BEARABLE_LOSS][-1]
            method = "" if offers is own else f" --method {offers.leader.kernel.settings()['method']}"
            loss = "" if enough.plan.loss is None else f" (forecast loss {enough.plan.loss / POINT:.1f})"
            phrases.append(f"--budget {_budget_for(enough)}s{method}{loss}")
        return (
            f"{' or '.join(phrases)} would do" if phrases else "raise the budget, or use fewer rows or shots"
        )

    def options(self, plan: ShotPlan) -> list[dict[str, Any]]:
        """For a plan to show: a few budgets for each method, with what they are forecast to buy."""
        own, rows = self.of(plan), []
        for offers in [own, *self._by_other_methods(own)] if own.forecast and not plan.uniform else []:
            assert offers.forecast
            usual = offers.within_the_most[0].seconds
            shown = {offers.worthwhile[0]} | {
                min(offers.worthwhile, key=lambda offer: abs(offer.seconds - share * usual))
                for share in _SHARES_SHOWN
            }
            shown |= {offer for offer in own.worthwhile if offers is own and offer.plan == plan}
            rows += [
                {
                    "method": offers.leader.kernel.settings().get("method"),
                    "budget_seconds": _budget_for(offer),
                    "qpu_seconds": round(offer.seconds),
                    "shots": offer.plan.shots,
                    "test_rows": offer.plan.test_rows or len(self._inputs.data.test),
                    "forecast_loss": offer.plan.loss,
                    "forecast_accuracy": offers.forecast.accuracy - (offer.plan.loss or 0),
                    "planned": offers is own and offer.plan == plan,
                }
                for offer in sorted(shown, key=lambda offer: offer.seconds)
            ]
        return rows

    def _offers(self, finalists: Sequence[Candidate]) -> Offers:
        own = self._selection.screen.resolvable(finalists)
        self._selection.screen.check_simulation(own[0])
        return Offers(self._inputs, self._selection, own, self._price)

    def _by_other_methods(self, own: Offers) -> list[Offers]:
        """For the same maps, where the method can measure them."""
        screen, found = self._selection.screen, []
        for kernel in other_methods(own.leader.kernel):
            leader, *others = (replace(each, kernel=kernel) for each in own.finalists)
            if leader.can_simulate and screen.can_measure(leader):
                found.append(
                    Offers(
                        self._inputs,
                        self._selection,
                        [leader, *filter(screen.can_measure, others)],
                        self._price,
                    )
                )
        return found


def _excess(plan: ShotPlan, best: ShotPlan) -> float:
    """Without a forecast, a quarter of the shots counts as just bearable."""
    if plan.loss is None or best.loss is None:
        return _BEARABLE_LOSS * best.shots / plan.shots / 4
    return plan.loss - best.loss


def _budget_for(offer: Offer) -> int:
    """With a second to spare for the estimate's error."""
    return ceil(offer.seconds * 1.03 / PLANNED_SHARE) + 1
