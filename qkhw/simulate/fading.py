"""The last resort for noise: exact values, faded by the signal that calibration predicts."""

from dataclasses import replace

import numpy as np

from qkhw.devices import NativeProgram, Summary
from qkhw.devices.cost import kept_by_gates, survival_of_gates
from qkhw.maps import FeatureMap
from qkhw.maps.layering import relabelled
from qkhw.maps.paulis import pauli_form
from qkhw.maps.slots import of_slots, there_and_back
from qkhw.simulate import mps, statevector
from qkhw.simulate.disturbances import error_of
from qkhw.simulate.exact import bloch_vectors, has_bloch_vectors
from qkhw.simulate.interface import drawn_counts
from qkhw.simulate.noise import chance_of_one

# Of the errors in a gate, about the share that a reading does not notice. Fading counts them all.
_HARMLESS_SHARE = 0.3
_WIDEST_PAIR_BY_PAIR = 14
_ANGLES_AT_ONCE = 1 << 22


class Fading:
    """A `Simulator` of one section, or of one and its inverse, wherever exact values can be had."""

    def can_run(self, program: NativeProgram) -> bool:
        circuit = program.source.sections[0].circuit
        is_small = statevector.is_quick(pauli_form(circuit.qubits, circuit.gates).rotations)
        if len(program.sections) == 1:
            return program.summary is Summary.MARGINALS and (is_small or has_bloch_vectors(circuit))
        if not program.source.undoes_itself or program.source.groups:
            return False
        if program.summary is Summary.MARGINALS:
            return circuit.qubits <= _WIDEST_PAIR_BY_PAIR
        return is_small or mps.crossings(_along_the_chip(program)) <= mps.MOST_CROSSINGS

    def error(self, program: NativeProgram, shots: int) -> float:
        is_marginal = program.summary is Summary.MARGINALS
        kept = kept_by_gates(program, error_of) if is_marginal else survival_of_gates(program, error_of)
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
        if program.summary is Summary.MARGINALS:
            faded = kept_by_gates(program, error_of) * _exact_z(program, angles, rows)
            return chance_of_one(program.device, program.tile, faded)
        qubits = [program.device.qubits[qubit] for qubit in program.tile]
        flips, kept = np.array([qubit.flip_to_one for qubit in qubits]), survival_of_gates(program, error_of)
        zeros = kept * _exact_overlaps(program, angles, rows).clip(0, 1) + (1 - kept) * 0.5 ** len(qubits)
        return np.prod(1 - flips) * zeros[:, None] * [1, *(flips / (1 - flips))]


def _exact_z(program: NativeProgram, angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    whole = (of_slots if len(program.sections) == 1 else there_and_back)(program.source.sections[0].circuit)
    step = max(_ANGLES_AT_ONCE // (1 + whole.features), 1)
    parts = (angles[some].reshape(len(some), -1) for some in np.split(rows, range(step, len(rows), step)))
    return np.vstack([bloch_vectors(whole, part).values[..., 2] for part in parts])


def _exact_overlaps(program: NativeProgram, angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    (lefts, left_of), (rights, right_of) = (np.unique(side, return_inverse=True) for side in rows.T)
    circuit = _along_the_chip(program)
    if not statevector.is_quick(rotations := pauli_form(circuit.qubits, circuit.gates).rotations):
        return mps.squared_overlaps(circuit, angles[lefts], angles[rights]).values[left_of, right_of]
    return statevector.squared_overlaps(rotations, angles[lefts], angles[rights])[left_of, right_of]


def _along_the_chip(program: NativeProgram) -> FeatureMap:
    """The same overlaps with the qubits in the chip's order, row by row, where few couplers cross a cut."""
    circuit = of_slots(program.source.sections[0].circuit)
    return replace(circuit, gates=relabelled(circuit.gates, np.argsort(program.tile).tolist()))
