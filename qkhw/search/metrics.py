"""Accuracy by class, and how far to trust it."""

from typing import Any

import numpy as np

_Z_95 = 1.959964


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


def accuracy_report(y_true: np.ndarray, y_predicted: np.ndarray, n_classes: int) -> dict[str, Any]:
    """Accuracies of at least one row. A class without rows has accuracy None and is left out of the rest."""
    counts = confusion(y_true, y_predicted, n_classes)
    sizes, present = counts.sum(axis=1), recalls(counts)
    return {
        "rows": int(sizes.sum()),
        "accuracy": float(counts.trace() / sizes.sum()),
        "balanced_accuracy": float(present.mean()),
        "lowest_class_accuracy": float(present.min()),
        "class_accuracy": [float(counts[c, c] / size) if size else None for c, size in enumerate(sizes)],
        "interval": _interval(present, sizes[sizes > 0]),
    }


def _interval(accuracies: np.ndarray, sizes: np.ndarray) -> list[float]:
    """95% limits for the mean: each class's Wilson limits, combined in quadrature (Newcombe's method)."""
    prior = _Z_95**2 / sizes
    centre = (accuracies + prior / 2) / (1 + prior)
    reach = np.sqrt(prior * accuracies * (1 - accuracies) + prior**2 / 4) / (1 + prior)
    below = np.linalg.norm(accuracies - (centre - reach)) / len(sizes)
    above = np.linalg.norm(centre + reach - accuracies) / len(sizes)
    return [float(max(accuracies.mean() - below, 0)), float(min(accuracies.mean() + above, 1))]
