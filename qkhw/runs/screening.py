"""Ruling out the candidates that are not worth measuring on a device."""

from collections.abc import Hashable, Sequence
from itertools import islice

import numpy as np

from qkhw.backends import open_backend, simulation_error
from qkhw.devices import Device, Tile, choose_tiles
from qkhw.errors import InputError
from qkhw.kernels import LEAST_SURVIVAL, Meter, Rehearsal, entangled_share
from qkhw.runs.budgeting import MOST_AUTOMATIC_SHOTS, ShotPlan
from qkhw.runs.inputs import Inputs
from qkhw.search import Candidate

_PILOT_ROWS = 12
_ROUNDING = 1e-12
_LEAST_ENTANGLED_SHARE = 0.1


class Screen:
    """Without a device, nearly every candidate passes.

    What stands against all of them raises InputError. If the run is `only_planned`, it is kept in
    `objections` instead, so that the price is still found.
    """

    def __init__(self, inputs: Inputs, device: Device | None, only_planned: bool = False) -> None:
        self._inputs, self._spec, self._device = inputs, inputs.spec, device
        # Where kinds of kernel compete, one that is refused has to give way in a plan as in a run.
        self._collects, self.objections = only_planned and len(inputs.kernels) == 1, list[str]()
        self._shots_needed: dict[Hashable, float] = {}

    def is_ruined(self, candidate: Candidate) -> bool:
        """Whether it is not entangled as asked, or the device cannot hold it or would leave little signal."""
        return self.lacks_entanglement(candidate) or not self._keeps_signal(candidate)

    def _keeps_signal(self, candidate: Candidate) -> bool:
        try:
            device = self._device
            return (
                device is None or candidate.kernel.survival(candidate.feature_map, device) >= LEAST_SURVIVAL
            )
        except InputError:
            return False

    def lacks_entanglement(self, candidate: Candidate) -> bool:
        """Asked only to have some, a search would settle for an amount that nobody could measure."""
        request = candidate.request(self._inputs.known.X) if self._spec.entangled else None
        return request is not None and entangled_share(request) < _LEAST_ENTANGLED_SHARE

    def shots_needed(self, candidate: Candidate) -> float:
        """To lift the kernel out of shot noise; 0 if it is out of the simulators' reach."""
        if self._device is None or not candidate.can_simulate:
            return 0
        if (key := candidate.key) not in self._shots_needed:
            request = candidate.request(self._inputs.explored.X)
            self._shots_needed[key] = candidate.kernel.forecast(request, self._device).shots_needed()
        return self._shots_needed[key]

    def check_fixed_map(self, candidates: Sequence[Candidate]) -> None:
        """Objects to a map that is blind to the rows, cannot be simulated, or would be lost in noise."""
        if all(map(self._is_blind, candidates)):
            self._object(
                "no single qubit's expectation values depend on the data in this map, as happens if all are "
                "maximally entangled; use another --kernel or another map"
            )
        if (device := self._device) is None:
            return
        self.check_simulation(candidates[0])
        survival = candidates[0].kernel.survival(candidates[0].feature_map, device)
        if survival < LEAST_SURVIVAL and not self._spec.shots:
            self._object(
                f"{device.name} would leave about {survival:.1%} of this map's signal; use a shallower or "
                "narrower map or a search, or give --shots to measure it anyway"
            )

    def check_simulation(self, candidate: Candidate) -> None:
        """Objects to a map that a simulated device could not run."""
        if (device := self._device) is None or self._inputs.backend.remote:
            return
        program, (tile,) = (
            candidate.kernel.programs(candidate.feature_map, device)[0],
            tiles_of(candidate, device, 1),
        )
        try:
            simulation_error(open_backend(self._spec, device), program.on(device, tile), 1)
        except InputError as refusal:
            self._object(str(refusal))

    def resolvable(self, candidates: Sequence[Candidate], most: int | None = None) -> list[Candidate]:
        """Those whose entries will not vanish under shot noise, as far as a simulation can tell."""
        clear = (each for each in candidates if self.shots_needed(each) <= MOST_AUTOMATIC_SHOTS)
        if kept := list(islice(clear, most)):
            return kept
        if not self._spec.shots and not self.objections:
            self._object(
                "the kernel is concentrated: its entries differ by less than the noise of "
                f"{MOST_AUTOMATIC_SHOTS:,} shots, so all rows would look alike; "
                "scale the inputs differently, use fewer qubits or a search"
            )
        return list(candidates)

    def visible(self, meter: Meter, candidates: list[Candidate], plan: ShotPlan) -> list[Candidate]:
        """Of kernels that cannot be simulated, those that tell a few measured rows apart."""
        if self._device is None or plan.uniform or all(each.can_simulate for each in candidates):
            return candidates
        few = self._inputs.known.X[:_PILOT_ROWS]
        pilots = meter.grams(
            "pilot", [each.request(few, shots=plan.shots) for each in candidates], plan.tiles
        )
        if isinstance(meter, Rehearsal):  # its matrices are made up, and must rule nothing out
            return candidates
        pairs = zip(candidates, pilots, strict=True)
        if kept := [each for each, pilot in pairs if each.kernel.tells_rows_apart(pilot)]:
            return kept
        raise InputError(
            f"the kernel is concentrated: among {_PILOT_ROWS} rows no entry rose above the noise of "
            f"{plan.shots} shots, so the rest was not bought; scale the inputs down or use fewer qubits"
        )

    def _is_blind(self, candidate: Candidate) -> bool:
        if not candidate.kernel.value_names or not candidate.can_simulate:
            return False
        X = self._inputs.known.X
        found = candidate.kernel.exact(candidate.request(X, X[:1])).expectations
        return found is not None and bool(np.ptp(found, axis=0).max() < _ROUNDING)

    def _object(self, reason: str) -> None:
        if not self._collects:
            raise InputError(reason)
        self.objections += [] if reason in self.objections else [reason]


def tiles_of(candidate: Candidate, device: Device, most: int | None = None) -> tuple[Tile, ...]:
    return choose_tiles(device, candidate.kernel.programs(candidate.feature_map, device)[0].shape, most)
