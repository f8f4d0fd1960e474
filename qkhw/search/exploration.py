"""What the searches found."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Self

from qkhw.search.candidate import Candidate
from qkhw.search.pareto import front
from qkhw.search.score import Score

_FINALISTS = 8


class ScoredCandidate(NamedTuple):
    candidate: Candidate
    score: Score

    def to_json(self) -> dict[str, Any]:
        return {"candidate": self.candidate.to_json(), "score": self.score.to_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(Candidate.from_json(stored["candidate"]), Score.from_json(stored["score"]))


@dataclass(frozen=True)
class Step:
    """The best candidate of one layer or generation, and how many were scored for it."""

    search: str
    step: int
    candidate: Candidate
    score: Score
    scored: int

    def to_json(self) -> dict[str, Any]:
        best = ScoredCandidate(self.candidate, self.score)
        return {"search": self.search, "step": self.step, **best.to_json(), "scored": self.scored}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        best = ScoredCandidate.from_json(stored)
        return cls(stored["search"], stored["step"], best.candidate, best.score, stored["scored"])


@dataclass(frozen=True)
class Exploration:
    # Distinct kernels, best first. Their C is left open, to be tuned on whatever matrix they get next.
    finalists: tuple[Candidate, ...]
    history: tuple[Step, ...]
    # By rising cost, each with a better headline metric than any cheaper candidate.
    front: tuple[ScoredCandidate, ...]
    scored: int
    # Where kinds of kernel compete, the best of each, best first. Their finalists follow in that order.
    rivals: tuple[ScoredCandidate, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "rivals": [rival.to_json() for rival in self.rivals],
            "finalists": [candidate.to_json() for candidate in self.finalists],
            "history": [step.to_json() for step in self.history],
            "front": [point.to_json() for point in self.front],
            "scored": self.scored,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            tuple(map(Candidate.from_json, stored["finalists"])),
            tuple(map(Step.from_json, stored["history"])),
            tuple(map(ScoredCandidate.from_json, stored["front"])),
            stored["scored"],
            tuple(map(ScoredCandidate.from_json, stored.get("rivals", ()))),
        )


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
