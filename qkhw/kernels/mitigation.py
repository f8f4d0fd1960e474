"""The corrections that kernels share: readout inversion and zero-noise extrapolation, both through mitiq."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from qkhw.errors import InputError
from qkhw.scheduler import Sample, misreadings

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


def readout_flips(sample: Sample) -> tuple[Estimate, Estimate]:
    """The chances of reading 0 as 1, and 1 as 0, as (tiles, positions), by the sample's own job."""
    wrong, right = misreadings(sample.layout, sample.result.readout, sample.result.readout_shots)
    shots = np.maximum(wrong + right, 1)
    chances, variances = wrong / shots, (wrong + 0.5) * (right + 0.5) / (shots + 1) ** 2 / shots
    return Estimate(chances[0], variances[0]), Estimate(chances[1], variances[1])


def pooled(samples: Sequence[Sample], estimates: Sequence[Estimate], entries: int) -> Estimate:
    """One estimate for each entry, from one for each entry of each sample. They may have a further axis."""
    # Weighed by what the tile should give, not by what it gave, which would bias the mean.
    shares = [(each.result.shots * each.layout.expected_survival**2)[each.tiles] for each in samples]
    weight = _sums(samples, shares, entries)
    value = _sums(
        samples, [share * each.values.T for share, each in zip(shares, estimates, strict=True)], entries
    )
    variance = _sums(
        samples, [share**2 * each.variances.T for share, each in zip(shares, estimates, strict=True)], entries
    )
    return Estimate((value / weight).T, (variance / weight**2).T)


def frequencies(samples: Sequence[Sample], counts: Sequence[np.ndarray], entries: int) -> np.ndarray:
    """Each entry's share of its shots, from the counts of each entry of each sample."""
    shots = _sums(samples, [np.full(len(each.entries), each.result.shots) for each in samples], entries)
    return (_sums(samples, [each.T for each in counts], entries) / shots).T


def _sums(samples: Sequence[Sample], terms: Sequence[np.ndarray], entries: int) -> np.ndarray:
    """By entry, along the last axis."""
    total = np.zeros((*terms[0].shape[:-1], entries))
    for sample, own in zip(samples, terms, strict=True):
        for sums, line in zip(np.atleast_2d(total), np.atleast_2d(own), strict=True):
            sums += np.bincount(sample.entries, line, entries)
    return total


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
    values, variances = zip(*by_scale, strict=True)
    return Estimate(np.tensordot(weights, values, 1), np.tensordot(weights**2, variances, 1))
