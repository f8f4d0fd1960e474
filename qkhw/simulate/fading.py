"""The last resort for noise: exact values, faded by the signal that calibration predicts."""

from dataclasses import replace
from itertools import count

import numpy as np

from qkhw.devices import NativeProgram, Summary
from qkhw.devices.cost import kept_by_gates, survival_of_gates
from qkhw.maps import Angle, FeatureMap
from qkhw.maps.layering import relabelled
from qkhw.simulate import mps
from qkhw.simulate.exact import bloch_vectors, has_bloch_vectors
from qkhw.simulate.interface import drawn_counts
from qkhw.simulate.noise import readings

# Of the errors in a gate, about the share that a reading does not notice. Fading counts them all.
_HARMLESS_SHARE = 0.3


class Fading:
    """A `Simulator` of overlaps, and of one section's marginals, wherever exact values can be had."""

    def can_run(self, program: NativeProgram) -> bool:
        if program.summary is Summary.MARGINALS:
            return len(program.sections) == 1 and has_bloch_vectors(_of_slots(program))
        return program.source.has_check_rows and mps.crossings(_along_the_chip(program)) <= mps.MOST_CROSSINGS

    def error(self, program: NativeProgram, shots: int) -> float:
        is_marginal = program.summary is Summary.MARGINALS
        kept = kept_by_gates(program) if is_marginal else survival_of_gates(program)
        return float(np.max(kept ** (1 - _HARMLESS_SHARE) - kept)) / (2 if is_marginal else 1)

    def sample(
        self,
        program: NativeProgram,
        angles: np.ndarray,
        rows: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        return drawn_counts(program.summary, self.probabilities(program, angles, rows), shots, rng)

    def probabilities(self, program: NativeProgram, angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """An overlap's lone ones are only those that readout makes of its all-zero shots."""
        qubits = [program.device.qubits[qubit] for qubit in program.tile]
        (lefts, left_of), (rights, right_of) = (np.unique(rows[:, at], return_inverse=True) for at in (0, -1))
        if program.summary is Summary.MARGINALS:
            z = bloch_vectors(_of_slots(program), angles[lefts]).values[left_of, :, 2] * kept_by_gates(
                program
            )
            ones = np.array([readings(qubit)[:, 1] for qubit in qubits])
            return (ones[:, 0] + ones[:, 3] * z).clip(0, 1)
        overlaps = mps.squared_overlaps(_along_the_chip(program), angles[lefts], angles[rights]).values[
            left_of, right_of
        ]
        flips = np.array([qubit.flip_to_one for qubit in qubits])
        zeros = overlaps.clip(0, 1) * survival_of_gates(program) * np.prod(1 - flips)
        return zeros[:, None] * [1, *(flips / (1 - flips))]


def _of_slots(program: NativeProgram) -> FeatureMap:
    """The first section's circuit, with the table of angles as its features."""
    circuit, slots = program.source.sections[0].circuit, count()
    gates = [
        gate._replace(angle=Angle.feature(next(slots))) if gate.depends_on_data else gate
        for gate in circuit.gates
    ]
    return replace(circuit, features=next(slots), gates=tuple(gates))


def _along_the_chip(program: NativeProgram) -> FeatureMap:
    """The same overlaps with the qubits in the chip's order, row by row, where few couplers cross a cut."""
    circuit = _of_slots(program)
    return replace(circuit, gates=relabelled(circuit.gates, np.argsort(program.tile).tolist()))
