"""What the simulated backend asks of a simulator."""

from typing import Protocol

import numpy as np

from qkhw.devices import NativeProgram, Summary


class Simulator(Protocol):
    """Runs a program on one tile, under the noise that `noise.gate_noise` gives that tile's calibration."""

    def can_run(self, program: NativeProgram) -> bool:
        """Whether the program is within this method's reach. It must answer within seconds."""

    def error(self, program: NativeProgram, shots: int) -> float:
        """An estimate of what its approximations do to a probability; 0 if it makes none."""

    def sample(
        self,
        program: NativeProgram,
        angles: np.ndarray,
        rows: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw counts for a program that `can_run` has accepted.

        Args:
            program: The native gates, the tile and the summary that is wanted.
            angles: The inputs, of shape (inputs, slots).
            rows: The input of each section, of shape (rows, sections).
            shots: For each row.
            rng: The only source of chance, so that a job can be repeated.

        Returns:
            Whole numbers of shape (rows, outcomes), in the order of `Program.tally`.
        """


def drawn_counts(summary: Summary, chances: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Outcomes that can share a shot are drawn one by one, which leaves out their correlation."""
    if not summary.is_exclusive:
        return rng.binomial(shots, chances)
    chances = np.column_stack([chances, (1 - chances.sum(axis=1)).clip(0)])
    return rng.multinomial(shots, chances / chances.sum(axis=1, keepdims=True))[:, :-1]
