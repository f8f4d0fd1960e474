"""A simulated device behind the interface of a real one."""

import numpy as np

from qkhw.backends.interface import (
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
from qkhw.simulate import ENGINES, Simulator
from qkhw.simulate.aer import MAX_AER_QUBITS


class SimulatedBackend:
    """A job is a function of its contents and seed, computed when fetched, so no crash can lose it."""

    limits = Limits()

    def __init__(self, device: Device, engine: str = "fast", seed: int = 0) -> None:
        self._device, self._simulators, self._seed = device, ENGINES[engine], seed
        self.description = BackendDescription(device.name)
        self.identity = f"{device.name}|{device.fingerprint}|{engine}|{seed}"

    def device(self) -> Device:
        return self._device

    def allowance(self) -> None:
        return None

    def submit(self, job: Job) -> str:
        for pub in job.pubs:
            self._simulator_for(pub.copies(self._device)[0])
        return job.tag

    def find(self, tag: str) -> list[str]:
        return []

    def poll(self, job_id: str) -> Status:
        return Status(Phase.DONE)

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        rng = np.random.default_rng([self._seed, job.seed])
        return [self._run(pub, job.shots, rng) for pub in job.pubs]

    def cancel(self, job_id: str) -> None:
        """Nothing is queued anywhere."""

    def bill(self, job_id: str) -> None:
        return None

    def _simulator_for(self, program: NativeProgram) -> Simulator:
        for simulator in self._simulators:
            if simulator.can_run(program):
                return simulator
        raise BackendError(
            Fault.FATAL,
            f"{len(program.tile)} qubits are too many to simulate with noise (at most "
            f"{MAX_AER_QUBITS}); `qkhw plan` prices this map, and a real device can measure it",
        )

    def _run(self, pub: Pub, shots: int, rng: np.random.Generator) -> Counts:
        copies = pub.copies(self._device)
        simulator = self._simulator_for(copies[0])
        by_tile = [
            simulator.sample(copy, pub.angles, pub.rows[:, at], shots, rng) for at, copy in enumerate(copies)
        ]
        return Counts(np.stack(by_tile, axis=1), shots)
