"""What a device would make of expectation values, told from their exact ones before any shot is bought."""

from dataclasses import dataclass

import numpy as np

from qkhw.kernels.interface import Forecast, Gram
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.kernels.projected.distances import Gaussian


@dataclass(frozen=True, eq=False)
class BlochForecast(Forecast):
    """Gates and readout each shrink the values by one factor. Undoing readout's adds variance."""

    gaussian: Gaussian
    rows: np.ndarray
    columns: np.ndarray | None
    gates: float
    readout: float

    def drawn(self, shots: float, draw: int) -> Gram:
        rng = np.random.default_rng(draw)

        def measured(exact: np.ndarray) -> Estimate:
            variances = self._variances(exact, shots)
            return Estimate(rng.normal(self.gates * exact, np.sqrt(variances)), variances)

        rows, columns = measured(self.rows), None if self.columns is None else measured(self.columns)
        values = self.gaussian.values(rows.values, None if columns is None else columns.values)
        errors = self.gaussian.errors(values, rows, columns)
        return Gram(values, errors, values, shots=shots, expectations=rows.values)

    def mean(self, mitigation: Mitigation) -> Gram:
        kept = (1 if mitigation.restores_signal else self.gates) * (1 if mitigation.readout else self.readout)
        rows, columns = kept * self.rows, None if self.columns is None else kept * self.columns
        return Gram.noiseless(self.gaussian.values(rows, columns), rows)

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        rows = Estimate(self.gates * self.rows, self._variances(self.rows, shots))
        columns = None if self.columns is None else self.gates * self.columns
        values = self.gaussian.values(rows.values, columns)
        return self.gaussian.decision_variances(
            values, rows, rows.values if columns is None else columns, weights
        )

    def resolves(self, shots: float) -> bool:
        between_rows = (self.gates * self.rows).var(axis=0).sum()
        return bool(between_rows > self._variances(self.rows, shots).mean(axis=0).sum())

    def _variances(self, exact: np.ndarray, shots: float) -> np.ndarray:
        return (1 - (self.gates * self.readout * exact) ** 2 + 1 / shots) / shots / self.readout**2
