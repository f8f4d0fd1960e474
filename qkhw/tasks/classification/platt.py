"""Platt scaling: from decision values to class probabilities, for any number of classes."""

from functools import cache
from itertools import combinations
from math import isqrt

import numpy as np

# A positive slope keeps the most probable class the one that the decision values name.
_LEAST_SLOPE = 1e-3
_NEWTON_STEPS = 40


def balanced_weights(y: np.ndarray, sample_weight: np.ndarray | None = None) -> np.ndarray:
    """Row weights with mean 1 under which every class present weighs the same, times any `sample_weight`."""
    counts = np.bincount(y)
    weights = len(y) / (np.count_nonzero(counts) * counts[y])
    return weights if sample_weight is None else weights * sample_weight


def _relative_weights(y: np.ndarray, sample_weight: np.ndarray | None) -> np.ndarray:
    weights = balanced_weights(y, sample_weight)
    return weights if sample_weight is None else weights / weights.mean()


def head_targets(y: np.ndarray, classes: int) -> np.ndarray:
    """±1 targets, rows × heads: one head for two classes, otherwise each class against the rest."""
    heads = np.array([1]) if classes == 2 else np.arange(classes)
    return np.where(y[:, None] == heads, 1.0, -1.0)


@cache
def class_pairs(classes: int) -> list[tuple[int, int]]:
    """In the order of their heads, each of which is positive for its second class."""
    return list(combinations(range(classes), 2))


def class_scores(decisions: np.ndarray, by_pairs: bool = False) -> np.ndarray:
    """Decision values (rows × heads) as one score per class (classes × rows); the highest is predicted.

    With a head for each pair of classes, a class scores its margin over its strongest rival.
    """
    if decisions.shape[1] == 1:
        return np.array([[-0.5], [0.5]]) * decisions[:, 0]
    if not by_pairs:
        return np.ascontiguousarray(decisions.T)
    classes = isqrt(2 * decisions.shape[1]) + 1
    first, second = np.transpose(class_pairs(classes))
    margins = np.full((classes, classes, len(decisions)), np.inf)
    margins[first, second], margins[second, first] = -decisions.T, decisions.T
    return margins.min(axis=1) / 2


def log_softmax(logits: np.ndarray) -> np.ndarray:
    # SciPy's takes several times as long on arrays this small, and this is a search's inner loop.
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


def row_losses(logits: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> np.ndarray:
    """Each row's class-balanced part of the negative log likelihood, for logits of shape classes × rows.

    Weighing a rare class up adds no evidence, so the weights add up to Kish's effective number of rows.
    """
    weights = _relative_weights(y, sample_weight)
    return -log_softmax(logits)[y, np.arange(len(y))] * weights / np.mean(weights**2)


def fit_platt(
    scores: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None, *, offsets: bool = False
) -> tuple[float, np.ndarray]:
    """The slope and the column of class offsets that make `slope * scores + offsets` the best logits.

    Platt's softened targets keep the slope finite on separable rows.
    """
    classes, rows = scores.shape
    weights = _relative_weights(y, sample_weight)
    doubt = 1 / (np.bincount(y)[y] + classes)
    targets = np.tile(doubt, (classes, 1))
    targets[y, np.arange(rows)] = 1 - (classes - 1) * doubt

    terms = np.zeros((classes if offsets else 1, classes, rows))
    terms[0] = scores
    for code in range(1, len(terms)):
        terms[code, code] = 1
    flat = terms.reshape(len(terms), -1)
    wanted = flat @ (targets * weights).ravel()

    # From zero, where the curvature is greatest, Newton's steps fall short rather than overshoot.
    parameters = np.zeros(len(terms))
    damping = 1e-6 * np.eye(len(terms))
    for _ in range(_NEWTON_STEPS):
        probabilities = np.exp(log_softmax((parameters @ flat).reshape(classes, rows)))
        means = (terms * probabilities).sum(axis=1)
        gradient = means @ weights - wanted
        hessian = (flat * (probabilities * weights).ravel()) @ flat.T - (means * weights) @ means.T
        step = np.linalg.solve(hessian + damping, gradient) if offsets else gradient / (hessian + damping)[0]
        parameters -= step
        if step @ gradient < 1e-2:
            break
    shifts = np.zeros((classes, 1))
    shifts[1 : len(terms), 0] = parameters[1:]
    return max(float(parameters[0]), _LEAST_SLOPE), shifts
