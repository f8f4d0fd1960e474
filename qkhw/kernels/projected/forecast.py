"""What a device would make of expectation values, told from their exact ones before any shot is bought."""

import numpy as np

from qkhw.kernels.interface import Forecast, Gram
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.kernels.projected.distances import flat, gaussian, gaussian_errors


class BlochForecast(Forecast):
    """Gates and readout each shrink the values by one factor. Undoing readout's adds variance."""

    def __init__(
        self, gamma: float, rows: np.ndarray, columns: np.ndarray | None, gates: float, readout: float
    ) -> None:
        self._gamma, self._rows, self._columns, self._gates, self._readout = (
            gamma,
            rows,
            columns,
            gates,
            readout,
        )

    def gram(self, shots: float) -> Gram:
        """With one draw of the noise, or a large γ would use differences that it hides."""
        rng = np.random.default_rng(0)

        def drawn(exact: np.ndarray) -> Estimate:
            variances = self._variances(exact, shots)
            return Estimate(rng.normal(self._gates * exact, np.sqrt(variances)), variances)

        rows, columns = drawn(self._rows), None if self._columns is None else drawn(self._columns)
        values = gaussian(self._gamma, rows.values, None if columns is None else columns.values)
        errors = gaussian_errors(self._gamma, values, rows, columns)
        return Gram(values, errors, values, shots=shots, expectations=rows.values)

    def mean(self, mitigation: Mitigation) -> Gram:
        kept = (1 if mitigation.restores_signal else self._gates) * (
            1 if mitigation.readout else self._readout
        )
        rows, columns = kept * self._rows, None if self._columns is None else kept * self._columns
        return Gram.noiseless(gaussian(self._gamma, rows, columns), rows)

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        """A row's errors move all its entries together, and lengthen all its distances."""
        rows = self._gates * flat(self._rows)
        columns = rows if self._columns is None else self._gates * flat(self._columns)
        values, variances = gaussian(self._gamma, rows, columns), flat(self._variances(self._rows, shots))
        errors = []
        for head in weights.T:
            decisions = values @ head
            slopes = 2 * self._gamma * ((values * head) @ columns - decisions[:, None] * rows)
            bias = decisions * np.expm1(-self._gamma * variances.sum(axis=1))
            errors.append((slopes**2 * variances).sum(axis=1) + bias**2)
        return np.column_stack(errors)

    def resolves(self, shots: float) -> bool:
        between_rows = (self._gates * self._rows).var(axis=0).sum()
        return bool(between_rows > self._variances(self._rows, shots).mean(axis=0).sum())

    def _variances(self, exact: np.ndarray, shots: float) -> np.ndarray:
        return (1 - (self._gates * self._readout * exact) ** 2 + 1 / shots) / shots / self._readout**2
