"""A kernel that a search proposes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import StrictBool, StrictFloat, StrictInt

from qkhw.data import Scaling
from qkhw.kernels import GramRequest, Kernel, kernel_from_json
from qkhw.maps import FeatureMap
from qkhw.maps.domain import Domain
from qkhw.search.score import Score
from qkhw.stored import Index, Stored, by_hand, require


class Handicap(NamedTuple):
    """What a choice must win by, and what it gains on the known rows only because it was fitted to them."""

    bic: float = 0.0
    metrics: tuple[tuple[str, float], ...] = ()

    def plus(self, bic: float) -> "Handicap":
        return self._replace(bic=self.bic + bic)

    def taken_from(self, metrics: Mapping[str, float]) -> dict[str, float]:
        return {name: value - dict(self.metrics).get(name, 0.0) for name, value in metrics.items()}

    def to_json(self) -> dict[str, float]:
        return {"bic": self.bic, **dict(self.metrics)}

    @classmethod
    def from_json(cls, stored: Mapping[str, float]) -> Self:
        metrics = dict(stored)
        return cls(metrics.pop("bic", 0.0), tuple(metrics.items()))


NO_HANDICAP = Handicap()


@dataclass(frozen=True)
class Candidate(Stored):
    kernel: Annotated[Kernel, by_hand(kernel_from_json)]
    # Already simplified: this is what is run and costed.
    feature_map: FeatureMap
    scaling: Scaling
    search: str
    # The C to score with; None tries a grid.
    C: StrictFloat | None = None
    # How many angles were fitted to the data: the d of BIC.
    angles: Index = 0
    # Torabian and Krems's matrix, qubits × layers, for circuits that were grown by their layers.
    descriptor: tuple[tuple[StrictInt, ...], ...] = ()
    handicap: Annotated[Handicap, by_hand(Handicap.from_json)] = NO_HANDICAP
    # The values that a fixed map's trainable parameters got, by their names.
    trained: Annotated[tuple[tuple[str, float], ...], by_hand(lambda named: tuple(named.items()), dict)] = ()
    # Whether an open kernel's weights are tuned beside its γ, which takes a hundred times as long.
    is_weighed: StrictBool = False
    # Whether it is only tried, on the training rows alone.
    is_trial: bool = False
    # For a map that is undefined for some rows, where those are held.
    domain: Domain | None = None
    # The sharpness to score an open kernel with; None tries several.
    sharpness: float | None = field(default=None, compare=False)
    variant: int | None = field(default=None, compare=False)  # of the task's head; None tries all

    unstored = ("is_trial", "sharpness", "variant")
    omitted_if_empty = ("domain",)
    if_absent: ClassVar = {"kernel": None, "handicap": {}, "trained": {}, "is_weighed": False}

    def inputs(self, X: np.ndarray) -> np.ndarray:
        scaled = self.scaling.apply(X)
        return self.domain.held(self.feature_map, scaled) if self.domain else scaled

    def holding_rows(self, known: np.ndarray) -> Self:
        """The same, but any row that leaves the map's domain is drawn towards these unscaled ones."""
        return replace(self, domain=Domain.of(self.feature_map, self.scaling.apply(known)))

    def request(self, X: np.ndarray, columns: np.ndarray | None = None, shots: int = 0) -> GramRequest:
        """For its Gram matrix over unscaled rows."""
        scaled = None if columns is None else self.inputs(columns)
        return GramRequest(self.kernel, self.feature_map, self.inputs(X), scaled, shots)

    @property
    def can_simulate(self) -> bool:
        return self.kernel.can_simulate(self.feature_map)

    @property
    def fitted_numbers(self) -> int:
        """Its angles and any weights. Those lean on each other, and count as one for each two features."""
        has_weights = self.scaling.is_weighted or (self.is_weighed and self.kernel.settings().get("weights"))
        return self.angles + (self.feature_map.features // 2 if has_weights else 0)

    @cached_property
    def key(self) -> Hashable:
        """Equal for candidates with the same Gram matrix."""
        scaling = self.scaling
        return (
            self.kernel,
            self.kernel.canonical(self.feature_map),
            scaling.offset,
            scaling.factor,
            scaling.bends,
        )

    def scored_like(self, score: Score) -> Self:
        """At the settings that suited a similar candidate, which is far quicker than trying them all."""
        like = replace(self, C=score.C, sharpness=score.sharpness, variant=score.variant)
        vars(like)["key"] = self.key  # which is slow to find
        return like

    def unsettled(self) -> Self:
        return replace(self, C=None, sharpness=None, variant=None)

    def check_whole(self) -> None:
        features = self.feature_map.features
        require(len(self.scaling.factor) == features, "its scaling does not fit its circuit")
        require(not self.domain or len(self.domain.low) == features, "its domain does not fit its circuit")
