"""The fidelity kernel behind the interface of all kernels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from qkhw.devices import Device, Program, expected_survival, typical_tile
from qkhw.kernels.fidelity.entries import Entries
from qkhw.kernels.fidelity.normal_form import normal_form, simplified_gates
from qkhw.kernels.fidelity.overlap import can_simulate, overlap_program, overlaps
from qkhw.kernels.interface import Gram, GramRequest, Kernel, UsualShots
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.pair_forecast import PairForecast
from qkhw.kernels.repair import Repaired, denoised
from qkhw.maps import FeatureMap, angle_table

# Readout correction gains nothing until shot noise falls to the size of what rescaling leaves.
_SHOTS_FOR_READOUT = 2048


@dataclass(frozen=True)
class Fidelity(Kernel):
    """The chance that U†(x′)·U(x) reads all zeros. N rows take N²/2 circuits."""

    name = "fidelity"
    formula = "K(x, y) = |<0|U(y)^dagger U(x)|0>|^2"
    mitigations = ("readout", "rescale", "zne")
    usual_shots = UsualShots(fixed_map=128, search=256, new_row_share=0.5)
    fades_with_width = True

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
        values, error = overlaps(request.feature_map, request.rows, request.columns)
        return Gram.noiseless(values, simulation_error=error)

    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        return (overlap_program(feature_map, device),)

    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Entries:
        return Entries(request, overlap_program(request.feature_map, device), mitigation)

    def default_mitigation(self, shots: int | None) -> str:
        return "readout,rescale" if (shots or 0) >= _SHOTS_FOR_READOUT else "rescale"

    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        program = overlap_program(feature_map, device)
        return expected_survival(program, device, typical_tile(device, program.shape))

    def forecast(self, request: GramRequest, device: Device) -> PairForecast:
        feature_map, program = request.feature_map, overlap_program(request.feature_map, device)
        values = self.exact(request).values if self.can_simulate(feature_map) else _made_up(request, program)
        mixed = 0.5**program.width
        signal = max(self.survival(feature_map, device) - mixed, 1e-3) / max(1 - mixed, 0.5)
        return PairForecast(values, mixed, signal, corrected=signal)

    def factorises(self, request: GramRequest) -> bool:
        """Also where entangled states have the overlaps of unentangled ones, as after a last CNOT."""
        return all((x | z).bit_count() == 1 for x, z, _ in normal_form(request.feature_map))

    def repaired(self, gram: Gram) -> Repaired:
        return denoised(gram.values, gram.errors)


def _made_up(request: GramRequest, program: Program) -> np.ndarray:
    """Any plausible kernel of the same angles leads to the same price."""
    from scipy.spatial.distance import cdist

    left = angle_table(program.angles, request.rows)
    right = left if request.columns is None else angle_table(program.angles, request.columns)
    return np.exp(-cdist(left, right, "sqeuclidean") / (right.var(axis=0).sum() or 1))
