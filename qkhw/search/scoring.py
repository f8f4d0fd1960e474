"""From a candidate's Gram matrix to the numbers that candidates are ranked by."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from math import log
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from qkhw.search.candidate import Candidate
from qkhw.search.heldout import C_GRID, HeldOut, best_over_C, holdout, leave_one_out
from qkhw.search.metrics import confusion, f1, recalls
from qkhw.search.options import SearchOptions
from qkhw.search.problem import Problem

_RUINED_BIC = 1e9
_TIE_BREAK = 1e-7
# Each angle is the best of hundreds tried, so the default charges more for it than plain BIC does.
EXTENDED_BIC = 1.5
# BIC per unit of gate cost: enough to prefer the cheaper of two circuits that the rows cannot tell apart.
_PRICE_OF_COST = 0.05
# A larger C leans on small eigenvalues, which a hundred shots do not resolve.
_LARGEST_C_ON_DEVICE = 10.0


@dataclass(frozen=True)
class Score:
    """Lower `loss` is better, whichever search proposed the candidate. Accuracies are on validation rows."""

    loss: float
    bic: float
    accuracy: float
    balanced_accuracy: float
    f1: float
    cost: float
    C: float

    @property
    def ruined(self) -> bool:
        return self.bic >= _RUINED_BIC

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)


def score(
    problem: Problem, candidate: Candidate, gram: np.ndarray | None, device_cost: float | None = None
) -> Score:
    """Score the N × N matrix over `problem.X`. None stands for a circuit that the device would ruin."""
    cost = float(candidate.feature_map.gate_cost if device_cost is None else device_cost)
    if gram is None:
        return Score(_RUINED_BIC + cost, _RUINED_BIC, 0.0, 0.0, 0.0, cost, C=1.0)
    held_out = _held_out(problem, candidate, gram)
    validation = problem.y[problem.train :]
    if not len(validation):  # Every class has a single row.
        validation = problem.y
    counts = confusion(validation, held_out.predicted[-len(validation) :], problem.classes)
    price_of_angle = log(len(held_out.predicted)) * (EXTENDED_BIC if problem.options.scoring == "loo" else 1)
    bic = 2 * held_out.nll + candidate.angles * price_of_angle
    accuracy = float(counts.trace() / len(validation))
    unranked = Score(bic, bic, accuracy, float(recalls(counts).mean()), f1(counts), cost, held_out.C)
    return replace(unranked, loss=criterion(problem.options, problem.options.search, unranked))


def criterion(options: SearchOptions, search: str, score: Score) -> float:
    """What one search minimises. Between the two searches, BIC decides."""
    if score.ruined:
        return score.loss
    match {"bic": options.bic.select, "ga": options.ga.fitness}.get(search):
        case "penalty":
            return score.cost + options.ga.w / max(score.accuracy, 0.01) ** 2
        case "pareto":
            return 1 - score.accuracy + _TIE_BREAK * score.cost
        case "accuracy":
            return 1 - score.balanced_accuracy + _TIE_BREAK * score.cost
        case "f1":
            return 1 - score.f1 + _TIE_BREAK * score.cost
    return score.bic + score.cost * (_TIE_BREAK if options.scoring == "holdout" else _PRICE_OF_COST)


def model_weights(scores: Sequence[Score]) -> np.ndarray:
    """Each model's probability by BIC (Torabian and Krems, equation 12)."""
    return softmax([-member.bic / 2 for member in scores])


def _held_out(problem: Problem, candidate: Candidate, gram: np.ndarray) -> HeldOut:
    grid = [C for C in C_GRID if C <= _LARGEST_C_ON_DEVICE or not problem.on_device]
    if C := problem.options.C or candidate.C:
        grid = [C]
    y, classes = problem.y, problem.classes
    if problem.options.scoring == "holdout" and problem.train < len(y):
        return best_over_C(partial(holdout, gram, y, classes, train=problem.train, seed=problem.seed), grid)
    kept, stand_in = problem.distinct
    if len(kept) < len(y):
        gram = gram[kept][:, kept]
    best = best_over_C(partial(leave_one_out, gram, y[kept], classes, problem.group_codes[kept]), grid)
    return best._replace(predicted=best.predicted[stand_in])
