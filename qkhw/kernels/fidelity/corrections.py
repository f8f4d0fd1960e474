"""From an overlap's raw counts to its value and variance. Pure functions on arrays."""

import numpy as np

from qkhw.kernels.confusion import inverse_confusions
from qkhw.kernels.mitigation import Estimate

_LEAST_SIGNAL, _LEAST_OF_PREDICTED = 0.01, 0.4
_TILES_TO_POOL = 4


def readout_weights(flips_up: np.ndarray, flips_down: np.ndarray) -> np.ndarray:
    """Per tile, the weight of each outcome in the true chance of all zeros: one row of the inverse confusion.

    Outcomes with two or more 1s, whose weights are products of two readout errors, count as 0.
    """
    inverses = inverse_confusions(flips_up, flips_down)
    of_zero, of_one = inverses[..., 0, 0], inverses[..., 0, 1]
    return of_zero.prod(axis=1, keepdims=True) * np.column_stack([np.ones(len(of_zero)), of_one / of_zero])


def weighted_frequency(
    counts: np.ndarray, shots: int | np.ndarray, weights: np.ndarray, like_the_others: bool = False
) -> Estimate:
    """Σ weight × frequency over the last axis, with its multinomial variance.

    If an entry is `like_the_others`, its variance is steadied by one more shot that reads as they do.
    """
    total, squares = (np.einsum("...k,...k->...", counts, each) for each in (weights, weights**2))
    if like_the_others:
        every = shots * len(total) + 1
        mean, mean_square = ((each + (each.sum() + 0.5) / every) / (shots + 1) for each in (total, squares))
        return Estimate(total / shots, (mean_square - mean**2) / shots / (1 - shots / (shots + 1) ** 2))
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


def rescaled(
    entries: Estimate, diagonal: Estimate, qubits: int, predicted: np.ndarray | float = 0.0
) -> Estimate:
    """Undo mixing noise, which pulls every entry towards 2^-qubits, so that the diagonal is 1 again.

    A diagonal far under the `predicted` one has been turned away, not mixed, and is undone only in part.
    """
    mixed = 0.5**qubits
    signal = np.maximum(diagonal.values - mixed, _LEAST_OF_PREDICTED * (predicted - mixed)).clip(
        _LEAST_SIGNAL
    )
    values = mixed + (entries.values - mixed) * (1 - mixed) / signal
    return Estimate(
        values,
        ((1 - mixed) ** 2 * entries.variances + (values - mixed) ** 2 * diagonal.variances) / signal**2,
    )
