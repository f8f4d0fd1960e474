"""A simulated device behind the interface of a real one."""

import numpy as np

from qkhw.backends.interface import (
    Backend,
    BackendDescription,
    BackendError,
    Counts,
    Fault,
    Job,
    Limits,
    Phase,
    Pub,
    Status,
)
from qkhw.devices import Device, NativeProgram
from qkhw.errors import InputError
from qkhw.simulate import ENGINES, Simulator
from qkhw.simulate.aer import MAX_AER_QUBITS
from qkhw.simulate.harsh import disturbed


class InProcess:
    """A job is a function of its contents and seed, computed when fetched, so no crash can lose it."""

    def allowance(self) -> None:
        return None

    def submit(self, job: Job) -> str:
        return job.tag

    def find(self, tag: str) -> list[str]:
        return []

    def poll(self, job_id: str) -> Status:
        return Status(Phase.DONE)

    def cancel(self, job_id: str) -> None:
        """Nothing is queued anywhere."""

    def bill(self, job_id: str) -> None:
        return None


class SimulatedBackend(InProcess):
    """qkhw's own simulation of a device's calibration."""

    limits = Limits()

    def __init__(
        self,
        device: Device,
        engine: str = "fast",
        seed: int = 0,
        noise: str = "calibrated",
        twirling: bool | None = None,
        decoupling: bool = False,
    ) -> None:
        """Twirling and decoupling change only harsh noise. `device` tells the calibration in either case."""
        self._device, self._simulators, self._seed = device, ENGINES[engine], seed
        self._is_harsh, self._twirling, self._decoupling = noise == "harsh", twirling, decoupling
        self.description = BackendDescription(device.name)
        self.identity = f"{device.name}|{device.fingerprint}|{engine}|{seed}"
        if self._is_harsh:
            self.identity += f"|harsh|twirling {twirling}|decoupling {decoupling}"

    def device(self) -> Device:
        return self._device

    def submit(self, job: Job) -> str:
        for pub in job.pubs:
            self.simulator_for(self.as_run(pub.copies(self._device))[0])
        return job.tag

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        rng = np.random.default_rng([self._seed, job.seed])
        return [self._run(pub, job.shots, rng) for pub in job.pubs]

    def as_run(self, copies: list[NativeProgram]) -> list[NativeProgram]:
        """Programs that run side by side, with all that the noise adds to them."""
        if not self._is_harsh:
            return copies
        busy = frozenset(qubit for copy in copies for qubit in copy.tile)
        return [disturbed(copy, busy, self._twirling, self._decoupling) for copy in copies]

    def simulator_for(self, program: NativeProgram) -> Simulator:
        for simulator in self._simulators:
            if simulator.can_run(program):
                return simulator
        width, on_hardware = len(program.tile), "a real device, whose price `qkhw plan` gives"
        if self._simulators == ENGINES["aer"]:
            reason = f"--engine aer simulates at most {MAX_AER_QUBITS} qubits, not {width}"
            advice = f"use --engine fast, fewer qubits, or {on_hardware}"
        else:
            reason = f"this map entangles its {width} qubits too deeply to simulate"
            slowly = " --engine aer, which can take hours," * (width <= MAX_AER_QUBITS)
            advice = f"use a shallower one,{slowly} or {on_hardware}"
        raise BackendError(Fault.FATAL, f"{reason}; {advice}")

    def _run(self, pub: Pub, shots: int, rng: np.random.Generator) -> Counts:
        by_tile = [
            self.simulator_for(copy).sample(copy, pub.angles, pub.rows[:, at], shots, rng)
            for at, copy in enumerate(self.as_run(pub.copies(self._device)))
        ]
        return Counts(np.stack(by_tile, axis=1), shots)


def simulation_error(backend: Backend, program: NativeProgram, shots: int) -> float:
    """As `Simulator.error`; 0 on a real device. Raises InputError if the program cannot be simulated."""
    if not isinstance(backend, SimulatedBackend):
        return 0.0
    (program,) = backend.as_run([program])
    try:
        return backend.simulator_for(program).error(program, shots)
    except BackendError as error:
        raise InputError(str(error)) from None
