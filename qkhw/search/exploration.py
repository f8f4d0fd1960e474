"""What the searches found."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from qkhw.search.candidate import Candidate
from qkhw.search.pareto import front
from qkhw.search.score import Score
from qkhw.stored import Index, Stored, by_hand, read, written

_FINALISTS = 8
_Score = Annotated[Score, by_hand(Score.from_json)]


class ScoredCandidate(NamedTuple):
    candidate: Candidate
    score: _Score

    def to_json(self) -> dict[str, Any]:
        return written(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return read(cls, stored)


_ScoredCandidate = Annotated[ScoredCandidate, by_hand(ScoredCandidate.from_json)]


@dataclass(frozen=True)
class Step(Stored):
    """The best candidate of one layer or generation, and how many were scored for it."""

    search: str
    step: Index
    candidate: Candidate
    score: _Score
    scored: Index


@dataclass(frozen=True)
class Exploration(Stored):
    # Distinct kernels, best first. Their C is left open, to be tuned on whatever matrix they get next.
    finalists: tuple[Candidate, ...]
    history: tuple[Step, ...]
    # By rising cost, each with a better headline metric than any cheaper candidate.
    front: tuple[_ScoredCandidate, ...]
    scored: Index
    # Where kinds of kernel compete, the best of each, best first. Their finalists follow in that order.
    rivals: tuple[_ScoredCandidate, ...] = ()

    if_absent: ClassVar = {"rivals": ()}


def contest(by_kernel: Sequence[Exploration], headline: str, price_of_pairs: float) -> Exploration:
    """One exploration from those of several kinds of kernel, each with its own best as its one rival."""
    if len(by_kernel) == 1:
        return replace(by_kernel[0], rivals=())

    def loss(found: Exploration) -> float:
        priced = (
            score.loss + best.kernel.rival_price + price_of_pairs * best.kernel.measures_pairs
            for best, score in found.rivals
        )
        return min(priced, default=inf)

    ranked = sorted(by_kernel, key=loss)
    points = sorted((point for each in ranked for point in each.front), key=lambda point: point.score.loss)
    return Exploration(
        tuple(finalist for each in ranked for finalist in each.finalists),
        ranked[0].history,
        trade_off(points, headline),
        sum(each.scored for each in ranked),
        tuple(rival for each in ranked for rival in each.rivals),
    )


def choose_finalists(ranked: list[ScoredCandidate], ensemble: int) -> tuple[Candidate, ...]:
    """The best, the best of each search and a cheap one, then the runners-up. `ranked` is by rising loss."""
    distinct = _first_of_each(ranked, lambda scored: scored.candidate.key)
    cheap = max(ranked[0].score.cost / 2, min(scored.score.cost for scored in distinct))
    wanted = [
        *distinct[:ensemble],
        *_first_of_each(distinct, lambda scored: scored.candidate.search),
        next(scored for scored in distinct if scored.score.cost <= cheap),
        *distinct,
    ]
    chosen = _first_of_each(wanted, id)[: max(_FINALISTS, ensemble)]
    return tuple(c.unsettled() for c, _ in sorted(chosen, key=lambda scored: scored.score.loss))


def best_at_each_cost(ranked: list[ScoredCandidate], headline: str) -> list[ScoredCandidate]:
    """By loss. A cheaper one whose metric is as good as the best's, although its loss is not, had luck."""
    *cheaper, best = [ranked[at] for at in front([(score.cost, score.loss) for _, score in ranked])]
    return [*(each for each in cheaper if each.score.metric(headline) < best.score.metric(headline)), best]


def trade_off(ranked: list[ScoredCandidate], headline: str) -> tuple[ScoredCandidate, ...]:
    return tuple(ranked[at] for at in front([(score.cost, -score.metric(headline)) for _, score in ranked]))


def _first_of_each(
    scored: Iterable[ScoredCandidate], kind: Callable[[ScoredCandidate], Hashable]
) -> list[ScoredCandidate]:
    firsts: dict[Hashable, ScoredCandidate] = {}
    for one in scored:
        firsts.setdefault(kind(one), one)
    return list(firsts.values())
