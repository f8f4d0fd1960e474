"""The corrections that kernels share: readout inversion and zero-noise extrapolation, both through mitiq."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from qkhw.errors import InputError
from qkhw.scheduler import Sample

_VARIANCE_TO_WARN_OF = 30


class Mitigation(NamedTuple):
    name: str  # as the option is written
    readout: bool
    rescale: bool
    folds: tuple[int, ...]
    fit: str

    @property
    def restores_signal(self) -> bool:
        """Whether it also undoes the noise of the gates."""
        return self.rescale or len(self.folds) > 1

    def corrects_like(self, other: "Mitigation") -> bool:
        """However each of them is written."""
        return self._replace(name=other.name) == other


class Estimate(NamedTuple):
    values: np.ndarray
    variances: np.ndarray


def readout_flips(readout: np.ndarray) -> tuple[Estimate, Estimate]:
    """The chances of reading 0 as 1, and 1 as 0, as (tiles, positions). `readout` is as in `BlockCounts`."""
    readout = readout.astype(float)

    # Ratios of two outcomes that differ in one bit, so that the other bits' errors cancel.
    def share(wrong: np.ndarray, right: np.ndarray) -> Estimate:
        shots = np.maximum(wrong + right, 1)
        return Estimate(wrong / shots, (wrong + 0.5) * (right + 0.5) / (shots + 1) ** 2 / shots)

    read_one = np.diagonal(readout, axis1=1, axis2=2)[:, 1:]
    return share(readout[:, 0, 1:], readout[:, 0, :1]), share(readout[:, 1:, 0], read_one)


def inverse_confusions(flips_up: np.ndarray, flips_down: np.ndarray) -> np.ndarray:
    """For each qubit, the 2 × 2 matrix from the chances of reading 0 and 1 to their true ones."""
    from mitiq.rem import generate_inverse_confusion_matrix

    pairs = zip(flips_up.ravel(), flips_down.ravel(), strict=True)
    inverses = [generate_inverse_confusion_matrix(1, up, down) for up, down in pairs]
    return np.reshape(inverses, (*flips_up.shape, 2, 2))


def pooled(samples: Sequence[Sample], estimates: Sequence[Estimate], entries: int) -> Estimate:
    """One estimate for each entry, from one for each entry of each sample."""
    weight, value, variance = np.zeros((3, entries))
    for sample, estimate in zip(samples, estimates, strict=True):
        # Weighed by what the tile should give, not by what it gave, which would bias the mean.
        share = (sample.result.shots * sample.layout.expected_survival**2)[sample.tiles]
        weight += np.bincount(sample.entries, share, entries)
        value += np.bincount(sample.entries, share * estimate.values, entries)
        variance += np.bincount(sample.entries, share**2 * estimate.variances, entries)
    return Estimate(value / weight, variance / weight**2)


def frequencies(samples: Sequence[Sample], counts: Sequence[np.ndarray], entries: int) -> np.ndarray:
    """Each entry's share of its shots, from one count for each entry of each sample."""
    hits, shots = np.zeros((2, entries))
    for sample, own in zip(samples, counts, strict=True):
        hits += np.bincount(sample.entries, own, entries)
        shots += np.bincount(sample.entries, minlength=entries) * sample.result.shots
    return hits / shots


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
    """At zero noise. Counts at the noise scale 1 alone are left as they are."""
    if scales == (1,):
        return by_scale[0]
    weights = extrapolation_weights(scales, fit)
    return Estimate(
        weights @ [each.values for each in by_scale], weights**2 @ [each.variances for each in by_scale]
    )
