"""The shots and test rows that a kind of kernel could get, each at a price and a forecast loss."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple

from qkhw.budget import Budget
from qkhw.kernels import Price, Spending
from qkhw.runs.budgeting import MOST_AUTOMATIC_SHOTS, PLANNED_SHARE, ShotPlan
from qkhw.runs.forecasting import LossForecast
from qkhw.runs.inputs import Inputs
from qkhw.runs.screening import tiles_of
from qkhw.runs.selection import Selection
from qkhw.search import Candidate

POINT = 0.01
_NEGLIGIBLE = 0.3 * POINT
_RUNGS = sorted(shots for power in range(3, 13) for shots in (2**power, 3 * 2**power // 2))
_FEWEST_SHOTS_TO_RACE = 16
_SHOTS_WITHOUT_FORECAST = 256
# A search picks a map that bears noise well. A given one has to be measured better instead.
_TIMES_FOR_A_FIXED_MAP = Spending(seconds_for_a_point=8, most_seconds=1.75)
_FEWEST_TEST_ROWS, _TEST_SHARES = 250, (2, 4, 8)
_REACH_OF_ONE_ROW = 0.8  # a test figure's 95% interval reaches this far each way, over the root of the rows


class Offer(NamedTuple):
    """Its price is an estimate, scaled from one rehearsal."""

    plan: ShotPlan
    seconds: float
    executions: float

    def fits(self, limits: Sequence[Budget], share: float = PLANNED_SHARE) -> bool:
        return all(limit.cost(self.seconds, self.executions) <= share * limit.cap for limit in limits)


class Offers:
    """For finalists of one kind of kernel, on a device. `price` rehearses a plan on an empty store."""

    def __init__(
        self,
        inputs: Inputs,
        selection: Selection,
        finalists: Sequence[Candidate],
        price: Callable[[ShotPlan], Price],
    ) -> None:
        self._inputs, self._selection, self._price = inputs, selection, price
        self._finalists, self.leader = finalists, finalists[0]

    @cached_property
    def forecast(self) -> LossForecast | None:
        """None if the leader cannot be simulated, or is not yet known."""
        is_known = self.leader.can_simulate and not self._inputs.measures_search
        return LossForecast(self._selection.scorer, self.leader) if is_known else None

    def is_led_by(self, winner: Candidate) -> bool:
        return (winner.feature_map, winner.scaling) == (self.leader.feature_map, self.leader.scaling)

    @property
    def most(self) -> Budget:
        """For a run without a budget."""
        return Budget(self._spending.most_seconds, "seconds")

    def usual_plan(self, is_a_budget: bool) -> ShotPlan:
        shots = self._inputs.spec.shots
        return self._plan(shots) if shots else self.affordable(is_a_budget)[0].plan

    def affordable(self, is_a_budget: bool) -> list[Offer]:
        """From what the run would like down to the least that is worth paying for."""
        fitting = [offer for offer in self.worthwhile if is_a_budget or offer.fits([self.most], 1)]
        return fitting or self.worthwhile[-1:]

    @cached_property
    def worthwhile(self) -> list[Offer]:
        """By falling price, from the one at which more accuracy starts to cost more than it is worth."""
        screen = self._selection.screen
        fewest = 0 if screen.objections else min(screen.shots_needed(self.leader), MOST_AUTOMATIC_SHOTS)
        rungs = [shots for shots in _RUNGS if fewest <= shots <= MOST_AUTOMATIC_SHOTS]
        if self.forecast is None:
            most = max(self._usual_shots, 8 * fewest)
            return [self._offer(shots) for shots in reversed(rungs) if shots <= most]
        worth = self._spending.seconds_for_a_point / POINT
        offers = list(map(self._offer, rungs))
        needed = min(offers, key=lambda offer: offer.seconds + worth * max(offer.plan.loss or 0, _NEGLIGIBLE))
        # A forecast from few rows can be too kind, and shots that cost less than their jobs are cheap cover.
        overhead = self._usual_price.qpu_seconds - self._usual_price.running_seconds
        best = [offer for offer in offers if offer is needed or offer.seconds <= 2 * overhead][-1]
        others = [
            self._offer(shots, rows) for shots in rungs if shots <= best.plan.shots for rows in self._cuts
        ]
        kept = [best]
        for offer in sorted(others, key=self._doubt):
            kept += [offer] if offer.seconds < kept[-1].seconds else []
        return kept

    @property
    def _spending(self) -> Spending:
        usual = self.leader.kernel.spending
        if self._inputs.feature_map is None:
            return usual
        return Spending(*(own * times for own, times in zip(usual, _TIMES_FOR_A_FIXED_MAP, strict=True)))

    @property
    def _cuts(self) -> list[int | None]:
        """Rows that the user set apart for testing are all tested."""
        spec, rows = self._inputs.spec, len(self._inputs.data.test)
        shares = () if spec.test or spec.split == "ordered" else _TEST_SHARES
        return [None, *(ceil(rows / share) for share in shares if rows / share >= _FEWEST_TEST_ROWS)]

    def _doubt(self, offer: Offer) -> float:
        """How far the lower end of the test figure's interval would lie under the accuracy without noise."""
        rows = offer.plan.test_rows or len(self._inputs.data.test) or 1
        return (offer.plan.loss or 0) + _REACH_OF_ONE_ROW / rows**0.5

    @cached_property
    def _usual_shots(self) -> int:
        """A rung. A search that is measured meets other maps than its leader on the model."""
        usual = self._selection.scorer.usual_shots(self.leader)
        if self._inputs.measures_search and self.leader.kernel.measures_pairs:
            usual = _SHOTS_WITHOUT_FORECAST
        return min(_RUNGS, key=lambda shots: abs(shots - usual))

    @cached_property
    def _usual_price(self) -> Price:
        return self._price(self._plan(self._usual_shots))

    def _offer(self, shots: int, test_rows: int | None = None) -> Offer:
        price, plan = self._usual_price, self._plan(shots)
        untested = price.by_stage["test"] * (1 - test_rows / len(self._inputs.data.test)) if test_rows else 0
        executions = (price.executions - untested) * shots / self._usual_shots
        seconds = price.qpu_seconds + price.running_seconds * (executions / (price.executions or 1) - 1)
        loss = self.forecast.at(shots) if self.forecast else None
        return Offer(plan._replace(test_rows=test_rows, loss=loss), seconds, executions)

    def _plan(self, shots: int) -> ShotPlan:
        spec, kernel, device = self._inputs.spec, self.leader.kernel, self._selection.scorer.device
        assert device
        # Rows that get no second look need as many shots as a training row.
        share = kernel.new_row_share if self._inputs.task.looks_twice and not spec.shots else 1
        entrants = len(self._selection.entrants(self._finalists)) if shots >= _FEWEST_SHOTS_TO_RACE else 1
        tiles = spec.tiles or len(tiles_of(self.leader, device))
        circuits = kernel.circuits(self.leader.feature_map)
        return ShotPlan(
            shots, shots * share, bool(spec.shots), entrants, tiles, kernel.name, circuits=circuits
        )
