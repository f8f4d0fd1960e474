"""From raw counts to kernel values and their variances. Pure functions on arrays."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from qkhw.errors import InputError

METHODS = ("readout", "rescale", "zne")
_LEAST_SIGNAL = 0.01
_TILES_TO_POOL = 4
_VARIANCE_TO_WARN_OF = 30


@dataclass(frozen=True)
class Mitigation:
    readout: bool = False
    rescale: bool = False
    folds: tuple[int, ...] = (1,)
    fit: Literal["linear", "richardson"] = "linear"
    twirling: bool | None = None  # None twirls the circuits that have two-qubit gates

    @property
    def restores_signal(self) -> bool:
        return self.rescale or len(self.folds) > 1


def parse_methods(text: str) -> frozenset[str]:
    methods = frozenset(part.strip().lower() for part in text.split(","))
    if methods != {"none"} and not methods <= set(METHODS):
        raise InputError(f"mitigation {text!r} must be none, or a comma list of {', '.join(METHODS)}")
    return methods - {"none"}


class Estimate(NamedTuple):
    values: np.ndarray
    variances: np.ndarray


def readout_weights(readout: np.ndarray) -> np.ndarray:
    """Per tile, the weight of each outcome in the true chance of all zeros: one row of the inverse confusion.

    `readout` is (tiles, prepared, read). Outcomes with two or more 1s, whose weights are products of two
    readout errors, count as 0.
    """
    from mitiq.rem import generate_inverse_confusion_matrix

    readout = readout.astype(float)
    read_one, read_zero = np.diagonal(readout, axis1=1, axis2=2)[:, 1:], readout[:, 1:, 0]
    # Ratios of two outcomes that differ in one bit, so that the other bits' errors cancel.
    flips_up = readout[:, 0, 1:] / np.maximum(readout[:, 0, 1:] + readout[:, 0, :1], 1)
    flips_down = read_zero / np.maximum(read_zero + read_one, 1)
    pairs = zip(flips_up.ravel(), flips_down.ravel(), strict=True)
    rows = np.array([generate_inverse_confusion_matrix(1, up, down)[0] for up, down in pairs])
    of_zero, of_one = rows.T.reshape(2, *flips_up.shape)
    return of_zero.prod(axis=1, keepdims=True) * np.column_stack([np.ones(len(readout)), of_one / of_zero])


def weighted_frequency(counts: np.ndarray, shots: int | np.ndarray, weights: np.ndarray) -> Estimate:
    """Σ weight × frequency over the last axis, with its multinomial variance."""
    total, squares = (np.einsum("...k,...k->...", counts, each) for each in (weights, weights**2))
    # Half a shot either way, so that an entry which always or never read zeros is not taken as certain.
    mean, mean_square = (
        (total + weights[..., 0] / 2) / (shots + 1),
        (squares + weights[..., 0] ** 2 / 2) / (shots + 1),
    )
    return Estimate(total / shots, (mean_square - mean**2) / shots)


def steadied(diagonal: Estimate, predicted: np.ndarray) -> Estimate:
    """Each tile's diagonal, drawn towards what its calibration and the other tiles suggest (James–Stein).

    A tile's own error scales all its entries alike, so it does not average out. Tiles that differ by more
    than shot noise keep their own values.
    """
    if (tiles := len(predicted)) < _TILES_TO_POOL:
        return diagonal
    expected = predicted * diagonal.values.sum() / predicted.sum()
    spread = max((diagonal.values - expected).var(ddof=1) - diagonal.variances.mean(), 0.0)
    trust = spread / (spread + diagonal.variances)
    return Estimate(
        expected + trust * (diagonal.values - expected), diagonal.variances * (trust + (1 - trust) / tiles)
    )


def rescaled(entries: Estimate, diagonal: Estimate, qubits: int) -> Estimate:
    """Undo mixing noise, which pulls every entry towards 2^-qubits, so that the diagonal is 1 again."""
    mixed = 0.5**qubits
    signal = np.maximum(diagonal.values - mixed, _LEAST_SIGNAL)
    values = mixed + (entries.values - mixed) * (1 - mixed) / signal
    return Estimate(
        values,
        ((1 - mixed) ** 2 * entries.variances + (values - mixed) ** 2 * diagonal.variances) / signal**2,
    )


@cache
def extrapolation_weights(scales: tuple[float, ...], fit: str) -> np.ndarray:
    """mitiq's fits are linear in the data, so extrapolating the unit vectors once serves whole matrices."""
    if len(set(scales)) < 2:
        raise InputError("zero-noise extrapolation needs at least two different noise scales")
    from mitiq.zne.inference import LinearFactory, RichardsonFactory

    factory = {"linear": LinearFactory, "richardson": RichardsonFactory}[fit]
    weights = np.array([factory.extrapolate(list(scales), list(unit)) for unit in np.eye(len(scales))])
    if (amplification := len(scales) * (weights**2).sum()) > _VARIANCE_TO_WARN_OF:
        message = (
            f"a {fit} fit at scales {scales} amplifies the variance {amplification:.0f} times at equal cost"
        )
        warnings.warn(message, stacklevel=2)
    return weights


def extrapolated(by_scale: Sequence[Estimate], scales: tuple[float, ...], fit: str) -> Estimate:
    weights = extrapolation_weights(scales, fit)
    return Estimate(
        weights @ [each.values for each in by_scale], weights**2 @ [each.variances for each in by_scale]
    )
