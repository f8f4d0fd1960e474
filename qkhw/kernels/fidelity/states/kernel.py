"""The fidelity kernel by `--method states`, behind the interface of all kernels."""

from dataclasses import dataclass

import numpy as np

from qkhw.devices import Device, Program, choose_tiles
from qkhw.kernels.fidelity.groups import group_maps
from qkhw.kernels.fidelity.kernel import Fidelity
from qkhw.kernels.fidelity.overlap import signals_of_parts
from qkhw.kernels.fidelity.products import stacked
from qkhw.kernels.fidelity.states.bases import state_program
from qkhw.kernels.fidelity.states.fidelities import States
from qkhw.kernels.fidelity.states.forecast import StateForecast
from qkhw.kernels.fidelity.states.measurement import Tomography
from qkhw.kernels.interface import Forecast, GramRequest, Measurement, Spending
from qkhw.kernels.mitigation import Mitigation
from qkhw.maps import FeatureMap
from qkhw.simulate.amplitudes import amplitudes

_EXECUTIONS_FOR_A_ROW, _FEWEST_TILES = 120, 4


@dataclass(frozen=True)
class FidelityOfStates(Fidelity):
    """N rows take N · 3^w circuits, where w is the width of the widest entangled group."""

    method = "states"
    measures_pairs = False
    spending = Spending(seconds_for_a_point=25, most_seconds=42)
    new_row_share = 0.875
    product = States()

    def shots_for(self, feature_map: FeatureMap, device: Device, rows: int) -> int:
        tiles = max(len(choose_tiles(device, state_program(feature_map, device).shape)), _FEWEST_TILES)
        return -(-_EXECUTIONS_FOR_A_ROW * tiles // self.circuits(feature_map))

    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        return (state_program(feature_map, device),)

    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Measurement:
        return Tomography(request, state_program(request.feature_map, device), mitigation)

    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        return float(signals_of_parts(state_program(feature_map, device), device).min())

    def forecast(self, request: GramRequest, device: Device) -> Forecast:
        feature_map = request.feature_map
        signals = signals_of_parts(state_program(feature_map, device), device)
        maps = list(group_maps(feature_map).values()) or [FeatureMap(1, feature_map.features, ())]
        return StateForecast(request, maps, signals, self.circuits(feature_map))

    def landmarks(self, expectations: np.ndarray) -> np.ndarray | None:
        return None

    def _vectors(self, request: GramRequest, columns: np.ndarray) -> np.ndarray:
        return stacked(
            [amplitudes(each, request.rows).view(float) for each in group_maps(request.feature_map).values()]
        )

    def describes(self, feature_map: FeatureMap, expectations: np.ndarray | None) -> bool:
        if expectations is None:
            return True
        widths = list(map(len, group_maps(feature_map)))
        return expectations.shape[1:] == (len(widths), 2 << max(widths, default=0))

    def circuits(self, feature_map: FeatureMap) -> int:
        return 3 ** max(map(len, group_maps(feature_map)), default=0)

    def counts_for_a_row(self, feature_map: FeatureMap, columns: int) -> int:
        return self.circuits(feature_map) * sum(1 << len(group) for group in group_maps(feature_map))
