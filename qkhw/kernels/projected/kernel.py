"""The projected kernel behind the interface of all kernels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qkhw.devices import Device, Program
from qkhw.kernels.interface import Gram, GramRequest, Kernel, UsualShots
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.projected.bloch import AXES, basis_programs, exact_expectations, shrinkage, state_form
from qkhw.kernels.projected.distances import gaussian
from qkhw.kernels.projected.forecast import BlochForecast
from qkhw.kernels.projected.measurement import Bases
from qkhw.maps import FeatureMap, simplify
from qkhw.simulate.statevector import can_simulate

_GAMMAS = (1.0, 0.3, 3.0, 0.1, 0.03)  # the usual one first


@dataclass(frozen=True)
class Projected(Kernel):
    """A Gaussian kernel of one-qubit expectation values. N rows take 3N circuits."""

    gamma: float | None = None  # None leaves it open

    name = "projected"
    formula = "K(x, y) = exp(-gamma * sum of (<P>_x - <P>_y)^2 over every qubit's P = X, Y, Z)"
    mitigations = ("readout", "zne")
    # A row's shots serve all its entries, so it can afford many.
    usual_shots = UsualShots(fixed_map=1024, search=1024, new_row_share=1.0)
    values_per_qubit = len(AXES)

    @property
    def _gamma(self) -> float:
        return self.gamma or _GAMMAS[0]

    def variants(self) -> Sequence[Kernel]:
        return [self] if self.gamma else [Projected(gamma) for gamma in _GAMMAS]

    def settings(self) -> dict[str, Any]:
        return {"gamma": self._gamma}

    def simplified(self, feature_map: FeatureMap) -> FeatureMap:
        return replace(feature_map, gates=simplify(feature_map.gates))

    def canonical(self, feature_map: FeatureMap) -> Hashable:
        return simplify(feature_map.gates)

    def can_simulate(self, feature_map: FeatureMap) -> bool:
        return can_simulate(state_form(feature_map).rotations)

    def exact(self, request: GramRequest) -> Gram:
        rows, columns = exact_expectations(request.feature_map, request.rows), request.column_expectations
        if columns is None and request.columns is not None:
            columns = exact_expectations(request.feature_map, request.columns)
        return Gram.noiseless(gaussian(self._gamma, rows, columns), rows)

    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        return tuple(basis_programs(feature_map, device)[axis] for axis in reversed(AXES))

    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Bases:
        return Bases(request, basis_programs(request.feature_map, device), self._gamma, mitigation)

    def default_mitigation(self, shots: int | None) -> str:
        return "readout"

    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        gates, readout = shrinkage(feature_map, device)
        return gates * readout

    def forecast(self, request: GramRequest, device: Device) -> BlochForecast:
        feature_map = request.feature_map
        find = exact_expectations if self.can_simulate(feature_map) else _made_up
        columns = None if request.columns is None else find(feature_map, request.columns)
        return BlochForecast(
            self._gamma, find(feature_map, request.rows), columns, *shrinkage(feature_map, device)
        )


def _made_up(feature_map: FeatureMap, rows: np.ndarray) -> np.ndarray:
    """The price depends only on how many rows there are, so the map without its entangling gates will do."""
    alone = tuple(gate for gate in feature_map.gates if len(gate.qubits) == 1)
    return exact_expectations(replace(feature_map, gates=alone), rows)
