"""How well scores rank the rows, and how far probabilities can be taken at their word."""

from typing import Any

import numpy as np

_BINS = 10


def ranking(y: np.ndarray, scores: np.ndarray) -> dict[str, float | None]:
    """Of the second of two classes, or else the mean of each tested class against the rest."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    tested = np.unique(y)
    codes = [1] if scores.shape[1] == 2 else tested
    metrics = {"auc": roc_auc_score, "average_precision": average_precision_score}
    return {
        name: float(np.mean([metric(y == code, scores[:, code]) for code in codes]))
        if len(tested) > 1
        else None
        for name, metric in metrics.items()
    }


def calibration(y: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """Bins are of the second of two classes' probability, or else of the likeliest class's."""
    is_binary = probabilities.shape[1] == 2
    claimed = probabilities[:, 1] if is_binary else probabilities.max(axis=1)
    happened = y == (1 if is_binary else probabilities.argmax(axis=1))
    squares = (probabilities**2).sum(axis=1) - 2 * probabilities[np.arange(len(y)), y] + 1
    bin_of = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], claimed)
    bins = [
        {
            "rows": int(rows.sum()),
            "predicted": float(claimed[rows].mean()),
            "observed": float(happened[rows].mean()),
        }
        for rows in (bin_of == at for at in np.unique(bin_of))
    ]
    return {
        "brier": float(squares.mean() / (2 if is_binary else 1)),
        "calibration_error": sum(each["rows"] * abs(each["predicted"] - each["observed"]) for each in bins)
        / len(y),
        "calibration": bins,
    }
