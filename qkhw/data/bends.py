"""Smooth rising functions that spread a feature's crowded values and draw its far ones in.

They take only + − × ÷, so that an exported circuit can hold them and still load in Qiskit.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, log
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from qkhw.stored import Count, Floats, Positive, Stored

# Each stage of an S curve is this much wider than the last, and this much higher, which keeps it rising.
_WIDER, _HIGHER = 6.0, 1.3
_MOST_STAGES = 12
_RANK_CURVES = 4
# A curve's width, in the spans of the values round its centre. Narrower ones would follow the sample's luck.
_RANK_WIDTH, _ROBUST_WIDTH = 3.0, 1.5


@dataclass(frozen=True)
class Bends(Stored):
    """Each feature becomes a sum of S curves. `centres` and `widths` are (curves, features)."""

    centres: tuple[Floats, ...]
    widths: tuple[tuple[Positive, ...], ...]
    stages: Annotated[Count, Field(le=_MOST_STAGES)]

    @classmethod
    def to_ranks(cls, X: np.ndarray) -> Self:
        """A curve for each quarter of the rows, so that the sum follows a value's rank."""
        quantiles = np.quantile(X, np.linspace(0, 1, 2 * _RANK_CURVES + 1), axis=0)
        # The least and the greatest value may be outliers, so each is mirrored from its neighbours.
        quantiles[[0, -1]] = 2 * quantiles[[1, -2]] - quantiles[[2, -3]]
        return cls._round(X, quantiles[1::2], np.diff(quantiles[::2], axis=0), _RANK_WIDTH)

    @classmethod
    def robust(cls, X: np.ndarray) -> Self:
        """One curve at the median, which is nearly straight over the middle of the rows."""
        low, median, high = np.quantile(X, [[0.1], [0.5], [0.9]], axis=0)
        return cls._round(X, median, high - low, _ROBUST_WIDTH)

    @classmethod
    def _round(cls, X: np.ndarray, centres: np.ndarray, spans: np.ndarray, width: float) -> Self:
        distances = np.abs(X[:, None] - centres)
        # Where many rows share one value, the span reaches to the next one.
        nearest = np.where(distances > 1e-13 * np.abs(X).max(axis=0), distances, np.inf).min(axis=0)
        widths = width * np.maximum(spans, np.where(np.isfinite(nearest), nearest, 1.0))
        stages = min(ceil(log(max((distances / widths).max(), _WIDER), _WIDER)), _MOST_STAGES)
        return cls(_frozen(centres), _frozen(widths), stages)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """X is (rows, features), of numbers or of Qiskit's parameters."""
        return sum(self._curve((X - centres) * per_width) for centres, per_width in self._curves)  # type: ignore[return-value]

    def after(self, offset: tuple[float, ...], factor: tuple[float, ...]) -> Self:
        """The same curves, for features that have become `(X - offset) * factor`."""
        centres, widths = (np.array(self.centres) - offset) * factor, np.array(self.widths) * factor
        return type(self)(_frozen(centres), _frozen(widths), self.stages)

    @cached_property
    def _curves(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(zip(np.array(self.centres), 1 / np.array(self.widths), strict=True))

    def _curve(self, u: np.ndarray) -> np.ndarray:
        """Straight near 0, then rising like a logarithm, and straight again beyond the last stage."""
        slope, squared = _HIGHER / _WIDER, u * u
        stages = (slope**stage / (1 + squared * _WIDER ** (-2 * stage)) for stage in range(self.stages))
        return u * sum(stages, slope**self.stages / (1 - slope))

    def takes(self, features: int) -> bool:
        lengths = set(map(len, self.centres + self.widths))
        return len(self.centres) == len(self.widths) and lengths == {features}


def _frozen(matrix: np.ndarray) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))
