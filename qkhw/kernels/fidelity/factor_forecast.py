"""What a device would make of the factors of narrow groups, told before any shot is bought."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qkhw.kernels.fidelity.factors import Factors, is_resolved
from qkhw.kernels.fidelity.products import stacked, unit
from qkhw.kernels.interface import Forecast, Gram, GramRequest
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.maps import FeatureMap
from qkhw.simulate.amplitudes import amplitudes

_ROUNDING = 1e-12


class _Group(NamedTuple):
    """Along the eigenvectors of the columns' exact matrix. Errors are those of a single shot."""

    rows: Estimate
    columns: np.ndarray
    eigenvalues: np.ndarray
    floor: float


class FactorForecast(Forecast):
    """Each group keeps its own share of the `signals`. `usual_shots` decide what the `mean` resolves."""

    def __init__(
        self, request: GramRequest, maps: Sequence[FeatureMap], signals: np.ndarray, usual_shots: int
    ) -> None:
        self._is_square, self._usual_shots, self._groups = (
            request.columns is None,
            usual_shots,
            list[_Group](),
        )
        product, self._variances = 1.0, np.zeros((1, 1))
        for feature_map, signal in zip(maps, signals.clip(1e-3), strict=True):
            rows = _densities(feature_map, request.rows)
            columns = rows if request.columns is None else _densities(feature_map, request.columns)
            eigenvalues, axes = np.linalg.eigh(columns.T @ columns)
            eigenvalues = eigenvalues.clip(_ROUNDING)
            rows, columns = rows @ axes, columns @ axes
            exact, misread = rows @ columns.T, (1 - signal) * 0.5**feature_map.qubits
            chances = misread + (signal - misread) * exact
            variances = chances * (1 - chances) / (signal - misread) ** 2
            floor = 2 * np.sqrt(len(columns) * max(variances.mean(), 0))
            of_rows = Estimate(rows, (variances @ columns**2 / eigenvalues**2).clip(0))
            self._groups.append(_Group(of_rows, columns, eigenvalues, floor))
            self._variances = self._variances * exact**2 + variances * product**2
            product = product * exact

    def drawn(self, shots: float, draw: int) -> Gram:
        rows, columns = self._resolved(shots)
        noise = np.random.default_rng(draw).normal(size=rows.values.shape[::-1]).T
        found, errors = unit(rows.values + np.sqrt(rows.variances) * noise), np.sqrt(rows.variances)
        values = Factors().values(found, found if self._is_square else columns)
        entry_errors = np.sqrt(self._variances.clip(0) / shots)
        return Gram(values, entry_errors, values, shots=shots, expectations=found, expectation_errors=errors)

    def mean(self, mitigation: Mitigation) -> Gram:
        rows, columns = self._resolved(self._usual_shots)
        return Gram.noiseless(Factors().values(rows.values, columns), rows.values)

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        rows, columns = self._resolved(self._usual_shots)
        rows = rows._replace(variances=rows.variances * self._usual_shots / shots)
        return Factors().decision_variances(Factors().values(rows.values, columns), rows, columns, weights)

    def resolves(self, shots: float) -> bool:
        return self._resolved(shots)[1].shape[2] > 1

    def _resolved(self, shots: float) -> tuple[Estimate, np.ndarray]:
        """The largest first, so that similar maps meet the same draws."""
        parts = []
        for rows, columns, eigenvalues, floor in self._groups:
            kept = np.flatnonzero(is_resolved(eigenvalues, floor / np.sqrt(shots)))[::-1]
            parts.append(
                (unit(rows.values[:, kept]), rows.variances[:, kept] / shots, unit(columns[:, kept]))
            )
        values, variances, of_columns = map(stacked, zip(*parts, strict=True))
        return Estimate(values, variances), of_columns


def _densities(feature_map: FeatureMap, X: np.ndarray) -> np.ndarray:
    """Real vectors whose inner products are the fidelities."""
    states = amplitudes(feature_map, X)
    densities = (states[:, :, None] * states[:, None, :].conj()).reshape(len(X), -1)
    return densities.real + densities.imag
