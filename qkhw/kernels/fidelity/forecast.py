"""What a device would make of overlaps, told from their exact values before any shot is bought."""

from functools import cached_property

import numpy as np

from qkhw.kernels.interface import Forecast, Gram
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.repair import eigenpairs, noise_floor


class OverlapForecast(Forecast):
    """Noise mixes the state, and leaves `survival` on the diagonal. Every entry's error is independent."""

    def __init__(self, exact: np.ndarray, survival: float, qubits: int) -> None:
        self._exact, mixed = exact, 0.5**qubits
        self._signal = max(survival - mixed, 1e-3) / max(1 - mixed, 0.5)
        self._raw = (mixed + self._signal * (exact - mixed)).clip(0, 1)

    def gram(self, shots: float) -> Gram:
        return Gram(self._exact, self._errors(shots), self._exact, shots=shots)

    def mean(self, mitigation: Mitigation) -> Gram:
        return Gram.noiseless(self._exact if mitigation.restores_signal else self._raw)

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        return self._errors(shots) ** 2 @ weights**2

    def resolves(self, shots: float) -> bool:
        return noise_floor(self._errors(shots)) < self._leading_eigenvalue

    def _errors(self, shots: float) -> np.ndarray:
        """After rescaling."""
        return np.sqrt((self._raw * (1 - self._raw) + 0.5 / shots) / shots) / self._signal

    @cached_property
    def _leading_eigenvalue(self) -> float:
        """Of what tells rows apart: the entries between distinct rows, less their mean."""
        between = ~np.isclose(self._exact, 1.0, rtol=0, atol=1e-12)
        if not between.any():
            return 0.0
        centred = np.where(between, self._exact - self._exact[between].mean(), 0)
        return float(eigenpairs(centred, np.inf)[0][-1])
