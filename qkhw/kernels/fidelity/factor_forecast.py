"""What a device would make of the factors of narrow groups, told before any shot is bought."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkhw.kernels.fidelity.factors import Factors, is_resolved, of_pure_states
from qkhw.kernels.fidelity.groups import distinct_rows
from qkhw.kernels.fidelity.products import densities, stacked
from qkhw.kernels.interface import Forecast, Gram, GramRequest
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.maps import FeatureMap
from qkhw.simulate.amplitudes import amplitudes

_ROUNDING = 1e-12
_MOST_ROWS_REMEMBERED = 1200


class _Group(NamedTuple):
    """Along the eigenvectors of the columns' exact matrix. Errors are those of a single shot."""

    qubits: int
    rows: Estimate
    columns: np.ndarray
    eigenvalues: np.ndarray
    variance: float  # the mean of an entry's
    square: float  # and of an entry's square


class FactorForecast(Forecast):
    """Each group keeps its own share of the `signals`. `usual_shots` decide what the `mean` resolves."""

    def __init__(
        self, request: GramRequest, maps: Sequence[FeatureMap], signals: np.ndarray, usual_shots: int
    ) -> None:
        self._is_square, self._usual_shots = request.columns is None, usual_shots
        # Copies of a row are measured once, so they add no evidence and share their noise.
        firsts, self._row_places = distinct_rows(request.feature_map, request.rows)
        request, self._column_places = request._replace(rows=request.rows[firsts]), self._row_places
        if request.columns is not None:
            firsts, self._column_places = distinct_rows(request.feature_map, request.columns)
            request = request._replace(columns=request.columns[firsts])
        self._groups = [_group(request, each, signal) for each, signal in zip(maps, signals, strict=True)]

    def drawn(self, shots: float, draw: int) -> Gram:
        (found, variances), columns = self._resolved(shots, np.random.default_rng(draw))
        errors = np.sqrt(variances)
        values = Factors().values(found, columns)
        relative = sum(each.variance / each.square for each in self._groups)
        entry_errors = np.broadcast_to(np.sqrt(relative * np.mean(values**2) / shots), values.shape)
        return Gram(values, entry_errors, values, shots=shots, expectations=found, expectation_errors=errors)

    def mean(self, mitigation: Mitigation) -> Gram:
        rows, columns = self._resolved(self._usual_shots)
        return Gram.noiseless(Factors().values(rows.values, columns), rows.values)

    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        rows, columns = self._resolved(self._usual_shots)
        rows = rows._replace(variances=rows.variances * self._usual_shots / shots)
        return Factors().decision_variances(Factors().values(rows.values, columns), rows, columns, weights)

    def resolves(self, shots: float) -> bool:
        factors = self._resolved(shots)[1]
        return factors.shape[2] > 2 and not Factors().is_concentrated(factors)

    def _resolved(self, shots: float, rng: np.random.Generator | None = None) -> tuple[Estimate, np.ndarray]:
        """The factors of the rows, with noise if there is an `rng`, and those of the columns."""
        parts = []
        for qubits, rows, columns, eigenvalues, variance, _ in self._groups:
            # The largest first, and a draw for every one, so that similar maps meet the same noise.
            floor = 2 * np.sqrt(len(columns) * variance / shots)
            kept = np.flatnonzero(is_resolved(eigenvalues, floor, qubits))[::-1]
            values, variances = rows.values[:, kept], rows.variances[:, kept] / shots
            if rng:
                values += np.sqrt(variances) * rng.normal(size=rows.values.shape)[:, : len(kept)]
            own = of_pure_states(Estimate(values, variances), qubits)
            if not self._is_square:
                columns = of_pure_states(Estimate(columns[:, kept], columns[:, :0]), qubits).values
            parts.append((*own, own.values if self._is_square else columns))
        values, variances, of_columns = map(stacked, zip(*parts, strict=True))
        return Estimate(values[self._row_places], variances[self._row_places]), of_columns[
            self._column_places
        ]


def _group(request: GramRequest, feature_map: FeatureMap, signal: float) -> _Group:
    sides = [request.rows] if request.columns is None else [request.rows, request.columns]
    states = tuple(amplitudes(feature_map, side).tobytes() for side in sides)
    find = _remembered if sum(map(len, sides)) <= _MOST_ROWS_REMEMBERED else _group_of
    return find(feature_map.qubits, states, signal)


def _group_of(qubits: int, states: tuple[bytes, ...], signal: float) -> _Group:
    """From the rows' states, and then any columns'."""
    sides = [_varying(np.frombuffer(each, complex).reshape(-1, 2**qubits)) for each in states]
    rows, columns = sides[0], sides[-1]
    eigenvalues, axes = np.linalg.eigh(columns.T @ columns)
    rows, columns, eigenvalues = rows @ axes, columns @ axes, eigenvalues.clip(_ROUNDING)
    misread = (1 - signal) * 0.5**qubits
    contrast, exact = max(signal - misread, 1e-3), rows @ columns.T + 0.5**qubits
    square = np.vdot(exact, exact) / exact.size
    # In place, since a search does this for every group of every candidate.
    chances = np.add(np.multiply(exact, contrast, out=exact), misread, out=exact)
    variances = np.multiply(chances, 1 - chances, out=chances)
    of_rows = (variances @ (columns / eigenvalues / contrast) ** 2).clip(0)
    variance = max(variances.mean(), 0) / contrast**2
    return _Group(qubits, Estimate(rows, of_rows), columns, eigenvalues, variance, max(square, _ROUNDING))


_remembered = lru_cache(maxsize=256)(_group_of)  # a search's edit leaves most groups as they were


def _varying(states: np.ndarray) -> np.ndarray:
    """Their densities, less the part that all states share."""
    return densities(states) - np.eye(states.shape[1]).ravel() / states.shape[1]
