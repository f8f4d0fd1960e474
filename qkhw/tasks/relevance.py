"""How much each part of a Gaussian kernel's distance should count, by the labels' marginal likelihood."""

from typing import NamedTuple

import numpy as np

from qkhw.tasks.ridge import factorised, inverse_root

_ITERATIONS = 20
# Of the Student prior on each effect. Its heavy tails let a few features stand far out of many.
_DEGREES_OF_FREEDOM = 4
_SPREAD_OF_SHARPNESS = 3.0
# In logarithms: the sharpness, the ridge, and every effect.
_START, _BOUNDS, _MOST_EFFECT = (-1.0, -2.0), [(-8.0, 5.0), (-18.0, 4.0)], 10.0


class Relevance(NamedTuple):
    weights: np.ndarray  # for each part, with a mean of 1
    sharpness: float  # two typical rows get the entry exp(−sharpness)


def relevance(
    values: np.ndarray, effects: np.ndarray, targets: np.ndarray, row_weights: np.ndarray
) -> Relevance:
    """The likeliest weights of exp(−Σ weight × squared difference).

    Args:
        values: As (rows, parts, values of a part).
        effects: As (parts, effects). The weights' logarithms are a sum of these columns, each times a
            number that is expected to be of about unit size.
        targets: As `Task.targets` gives them, like `row_weights`.
    """
    from scipy.optimize import minimize

    values = values - values.mean(axis=0)
    spreads = 2 * values.var(axis=0).sum(axis=1)
    if not spreads.any():
        return Relevance(np.ones(len(spreads)), 1.0)
    values = values / np.sqrt(spreads.sum())

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        sharpness, ridge, sizes = parameters[0], parameters[1], parameters[2:]
        scaled = values * np.exp((sharpness + effects @ sizes).clip(max=30) / 2)[:, None]
        nll, by_part, by_ridge = _marginal_nll(scaled, np.exp(ridge) / row_weights, targets)
        prior = (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(sizes**2 / _DEGREES_OF_FREEDOM).sum()
        by_size = effects.T @ by_part + (_DEGREES_OF_FREEDOM + 1) * sizes / (_DEGREES_OF_FREEDOM + sizes**2)
        pull = sharpness / _SPREAD_OF_SHARPNESS**2
        return nll + prior + pull * sharpness / 2, np.array([by_part.sum() + pull, by_ridge, *by_size])

    start = np.array([*_START, *np.zeros(effects.shape[1])])
    bounds = _BOUNDS + [(-_MOST_EFFECT, _MOST_EFFECT)] * effects.shape[1]
    options = {"maxiter": _ITERATIONS, "ftol": 1e-4}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    weights = np.exp(effects @ found[2:])
    return Relevance(weights / weights.mean(), float(np.exp(found[0]) * (weights @ spreads) / spreads.sum()))


def likelihood_slopes(
    gram: np.ndarray, penalties: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood, less a constant, and its slope in each entry of the matrix."""
    extra = 0.0
    while (factor := factorised(gram + 1, penalties + extra)) is None:  # an indefinite kernel
        extra = 2 * extra or float(penalties.mean())
    rows, heads = len(targets), max(targets.shape[1] - 1, 1)  # the last class follows from the others
    log_root = np.log(factor.diagonal()).sum()
    root = inverse_root(factor)
    inverse = root.T @ root
    weights = inverse @ targets
    squares = max(float((weights * targets).sum()), 1e-30)
    inverse -= rows / squares * weights @ weights.T
    return heads * (rows / 2 * np.log(squares) + log_root), heads / 2 * inverse


def _marginal_nll(
    scaled: np.ndarray, penalties: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray, float]:
    """With its slopes in the logarithm of each part's weight, and in that of the penalties."""
    flat = scaled.reshape(len(scaled), -1)
    lengths = (flat**2).sum(axis=1)
    gram = np.exp((2 * flat @ flat.T - lengths - lengths[:, None]).clip(-200, 0))
    nll, slopes = likelihood_slopes(gram, penalties, targets)
    by_ridge = float(slopes.diagonal() @ penalties)
    slopes *= gram
    by_value = 2 * ((flat * (slopes @ flat)).sum(axis=0) - slopes.sum(axis=1) @ flat**2)
    return nll, by_value.reshape(scaled.shape[1:]).sum(axis=1), by_ridge
