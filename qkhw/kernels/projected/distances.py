"""From expectation values and their variances, as (rows, qubits, axes), to a Gram matrix and its errors."""

from typing import NamedTuple

import numpy as np

from qkhw.kernels.mitigation import Estimate


class Gaussian(NamedTuple):
    """exp(−γ Σ weight × difference²). Without columns, the rows go against themselves."""

    gamma: float
    weights: tuple[float, ...] | None

    def scaled(self, expectations: np.ndarray, power: int = 1) -> np.ndarray:
        """As (rows, values), whose plain squared distances are the exponent. Variances take the power 2."""
        factors = (self.gamma * np.array(self.weights or [1.0])) ** (power / 2)
        return (expectations * factors[:, None]).reshape(len(expectations), -1)

    def values(self, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        left = self.scaled(rows)
        right = left if columns is None else self.scaled(columns)
        # From a common centre, so that the expanded square cancels no more digits than it must.
        centre = right.mean(axis=0)
        left = left - centre
        right = left if columns is None else right - centre
        exponents = 2 * (left @ right.T)
        exponents -= np.add.outer((left**2).sum(axis=1), (right**2).sum(axis=1))
        if columns is None:
            np.fill_diagonal(exponents, 0)
        return np.exp(exponents.clip(max=0, out=exponents), out=exponents)

    def errors(self, values: np.ndarray, rows: Estimate, columns: Estimate | None) -> np.ndarray:
        """The standard errors of `values`, to first order. Entries that share a row err together."""
        spread = self._along_differences(rows, columns or rows)
        spread = spread + (spread if columns is None else self._along_differences(columns, rows)).T
        if columns is None:
            np.fill_diagonal(spread, 0)
        return 2 * values * np.sqrt(spread.clip(0))

    def decision_variances(
        self, values: np.ndarray, rows: Estimate, columns: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """What the rows' errors add to `values @ weights`. They move a row's entries together, and down."""
        own, others, variances = (
            self.scaled(rows.values),
            self.scaled(columns),
            self.scaled(rows.variances, 2),
        )
        errors = []
        for head in weights.T:
            decisions = values @ head
            slopes = 2 * ((values * head) @ others - decisions[:, None] * own)
            bias = decisions * np.expm1(-variances.sum(axis=1))
            errors.append((slopes**2 * variances).sum(axis=1) + bias**2)
        return np.column_stack(errors)

    def _along_differences(self, own: Estimate, others: Estimate) -> np.ndarray:
        """Σ (own − other)² × own variance, for each of own against each of the others."""
        a, b, variances = self.scaled(own.values), self.scaled(others.values), self.scaled(own.variances, 2)
        return (a**2 * variances).sum(axis=1)[:, None] - 2 * (a * variances) @ b.T + variances @ (b**2).T
