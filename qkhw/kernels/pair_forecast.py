"""What a device would make of overlaps, told from their exact values before any shot is bought."""

from functools import cached_property

import numpy as np

from qkhw.kernels.interface import Forecast, Gram
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.repair import eigenpairs, noise_floor


class PairForecast(Forecast):
    """Noise pulls every entry towards `mixed`, and leaves `signal` of its distance. Errors are independent.

    The default mitigation undoes the factor `corrected`. Each shot gives so many `readings` of an entry.
    """

    def __init__(
        self, exact: np.ndarray, mixed: float, signal: float, corrected: float, readings: int = 1
    ) -> None:
        self._exact, self._corrected, self._readings = exact, corrected, readings
        self._raw = (mixed + signal * (exact - mixed)).clip(0, 1)
        self._values = exact if corrected == signal else mixed + signal / corrected * (exact - mixed)

    def gram(self, shots: float) -> Gram:
        return Gram(self._values, self._errors(shots), self._values, shots=shots)

    def drawn(self, shots: float, draw: int) -> Gram:
        noise, errors = np.random.default_rng(draw).normal(size=self._values.shape), self._errors(shots)
        if len(noise) == len(noise.T):
            noise = np.triu(noise, 1) + np.triu(noise, 1).T
        return Gram(self._values + errors * noise, errors, self._values, shots=shots)

    def mean(self, mitigation: Mitigation) -> Gram:
        if mitigation.restores_signal:
            return Gram.noiseless(self._exact)
        return Gram.noiseless(
            self._values if mitigation.readout and self._values is not self._exact else self._raw
        )

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        return self._errors(shots) ** 2 @ weights**2

    def resolves(self, shots: float) -> bool:
        return noise_floor(self._errors(shots)) < self._leading_eigenvalue

    def _errors(self, shots: float) -> np.ndarray:
        variance = self._raw * (1 - self._raw) + 0.5 / shots
        return np.sqrt(variance / (shots * self._readings)) / self._corrected

    @cached_property
    def _leading_eigenvalue(self) -> float:
        """Of what tells rows apart: the entries between distinct rows, less their mean."""
        between = ~np.isclose(self._exact, 1.0, rtol=0, atol=1e-12)
        if not between.any():
            return 0.0
        centred = np.where(between, self._values - self._values[between].mean(), 0)
        return float(eigenpairs(centred, np.inf)[0][-1])
