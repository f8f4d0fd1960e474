"""Accuracy by class, and how far to trust it."""

from typing import Any

import numpy as np
from scipy.special import betaincinv

from qkhw.tasks.rows import group_codes

_Z_95 = 1.959964
_FEW_ROWS, _FEW_EVENTS = 7, 4


def confusion(y_true: np.ndarray, y_predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts by true class (rows) and predicted class (columns)."""
    cells = np.asarray(y_true, dtype=int) * classes + np.asarray(y_predicted, dtype=int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def recalls(counts: np.ndarray) -> np.ndarray:
    """The accuracy on each class that has rows."""
    sizes = counts.sum(axis=1)
    return counts.diagonal()[sizes > 0] / sizes[sizes > 0]


def f1(counts: np.ndarray) -> float:
    """F1 of class 1 for two classes, otherwise the mean over classes."""
    by_class = 2 * counts.diagonal() / np.maximum(counts.sum(axis=0) + counts.sum(axis=1), 1)
    return float(by_class[1] if len(counts) == 2 else by_class.mean())


def accuracy_report(
    y_true: np.ndarray, y_predicted: np.ndarray, n_classes: int, groups: np.ndarray | None = None
) -> dict[str, Any]:
    """Accuracies of at least one row. A class without rows has accuracy None and is left out of the rest."""
    counts = confusion(y_true, y_predicted, n_classes)
    sizes, present = counts.sum(axis=1), recalls(counts)
    return {
        "rows": int(sizes.sum()),
        "accuracy": float(counts.trace() / sizes.sum()),
        "balanced_accuracy": float(present.mean()),
        "lowest_class_accuracy": float(present.min()),
        "class_accuracy": [float(counts[c, c] / size) if size else None for c, size in enumerate(sizes)],
        "interval": _interval(y_true, y_true == y_predicted, group_codes(groups, len(y_true))),
        **_precision_recall_f1(counts),
        "confusion": counts.tolist(),
    }


def _precision_recall_f1(counts: np.ndarray) -> dict[str, Any]:
    """Of the second of two classes, or else the mean over those that occur or are predicted. 0 / 0 is 0."""
    right, true, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    codes = [1] if len(counts) == 2 else np.flatnonzero(true + predicted)
    divisors = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}
    by_class = {name: right / each.clip(0.5) for name, each in divisors.items()}
    return {name: float(each[codes].mean()) for name, each in by_class.items()} | {
        f"class_{name}": by_class[name].tolist() for name in ("precision", "f1")
    }


def _interval(y: np.ndarray, right: np.ndarray, groups: np.ndarray) -> list[float]:
    """95% limits for the mean accuracy: each class's limits, combined in quadrature (Newcombe's method).

    A group's rows may all be right or wrong together, so each class counts Kish's effective number of groups.
    """
    classes = [np.flatnonzero(y == code) for code in np.unique(y)]
    accuracies = np.array([right[rows].mean() for rows in classes])
    sizes = np.array([len(rows) ** 2 / (np.bincount(groups[rows]) ** 2).sum() for rows in classes])
    below = np.linalg.norm(accuracies - _lower_limits(accuracies, sizes))
    above = np.linalg.norm(1 - accuracies - _lower_limits(1 - accuracies, sizes))

    # Groups that hold several classes tie those classes' errors together, which quadrature leaves out.
    influence = np.zeros(len(y))
    for rows, accuracy in zip(classes, accuracies, strict=True):
        influence[rows] = (right[rows] - accuracy) / len(rows)
    found, assumed = (
        (np.bincount(groups, influence) ** 2).sum(),
        (accuracies * (1 - accuracies) / sizes).sum(),
    )
    stretch = np.sqrt(max(found / assumed, 1) if assumed else 1) / len(classes)
    mean = accuracies.mean()
    return [float(max(mean - stretch * below, 0)), float(min(mean + stretch * above, 1))]


def _lower_limits(shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Wilson's limits, or Clopper and Pearson's for few rows or events, where Wilson's are too high."""
    prior, events = _Z_95**2 / sizes, shares * sizes
    wilson = (shares + prior / 2 - np.sqrt(prior * shares * (1 - shares) + prior**2 / 4)) / (1 + prior)
    exact = betaincinv(events.clip(1e-9), sizes - events + 1, 0.025)
    return np.where((sizes < _FEW_ROWS) | (events < _FEW_EVENTS), exact, wilson)
