"""From expectation values and their variances, as (rows, qubits, axes), to a Gram matrix and its errors."""

import numpy as np

from qkhw.kernels.mitigation import Estimate


def gaussian(gamma: float, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    """exp(−γ‖row − column‖²). Without columns, the rows against themselves."""
    left = flat(rows)
    right = left if columns is None else flat(columns)
    # From a common centre, so that the expanded square cancels no more digits than it must.
    centre = right.mean(axis=0)
    left = left - centre
    right = left if columns is None else right - centre
    squares = -2 * (left @ right.T)
    squares += np.add.outer((left**2).sum(axis=1), (right**2).sum(axis=1))
    if columns is None:
        np.fill_diagonal(squares, 0)
    return np.exp(-gamma * squares.clip(0, out=squares), out=squares)


def gaussian_errors(gamma: float, values: np.ndarray, rows: Estimate, columns: Estimate | None) -> np.ndarray:
    """The standard errors of `values`, to first order. Entries that share a row err together."""
    spread = _along_differences(rows, columns or rows)
    spread = spread + (spread if columns is None else _along_differences(columns, rows)).T
    if columns is None:
        np.fill_diagonal(spread, 0)
    return 2 * gamma * values * np.sqrt(spread.clip(0))


def flat(expectations: np.ndarray) -> np.ndarray:
    return expectations.reshape(len(expectations), -1)


def _along_differences(own: Estimate, others: Estimate) -> np.ndarray:
    """Σ (own − other)² × own variance, for each of own against each of the others."""
    a, b, variances = flat(own.values), flat(others.values), flat(own.variances)
    return (a**2 * variances).sum(axis=1)[:, None] - 2 * (a * variances) @ b.T + variances @ (b**2).T
