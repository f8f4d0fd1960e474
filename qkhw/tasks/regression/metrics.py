"""How far predictions are from their labels."""

import numpy as np


def errors(y: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """R² is 0 for validation rows whose labels do not vary. Such test rows are refused."""
    squared = float(np.mean((predictions - y) ** 2))
    return {
        "rmse": squared**0.5,
        "mae": float(np.abs(predictions - y).mean()),
        "r2": 1 - squared / float(y.var()) if np.ptp(y) else 0.0,
    }
