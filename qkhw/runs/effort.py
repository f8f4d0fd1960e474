"""How many shots each step gets, and making that fit a budget."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from qkhw.kernels import Price
from qkhw.runs.instrument import PLANNED_SHARE
from qkhw.store import Budget

FIXED_MAP_SHOTS, SEARCH_SHOTS = 128, 256
MOST_AUTOMATIC_SHOTS = 4096
NEW_ROW_SHARE = 0.5
_FEWEST_SHOTS = 8
# A race at a handful of shots is a lottery, so a tight budget has fewer entrants: one for so many shots.
_SHOTS_PER_ENTRANT = 16


class Effort(NamedTuple):
    shots: int  # for an entry of the training matrix
    new_row_shots: float  # the mean over a new row's entries, as if every column were measured
    uniform: bool  # every entry gets exactly `shots`, as the user asked
    entrants: int
    tiles: int | None


def efforts(
    given_shots: int | None, automatic_shots: int, fewest_shots: float, entrants: int, tiles: int | None
) -> list[Effort]:
    """What a run may do, from what it would like down to the least that is worth paying for."""
    if given_shots:
        return [Effort(given_shots, given_shots, True, entrants, tiles)]
    ladder = [shots for power in range(12, 2, -1) for shots in (2**power, 3 * 2**power // 4)]
    return [
        Effort(shots, shots * NEW_ROW_SHARE, False, min(entrants, max(shots // _SHOTS_PER_ENTRANT, 1)), tiles)
        for shots in ladder
        if min(max(fewest_shots, _FEWEST_SHOTS), automatic_shots) <= shots <= automatic_shots
    ]


class Sized(NamedTuple):
    effort: Effort
    price: Price
    exceeded: Budget | None  # the limit that even the least effort does not fit


def sized(options: Sequence[Effort], price_of: Callable[[Effort], Price], limits: Sequence[Budget]) -> Sized:
    """The greatest effort whose price leaves some room under every limit, or else the least."""

    def exceeded(price: Price, share: float) -> Budget | None:
        return next((limit for limit in limits if price.against(limit) > share * max(limit.cap, 0)), None)

    for effort in options:
        price = price_of(effort)
        if not exceeded(price, PLANNED_SHARE):
            break
    return Sized(effort, price, exceeded(price, 1))
