"""Racing: few shots for every entrant, more for those still in it."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

Entrant = TypeVar("Entrant")
Result = TypeVar("Result")

# Every round waits in the device's queue, so there are two, and each step does the work of two halvings.
_STEP = 4
_LEAST_SHOTS = 8


def race(
    entrants: Sequence[Entrant],
    shots: int,
    score: Callable[[Sequence[Entrant], int], Sequence[Result]],
    loss: Callable[[Result], float],
    winners: int = 1,
) -> list[tuple[Entrant, Result]]:
    """Each entrant with its latest result: those who reached `shots` first, and by loss within a round."""

    def ranked(field: Sequence[Entrant], at: int) -> list[tuple[Entrant, Result]]:
        return sorted(zip(field, score(field, at), strict=True), key=lambda pair: loss(pair[1]))

    survivors = max(math.ceil(len(entrants) / _STEP), winners + 1)
    if len(entrants) <= survivors or shots < _STEP * _LEAST_SHOTS:
        return ranked(entrants, shots)
    heat = ranked(entrants, shots // _STEP)
    return ranked([entrant for entrant, _ in heat[:survivors]], shots) + heat[survivors:]
