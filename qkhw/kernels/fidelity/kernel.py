"""The fidelity kernel behind the interface of all kernels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from qkhw.devices import Device, Program, choose_tiles, expected_survival, typical_tile
from qkhw.kernels.fidelity.entries import Entries
from qkhw.kernels.fidelity.factor_forecast import FactorForecast
from qkhw.kernels.fidelity.factors import Factors, landmarks_among, located
from qkhw.kernels.fidelity.groups import copies_among, group_maps
from qkhw.kernels.fidelity.normal_form import normal_form, simplified_gates
from qkhw.kernels.fidelity.overlap import (
    can_simulate,
    is_factorised,
    overlap_program,
    overlaps,
    signals_of_parts,
)
from qkhw.kernels.fidelity.products import Product, stacked
from qkhw.kernels.interface import Forecast, Gram, GramRequest, Kernel, Measurement, Spending
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.kernels.pair_forecast import PairForecast
from qkhw.kernels.repair import Repaired, denoised
from qkhw.maps import FeatureMap, angle_table

_USUAL_SHOTS = 128
# Factors gather the evidence of all a row's entries, so those share so many shots on each tile.
_EXECUTIONS_FOR_A_ROW, _FEWEST_SHOTS, _MOST_SHOTS = 900, 8, 512


@dataclass(frozen=True)
class Fidelity(Kernel):
    """The chance that U†(x′)·U(x) reads all zeros. N rows take N²/2 circuits."""

    name = "fidelity"
    formula = "K(x, y) = |<0|U(y)^dagger U(x)|0>|^2"
    mitigations = ("readout", "rescale", "zne")
    default_mitigation = "readout,rescale"
    spending = Spending(seconds_for_a_point=100, most_seconds=185)
    new_row_share = 0.5
    fades_with_width = True
    looks_twice = True
    method: ClassVar[str] = "overlap"
    product: ClassVar[Product] = Factors()

    def settings(self) -> dict[str, Any]:
        return {"method": self.method}

    def shots_for(self, feature_map: FeatureMap, device: Device, rows: int) -> int:
        if not is_factorised(program := overlap_program(feature_map, device), rows):
            return _USUAL_SHOTS
        tiles = len(choose_tiles(device, program.shape))
        return min(max(_EXECUTIONS_FOR_A_ROW * tiles // rows, _FEWEST_SHOTS), _MOST_SHOTS)

    def simplified(self, feature_map: FeatureMap) -> FeatureMap:
        return replace(feature_map, gates=simplified_gates(feature_map.gates))

    def canonical(self, feature_map: FeatureMap) -> Hashable:
        # Fourteen digits, so that the order in which angles were added up does not matter.
        return tuple(
            (x, z, *((monomial, f"{coefficient:.13e}") for monomial, coefficient in angle.terms))
            for x, z, angle in normal_form(feature_map)
        )

    def can_simulate(self, feature_map: FeatureMap) -> bool:
        return can_simulate(feature_map)

    def exact(self, request: GramRequest) -> Gram:
        # A head has learnt its columns as they were measured, and would misread their exact values.
        if (columns := request.column_expectations) is not None:
            return Gram.noiseless(self.product.values(self._vectors(request, columns), columns))
        values, error = overlaps(request.feature_map, request.rows, request.columns)
        return Gram.noiseless(values, simulation_error=error)

    def _vectors(self, request: GramRequest, columns: np.ndarray) -> np.ndarray:
        """The rows' own without noise, beside those `columns`."""
        assert request.columns is not None and request.landmarks is not None
        landmarks, found = request.landmarks, []
        for at, each in enumerate(group_maps(request.feature_map).values()):
            values = overlaps(each, request.rows, request.columns[landmarks]).values
            found.append(
                located(Estimate(values, np.zeros_like(values)), columns[landmarks, at], each.qubits).values
            )
        vectors = stacked(found)
        copies, originals = copies_among(request.feature_map, request.rows, request.columns)
        vectors[copies] = columns[originals]
        return vectors

    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        return (overlap_program(feature_map, device),)

    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Measurement:
        return Entries(request, overlap_program(request.feature_map, device), mitigation)

    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        if is_factorised(program := overlap_program(feature_map, device)):
            return float(signals_of_parts(program, device).min())
        return expected_survival(program, device, typical_tile(device, program.shape))

    def forecast(self, request: GramRequest, device: Device) -> Forecast:
        feature_map, program = request.feature_map, overlap_program(request.feature_map, device)
        if is_factorised(program, request.shape[1]):
            maps = list(group_maps(feature_map).values())
            shots = self.shots_for(feature_map, device, request.shape[1])
            return FactorForecast(request, maps, signals_of_parts(program, device), shots)
        values = self.exact(request).values if self.can_simulate(feature_map) else _made_up(request, program)
        mixed = 0.5**program.width
        signal = max(self.survival(feature_map, device) - mixed, 1e-3) / max(1 - mixed, 0.5)
        return PairForecast(values, mixed, signal, corrected=signal)

    def factorises(self, request: GramRequest) -> bool:
        """Also where entangled states have the overlaps of unentangled ones, as after a last CNOT."""
        return all((x | z).bit_count() == 1 for x, z, _ in normal_form(request.feature_map))

    def repaired(self, gram: Gram) -> Repaired:
        if gram.expectations is None:
            return denoised(gram.values, gram.errors)
        if gram.values is gram.raw:  # a forecast's are that already
            return Repaired(gram.values, None)
        return Repaired(self.product.values(gram.expectations, gram.expectations), None)

    def decision_variances(self, gram: Gram, weights: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        if gram.expectations is None or gram.expectation_errors is None or columns is None:
            return super().decision_variances(gram, weights, columns)
        rows = Estimate(gram.expectations, gram.expectation_errors**2)
        return self.product.decision_variances(
            self.product.values(rows.values, columns), rows, columns, weights
        )

    def landmarks(self, expectations: np.ndarray) -> np.ndarray | None:
        return landmarks_among(expectations)

    def describes(self, feature_map: FeatureMap, expectations: np.ndarray | None) -> bool:
        return expectations is None or expectations.shape[1] == len(group_maps(feature_map))


def _made_up(request: GramRequest, program: Program) -> np.ndarray:
    """Any plausible kernel of the same angles leads to the same price."""
    from scipy.spatial.distance import cdist

    left = angle_table(program.angles, request.rows)
    right = left if request.columns is None else angle_table(program.angles, request.columns)
    return np.exp(-cdist(left, right, "sqeuclidean") / (right.var(axis=0).sum() or 1))
