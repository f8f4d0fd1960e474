"""Aer's sampler on one tile: the reference engine."""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from qkhw.devices import NativeProgram, Op
from qkhw.simulate.disturbances import disturbance_matrix, is_disturbance
from qkhw.simulate.noise import gate_noise
from qkhw.simulate.noisy import MAX_GROUP_QUBITS

if TYPE_CHECKING:
    from qiskit.circuit import Instruction
    from qiskit_aer.noise import NoiseModel

MAX_AER_QUBITS = 24
_SHOTS_AT_ONCE = 1 << 20


class AerSampler:
    """A `Simulator` that runs every row as a circuit of its own. Aer is imported only when it is used."""

    def can_run(self, program: NativeProgram) -> bool:
        return len(program.tile) <= MAX_AER_QUBITS

    def error(self, program: NativeProgram, shots: int) -> float:
        return 0.0

    def sample(
        self,
        program: NativeProgram,
        angles: np.ndarray,
        rows: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        from qiskit_aer.primitives import SamplerV2

        from qkhw.devices.circuits import REGISTER, parameter_rows, qiskit_circuit

        width = len(program.tile)
        dense = width <= MAX_GROUP_QUBITS
        circuit = qiskit_circuit([program._replace(tile=tuple(range(width)))], width, _channels(program))
        values = parameter_rows([program], angles, rows[:, None])
        options = {
            "noise_model": _noise_model(program),
            "method": "density_matrix" if dense else "statevector",
        }
        # Aer seeds the rows of a call, and the trajectories of a row, with nearby numbers that share samples.
        step = max(_SHOTS_AT_ONCE // shots, 1) if dense else 1
        counts = []
        for first in range(0, len(values), step):
            sampler = SamplerV2(seed=int(rng.integers(2**62)), options={"backend_options": options})
            result = sampler.run([(circuit, values[first : first + step])], shots=shots).result()
            counts.append(program.source.tally(result[0].data[REGISTER].to_bool_array(order="little")))
        return np.concatenate(counts)


def _channels(program: NativeProgram) -> dict[Op, "Instruction"]:
    """Qiskit has the last qubit as the slowest index, which does not matter: all treat their qubits alike."""
    from qiskit.quantum_info import PTM, Kraus

    sections, device, tile = program[:3]
    ops = {op for section in sections for op in section if is_disturbance(op.name)}
    matrices = {
        op: disturbance_matrix(op.name, op.offset, device, tuple(tile[at] for at in op.qubits)) for op in ops
    }
    return {op: Kraus(PTM(matrix)).to_instruction() for op, matrix in matrices.items()}


def _noise_model(program: NativeProgram) -> "NoiseModel":
    """The noise of the tile, with its positions as qubits."""
    from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error, thermal_relaxation_error

    sections, device, tile = program[:3]
    model = NoiseModel(basis_gates=["rz", "sx", "x", *device.two_qubit_gates])
    gates = (op for section in sections for op in section if op.name != "rz" and not is_disturbance(op.name))
    for op in {op[:2]: op for op in gates}.values():
        noise = gate_noise(op, device, tile)
        relaxations = [thermal_relaxation_error(t1, t2, noise.duration) for t1, t2 in noise.lifetimes]
        error = depolarizing_error(noise.depolarizing, len(op.qubits))
        model.add_quantum_error(
            error.compose(reduce(lambda a, b: a.expand(b), relaxations)), op.name, op.qubits
        )
    for position, index in enumerate(tile):
        up, down = device.qubits[index].flip_to_one, device.qubits[index].flip_to_zero
        model.add_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]), [position])
    return model
