"""The local fidelity kernel behind the interface of all kernels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from qkhw.devices import Device, Program
from qkhw.kernels.interface import Gram, GramRequest, Kernel, Spending
from qkhw.kernels.local.measurement import Returns
from qkhw.kernels.local.returns import can_simulate, exact_gram, return_program, simplified_gates
from qkhw.kernels.marginals import shrinkage, unentangled
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.pair_forecast import PairForecast
from qkhw.kernels.repair import Repaired, noise_floor, repaired
from qkhw.maps import FeatureMap

_READINGS_FOR_AN_ENTRY, _FEWEST_SHOTS, _MOST_SHOTS = 1024, 16, 256
_ROUNDING = 1e-10


class _DrawnForecast(PairForecast):
    """The entries vary little, so a score without a draw of the noise would lean on what that hides."""

    def gram(self, shots: float) -> Gram:
        return self.drawn(shots, 0)


@dataclass(frozen=True)
class Local(Kernel):
    """The mean over qubits of the chance that U†(x′)·U(x) reads 0 there. It does not fade with the width."""

    name = "local"
    formula = "K(x, y) = mean over qubits, and both orders of x and y, of P(0) after U(y)^dagger U(x)"
    mitigations = ("readout", "zne")
    default_mitigation = "readout"
    spending = Spending(seconds_for_a_point=100, most_seconds=185)
    new_row_share = 0.5
    looks_twice = True
    is_semidefinite = False
    rival_price = 10.0

    def shots_for(self, feature_map: FeatureMap, device: Device, rows: int) -> int:
        """Every qubit is a reading of its own, so a wide map needs few."""
        enough = max(_READINGS_FOR_AN_ENTRY >> (feature_map.qubits.bit_length() - 1), _FEWEST_SHOTS)
        return min(enough, _MOST_SHOTS)

    def simplified(self, feature_map: FeatureMap) -> FeatureMap:
        return replace(feature_map, gates=simplified_gates(feature_map.gates))

    def canonical(self, feature_map: FeatureMap) -> Hashable:
        return feature_map.qubits, simplified_gates(feature_map.gates)

    def can_simulate(self, feature_map: FeatureMap) -> bool:
        return can_simulate(feature_map)

    def exact(self, request: GramRequest) -> Gram:
        values, error = exact_gram(request.feature_map, request.rows, request.columns)
        return Gram.noiseless(values, simulation_error=error)

    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        return (return_program(feature_map, device),)

    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Returns:
        return Returns(request, return_program(request.feature_map, device), mitigation)

    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        return prod(shrinkage(return_program(feature_map, device), device))

    def forecast(self, request: GramRequest, device: Device) -> PairForecast:
        feature_map = request.feature_map
        gates, readout = shrinkage(return_program(feature_map, device), device)
        simulated = feature_map if self.can_simulate(feature_map) else unentangled(feature_map)
        values = exact_gram(simulated, request.rows, request.columns).values
        return _DrawnForecast(values, 0.5, gates * readout, readout, feature_map.qubits)

    def repaired(self, gram: Gram) -> Repaired:
        """An entangled map's matrix can have negative eigenvalues even without noise."""
        from scipy.linalg import lapack

        floor, rounding = noise_floor(gram.errors), _ROUNDING * len(gram.values)
        if not floor and not lapack.dpotrf(gram.values + rounding * np.eye(len(gram.values)))[1]:
            return Repaired(gram.values, None)  # found in a tenth of the time that its eigenvalues take
        return repaired(gram.values, max(floor, rounding))
