"""Choosing among the offers of a run's finalists, within what it may spend."""

from collections.abc import Callable, Iterator, Sequence

from qkhw.budget import Budget
from qkhw.errors import InputError
from qkhw.kernels import Meter, Price
from qkhw.runs.budgeting import NO_RUN, PLANNED_SHARE, Funds, Quote, ShotPlan
from qkhw.runs.inputs import Inputs
from qkhw.runs.offers import POINT, Offer, Offers
from qkhw.runs.selection import Selection
from qkhw.search import Candidate

# Losses beyond what the run would have without a limit. A kind of kernel gives way to the next at the first,
# and a budget is too small at the second.
BEARABLE_LOSS, _USELESS_LOSS = 2 * POINT, 5 * POINT
_WORTH_A_REHEARSAL = 1.1 * PLANNED_SHARE  # of a limit, since an offer's price is only an estimate


class Sizing:
    """For a run on a device. `finish` takes the steps that follow the search.

    Raises InputError if no kind of kernel can be measured there.
    """

    def __init__(
        self,
        inputs: Inputs,
        selection: Selection,
        finalists: Sequence[Candidate],
        funds: Funds,
        finish: Callable[[Meter, ShotPlan], None],
    ) -> None:
        self.inputs, self._funds, self._finish = inputs, funds, finish
        self._by_kernel, refusals = dict[str | None, Offers](), []
        for name in dict.fromkeys(each.kernel.name for each in finalists):
            try:
                own = selection.screen.resolvable([each for each in finalists if each.kernel.name == name])
                selection.screen.check_simulation(own[0])
            except InputError as refusal:
                refusals.append(refusal)
                continue
            self._by_kernel[name] = Offers(inputs, selection, own, self._full_price)
        if not self._by_kernel:
            raise refusals[0]

    @property
    def first(self) -> Offers:
        """Kinds of kernel come in the finalists' order."""
        return next(iter(self._by_kernel.values()))

    def of(self, plan: ShotPlan) -> Offers:
        return self._by_kernel[plan.kernel]

    def quote(self, limits: Sequence[Budget], is_a_budget: bool) -> Quote:
        """The best plan that fits, or else the least. A budget takes the place of the kernels' own limits."""
        return self._funds.quote(self._plans(limits, is_a_budget), self._finish, limits)

    def excess(self, plan: ShotPlan) -> float:
        """Its loss beyond the best plan's. Without a forecast, a quarter of the shots is just bearable."""
        if plan.uniform:
            return 0.0
        best = self.of(plan).affordable(bool(self.inputs.spec.cap))[0].plan
        if plan.loss is None or best.loss is None:
            return BEARABLE_LOSS * best.shots / plan.shots / 4
        return plan.loss - best.loss

    def is_useless(self, plan: ShotPlan) -> bool:
        return plan.loss is not None and self.excess(plan) > _USELESS_LOSS

    def _full_price(self, plan: ShotPlan) -> Price:
        return self._funds.executor.price(lambda meter: self._finish(meter, plan), NO_RUN)

    def _plans(self, limits: Sequence[Budget], is_a_budget: bool) -> Iterator[ShotPlan]:
        """The best first, without those that are clearly too dear, unless the cache may have paid for one."""
        if self.inputs.spec.shots:
            yield from (offers.usual_plan(is_a_budget) for offers in self._by_kernel.values())
            return
        is_cache_free = self.inputs.backend.remote and self._funds.executor.has_bought_before
        scant, least = list[Offer](), []
        for offers in self._by_kernel.values():
            affordable = offers.affordable(is_a_budget)
            least.append(affordable[-1])
            for offer in affordable:
                if offer.fits(limits, _WORTH_A_REHEARSAL) or (offer is affordable[0] and is_cache_free):
                    if self.excess(offer.plan) > BEARABLE_LOSS:
                        scant.append(offer)
                    else:
                        yield offer.plan
        yield from (offer.plan for offer in sorted(scant, key=lambda offer: self.excess(offer.plan)))
        yield min(least, key=lambda offer: offer.seconds).plan
