"""A kernel that a search proposes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from qkhw.data import Scaling
from qkhw.kernels import GramRequest, Kernel, kernel_from_json
from qkhw.maps import FeatureMap
from qkhw.stored import require


@dataclass(frozen=True)
class Candidate:
    kernel: Kernel
    # Already simplified: this is what is run and costed.
    feature_map: FeatureMap
    scaling: Scaling
    search: str
    # The C to score with; None tries a grid.
    C: float | None = None
    # How many angles were fitted to the data: the d of BIC.
    angles: int = 0
    # Torabian and Krems's matrix, qubits × layers, for circuits that were grown by their layers.
    descriptor: tuple[tuple[int, ...], ...] = ()

    def inputs(self, X: np.ndarray) -> np.ndarray:
        return self.scaling.apply(X)

    def request(self, X: np.ndarray, columns: np.ndarray | None = None, shots: int = 0) -> GramRequest:
        """For its Gram matrix over unscaled rows."""
        scaled = None if columns is None else self.inputs(columns)
        return GramRequest(self.kernel, self.feature_map, self.inputs(X), scaled, shots)

    @property
    def can_simulate(self) -> bool:
        return self.kernel.can_simulate(self.feature_map)

    @cached_property
    def key(self) -> Hashable:
        """Equal for candidates with the same Gram matrix."""
        return self.kernel, self.kernel.canonical(self.feature_map), self.scaling.offset, self.scaling.factor

    def to_json(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel.to_json(),
            "feature_map": self.feature_map.to_json(),
            "scaling": self.scaling.to_json(),
            "search": self.search,
            "C": self.C,
            "angles": self.angles,
            "descriptor": [list(row) for row in self.descriptor],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        feature_map, scaling = (
            FeatureMap.from_json(stored["feature_map"]),
            Scaling.from_json(stored["scaling"]),
        )
        require(len(scaling.factor) == feature_map.features, "its scaling does not fit its circuit")
        return cls(
            kernel_from_json(stored.get("kernel")),
            feature_map,
            scaling,
            stored["search"],
            stored["C"],
            stored["angles"],
            tuple(map(tuple, stored["descriptor"])),
        )
