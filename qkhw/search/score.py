"""What a search is told of a candidate, and what each search makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from qkhw.options import SearchOptions

_RUINED_BIC = 1e9
_TIE_BREAK = 1e-7
# BIC per unit of gate cost: enough to prefer the cheaper of two circuits that the rows cannot tell apart.
_PRICE_OF_COST = 0.05


@dataclass(frozen=True)
class Score:
    """Lower `loss` is better, whichever search proposed the candidate."""

    loss: float
    bic: float
    cost: float
    C: float
    metrics: Mapping[str, float]  # the task's, on validation rows
    # The rest serves a search while it runs, and is not stored.
    # A wide map's qubits work side by side, so it is charged for its cost over this.
    breadth: float = field(default=1.0, compare=False)
    # The part of `bic` that is charged for leaving the starting maps at all.
    fee: float = field(default=0.0, compare=False)
    sharpness: float | None = field(default=None, compare=False)  # that an open kernel got
    variant: int | None = field(default=None, compare=False)  # of the task's head
    # What each known row adds to a held-out likelihood.
    losses: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False, repr=False)

    @classmethod
    def of_ruin(cls, cost: float) -> Self:
        """For a constant kernel, or a circuit that the device would ruin."""
        return cls(_RUINED_BIC + cost, _RUINED_BIC, cost, 1.0, {})

    @property
    def ruined(self) -> bool:
        return self.bic >= _RUINED_BIC

    def metric(self, name: str) -> float:
        return 0.0 if self.ruined else self.metrics[name]

    def loss_on_last(self, rows: int) -> float:
        """The held-out negative log likelihood of the last known rows, such as the validation rows."""
        return self.loss if self.ruined else float(self.losses[-rows:].sum())

    def to_json(self) -> dict[str, Any]:
        return {"loss": self.loss, "bic": self.bic, **self.metrics, "cost": self.cost, "C": self.C}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        metrics = dict(stored)
        return cls(metrics.pop("loss"), metrics.pop("bic"), metrics.pop("cost"), metrics.pop("C"), metrics)


def criterion(options: SearchOptions, search: str, score: Score, with_fee: bool = False) -> float:
    """What one search minimises. Between the two searches, BIC decides.

    A search is steered without the fee, since a real gain may take several steps to pay it.
    """
    if score.ruined:
        return score.loss
    match {"bic": options.bic.select, "ga": options.ga.fitness}.get(search):
        case "penalty":
            return score.cost + options.ga.w / max(score.metric("accuracy"), 0.01) ** 2
        case "pareto":
            return 1 - score.metric("accuracy") + _TIE_BREAK * score.cost
        case "accuracy":
            return 1 - score.metric("balanced_accuracy") + _TIE_BREAK * score.cost
        case "f1":
            return 1 - score.metric("f1") + _TIE_BREAK * score.cost
    bic = score.bic if with_fee else score.bic - score.fee
    return bic + score.cost / score.breadth * (_TIE_BREAK if options.scoring == "holdout" else _PRICE_OF_COST)
