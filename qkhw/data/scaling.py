"""Maps from features to rotation angles."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qkhw.data.bends import Bends
from qkhw.errors import InputError
from qkhw.options import SCALINGS
from qkhw.stored import Floats, Stored, require

_RANGES = {"unit": (0.0, 1.0), "symmetric": (-1.0, 1.0), "pi": (0.0, np.pi), "two_pi": (0.0, 2 * np.pi)}
_BENT = {"robust": Bends.robust, "rank": Bends.to_ranks}


@dataclass(frozen=True)
class Scaling(Stored):
    """`(X - offset) * factor`, with one offset and one factor for each feature, after any `bends`."""

    name: str
    offset: Floats
    factor: Floats
    bends: Bends | None = None

    omitted_if_empty = ("bends",)

    @classmethod
    def fit(cls, name: str, X: np.ndarray) -> Self:
        """Fit one of `SCALINGS` to the rows of X. A constant column is shifted but not stretched."""
        if name not in SCALINGS:
            raise InputError(f"Unknown scaling {name!r}; choose one of {', '.join(SCALINGS)}.")
        X = np.asarray(X, dtype=float)
        if name in _BENT:
            bends = _BENT[name](X)
            return replace(cls.fit("standard", bends.apply(X)), name=name, bends=bends)
        if name in _RANGES:
            return cls.onto(name, X, *_RANGES[name])
        if name == "none":
            offset, factor = np.zeros(X.shape[1]), np.ones(X.shape[1])
        else:
            offset, factor = X.mean(axis=0), 1 / np.where(_varies(X), X.std(axis=0), 1.0)
        return cls(name, tuple(offset.tolist()), tuple(factor.tolist()))

    @classmethod
    def onto(cls, name: str, X: np.ndarray, low: float | np.ndarray, high: float | np.ndarray) -> Self:
        """The one that takes each column's range to that from `low` to `high`."""
        factor = (high - low) / np.where(_varies(X), np.ptp(X, axis=0), high - low)
        offset = X.min(axis=0) - low / factor
        return cls(name, tuple(offset.tolist()), tuple(factor.tolist()))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return self.expressions(np.asarray(X, dtype=float))

    def expressions(self, X: np.ndarray) -> np.ndarray:
        """As `apply`, for an array of anything that can be added and multiplied."""
        return ((self.bends.apply(X) if self.bends else X) - np.array(self.offset)) * np.array(self.factor)

    def times(self, k: float) -> Self:
        """The same scaling with every angle multiplied by k, which sets the kernel's bandwidth."""
        if k == 1:
            return self
        return replace(self, name=f"{k:g}×{self.name}", factor=tuple(float(k) * f for f in self.factor))

    def weighted(self, factors: np.ndarray) -> Self:
        """With each feature's angle multiplied by a factor of its own."""
        return replace(self, name=f"weighted {self.name}", factor=tuple((factors * self.factor).tolist()))

    @property
    def is_weighted(self) -> bool:
        return "weighted" in self.name

    def check_whole(self) -> None:
        bends_fit = self.bends.takes(len(self.factor)) if self.bends else not self.name.endswith(tuple(_BENT))
        require(bends_fit and len(self.offset) == len(self.factor), "a scaling is damaged")


def _varies(X: np.ndarray) -> np.ndarray:
    """Rounding noise in a constant column must not be blown up into angles."""
    return np.ptp(X, axis=0) > 1e-13 * np.abs(X).max(axis=0)
