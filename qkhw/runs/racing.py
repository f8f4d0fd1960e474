"""Racing: few shots for every entrant, more for those still in it."""

import math
from collections.abc import Callable, Sequence

from qkhw.search import Candidate, ScoredCandidate

# Measures the candidates in one round, each with its own shots.
Round = Callable[[Sequence[Candidate], Sequence[int]], list[ScoredCandidate]]

# Every round waits in the device's queue, so there are two, and each step does the work of two halvings.
_STEP = 4
_LEAST_SHOTS = 8
_LUCK_OF_SHOTS = 12.0  # in BIC


def race(
    entrants: Sequence[Candidate], shots: int, measure: Round, winners: int = 1
) -> list[tuple[Candidate, ScoredCandidate]]:
    """Each entrant with its latest result: those who reached `shots` first, and by loss within a round."""

    def ranked(field: Sequence[Candidate], at: int) -> list[tuple[Candidate, ScoredCandidate]]:
        results = measure(field, [at] * len(field))
        return sorted(zip(field, results, strict=True), key=lambda pair: pair[1].score.loss)

    survivors = max(math.ceil(len(entrants) / _STEP), winners + 1)
    if len(entrants) <= survivors or shots < _STEP * _LEAST_SHOTS:
        return ranked(entrants, shots)
    heat = ranked(entrants, shots // _STEP)
    return ranked([entrant for entrant, _ in heat[:survivors]], shots) + heat[survivors:]


def challenge(
    entrants: Sequence[Candidate], shots: Sequence[int], measure: Round, leaders: int
) -> list[ScoredCandidate]:
    """One round, in which the first entrants get all their shots and the others a part.

    The leaders won on the device's model, which has no luck in it. So a challenger passes one only if it
    does better on the device by more than luck, and with its fewer shots.
    """
    parts = [_beside(shots[0], own / _STEP) for own in shots[leaders:]]
    results = measure(entrants, [*shots[:leaders], *parts])
    ranking, challengers = (sorted(each, key=_loss) for each in (results[:leaders], results[leaders:]))
    for challenger in challengers:
        beaten = (at for at, each in enumerate(ranking) if _clearly_beats(challenger, each))
        ranking.insert(next(beaten, len(ranking)), challenger)
    return ranking


def _beside(shots: int, wanted: float) -> int:
    """A whole part or multiple of `shots`, so that one job serves both."""
    parts = (each for each in range(max(math.ceil(wanted), _LEAST_SHOTS), shots) if shots % each == 0)
    return next(parts, shots * max(round(wanted / shots), 1))


def _clearly_beats(one: ScoredCandidate, other: ScoredCandidate) -> bool:
    return _loss(one) < _loss(other) and one.score.bic < other.score.bic - _LUCK_OF_SHOTS


def _loss(scored: ScoredCandidate) -> float:
    return scored.score.loss
