"""A simulated device behind the interface of a real one."""

from typing import Literal

import numpy as np

from qkhw.backends.interface import BackendError, Counts, Fault, Job, Limits, Phase, Pub, Status, tally
from qkhw.devices import Device, Overlap, Tile
from qkhw.simulate.noisy import MAX_GROUP_QUBITS, entangled_groups, outcome_probabilities

Engine = Literal["fast", "aer"]
MAX_AER_QUBITS = 24


class SimulatedBackend:
    """A job is a function of its contents and seed, computed when fetched, so no crash can lose it."""

    paid, replayable = False, True
    limits = Limits()

    def __init__(self, device: Device, engine: Engine = "fast", seed: int = 0) -> None:
        self._device, self._engine, self._seed = device, engine, seed
        self.identity = f"{device.name}|{device.fingerprint}|{engine}|{seed}"

    def device(self) -> Device:
        return self._device

    def allowance(self) -> None:
        return None

    def submit(self, job: Job) -> str:
        for pub in job.pubs:
            if pub.template.width > MAX_AER_QUBITS and not self._is_fast(
                pub.overlaps(self._device)[0], pub.tiles[0]
            ):
                raise BackendError(
                    Fault.FATAL,
                    f"{pub.template.width} qubits are too many to simulate with noise (at most "
                    f"{MAX_AER_QUBITS}); `qkhw plan` prices this map, and a real device can measure it",
                )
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

    def billed(self, job_id: str) -> None:
        return None

    def _is_fast(self, overlap: Overlap, tile: Tile) -> bool:
        return (
            self._engine == "fast" and max(map(len, entangled_groups(overlap, len(tile)))) <= MAX_GROUP_QUBITS
        )

    def _run(self, pub: Pub, shots: int, rng: np.random.Generator) -> Counts:
        by_tile = []
        for index, (overlap, tile) in enumerate(zip(pub.overlaps(self._device), pub.tiles, strict=True)):
            circuit = (overlap, self._device, tile, pub.angles, pub.pairs[:, index])
            if self._is_fast(overlap, tile):
                kept = outcome_probabilities(*circuit)
                chances = np.column_stack([kept, (1 - kept.sum(axis=1)).clip(0)])
                by_tile.append(rng.multinomial(shots, chances / chances.sum(axis=1, keepdims=True))[:, :-1])
            else:
                from qkhw.simulate.aer import sample_bits

                by_tile.append(tally(sample_bits(*circuit, shots, rng), 1).outcomes[:, 0])
        return Counts(np.stack(by_tile, axis=1), shots)
