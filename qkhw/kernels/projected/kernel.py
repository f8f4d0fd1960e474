"""The projected kernel behind the interface of all kernels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from qkhw.devices import Device, Program, choose_tiles
from qkhw.errors import InputError
from qkhw.kernels.interface import Gram, GramRequest, Kernel, Spending
from qkhw.kernels.marginals import shrinkage, unentangled
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.kernels.projected.bases import AXES, basis_programs
from qkhw.kernels.projected.distances import Gaussian
from qkhw.kernels.projected.forecast import BlochForecast
from qkhw.kernels.projected.measurement import Bases
from qkhw.maps import FeatureMap, simplify
from qkhw.simulate.exact import bloch_vectors, has_bloch_vectors

_USUAL_GAMMA = 1.0
# A row's shots in one basis, over the tiles that share the work. A wide map reads more qubits with each.
_EXECUTIONS, _MOST_SHOTS = 64, 1024


@dataclass(frozen=True)
class Projected(Kernel):
    """A Gaussian kernel of one-qubit expectation values. N rows take 3N circuits."""

    gamma: float | None = None  # None leaves it open
    weights: tuple[float, ...] | None = None  # of the qubits; None gives each 1

    name = "projected"
    formula = "K(x, y) = exp(-gamma * sum of weight * (<P>_x - <P>_y)^2 over every qubit's P = X, Y, Z)"
    mitigations = ("readout", "zne")
    default_mitigation = "readout"
    spending = Spending(seconds_for_a_point=100, most_seconds=57)
    new_row_share = 1.0
    measures_pairs = False
    looks_twice = False  # shot noise lengthens a row's distances, so all get the same
    rival_price = 6.0
    value_names = tuple(AXES)

    @property
    def is_open(self) -> bool:
        return self.gamma is None

    @property
    def _gaussian(self) -> Gaussian:
        return Gaussian(self.gamma or _USUAL_GAMMA, self.weights)

    def settled(
        self, expectations: np.ndarray, sharpness: float, weights: np.ndarray | None = None
    ) -> Kernel:
        rounded = self.weights or (
            None if weights is None else tuple(float(f"{each:.2g}") for each in weights)
        )
        squared_distance = 2 * float(np.sum(expectations.var(axis=0).sum(axis=1) * (rounded or 1)))
        return Projected(float(f"{sharpness / max(squared_distance, 1e-12):.2g}"), rounded)

    def between(self, expectations: np.ndarray) -> np.ndarray:
        return self._gaussian.values(expectations, None)

    def decision_variances(self, gram: Gram, weights: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        if gram.expectations is None or gram.expectation_errors is None or columns is None:
            return np.zeros((len(gram.values), weights.shape[1]))
        rows = Estimate(gram.expectations, gram.expectation_errors**2)
        return self._gaussian.decision_variances(gram.values, rows, columns, weights)

    def settings(self) -> dict[str, Any]:
        return {"gamma": self.gamma, **({"weights": self.weights} if self.weights else {})}

    def check(self, feature_map: FeatureMap) -> None:
        if self.weights and len(self.weights) != feature_map.qubits:
            raise InputError(
                f"{len(self.weights)} weights do not fit a circuit of {feature_map.qubits} qubits"
            )

    def shots_for(self, feature_map: FeatureMap, device: Device, rows: int) -> int:
        tiles = len(choose_tiles(device, self.programs(feature_map, device)[0].shape))
        return min(tiles * _EXECUTIONS, _MOST_SHOTS)

    def simplified(self, feature_map: FeatureMap) -> FeatureMap:
        return replace(feature_map, gates=simplify(feature_map.gates))

    def canonical(self, feature_map: FeatureMap) -> Hashable:
        return simplify(feature_map.gates)

    def can_simulate(self, feature_map: FeatureMap) -> bool:
        return has_bloch_vectors(feature_map)

    def exact(self, request: GramRequest) -> Gram:
        (rows, error), columns = bloch_vectors(request.feature_map, request.rows), request.column_expectations
        if columns is None and request.columns is not None:
            columns = bloch_vectors(request.feature_map, request.columns).values
        return Gram.noiseless(self._gaussian.values(rows, columns), rows, error)

    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        return tuple(basis_programs(feature_map, device)[axis] for axis in reversed(AXES))

    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Bases:
        return Bases(request, basis_programs(request.feature_map, device), self._gaussian, mitigation)

    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        return prod(shrinkage(self.programs(feature_map, device)[0], device))

    def forecast(self, request: GramRequest, device: Device) -> BlochForecast:
        feature_map = request.feature_map
        simulated = feature_map if self.can_simulate(feature_map) else unentangled(feature_map)
        rows = bloch_vectors(simulated, request.rows).values
        columns = None if request.columns is None else bloch_vectors(simulated, request.columns).values
        kept = shrinkage(self.programs(feature_map, device)[0], device)
        return BlochForecast(self._gaussian, rows, columns, *kept)
