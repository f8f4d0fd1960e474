"""Runs a chip-wide circuit on Aer, one connected patch at a time. It uses none of qkhw's simulators."""

from functools import cache

import numpy as np
import rustworkx
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction, Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.providers import QubitProperties
from qiskit.quantum_info import SuperOp
from qiskit.transpiler import InstructionProperties, Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import depolarizing_error
from qiskit_aer.noise.device import basic_device_gate_errors

WIDEST_PATCH = 8  # a wider one is not simulated, and stays in |0…0⟩
_GATES = get_standard_gate_name_mapping()
_simulator = AerSimulator(method="density_matrix", max_parallel_threads=1, fusion_enable=False)
_known_rows = {}  # tests measure the same entries again and again


def sample_bits(steps, measured, rows, shots, chip, rng):
    """Booleans of shape (rows, shots, measured qubits)."""
    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(len(chip.qubits)))
    graph.add_edges_from_no_data([step.qubits for step in steps if len(step.qubits) == 2])
    patches = sorted(
        sorted(patch) for patch in rustworkx.connected_components(graph) if patch & set(measured)
    )
    crosstalk = chip.crosstalk if sum(len(patch) > 1 for patch in patches) > 1 else 0.0
    bits = np.empty((len(rows), shots, len(measured)), bool)
    for patch in patches:
        if len(patch) > WIDEST_PATCH:
            states = np.zeros((len(rows), shots, len(patch)), bool)
        else:
            own_steps = [step for step in steps if step.qubits[0] in patch]
            bounds = _probabilities(own_steps, patch, rows, chip, crosstalk).cumsum(axis=1)[:, :-1]
            outcomes = np.array([np.searchsorted(row, rng.random(shots)) for row in bounds])
            states = (outcomes[..., None] >> np.arange(len(patch)) & 1).astype(bool)
        for position, qubit in enumerate(patch):
            state, (up, down) = states[..., position], chip.readout_flips(qubit)
            bits[..., measured.index(qubit)] = state ^ (rng.random(state.shape) < np.where(state, down, up))
    return bits


def _probabilities(steps, patch, rows, chip, crosstalk):
    columns = sorted({step.column for step in steps} - {None})
    local = tuple(
        step._replace(column=None if step.column is None else columns.index(step.column)) for step in steps
    )
    known = _known_rows.setdefault((chip.configuration["backend_name"], tuple(patch), local, crosstalk), {})
    values = rows[:, columns]
    new = {row.tobytes(): row for row in values if row.tobytes() not in known}
    if new:
        parameters = [Parameter(f"p{column}") for column in columns]
        circuit = _noisy_circuit(local, patch, parameters, chip, crosstalk)
        binds = dict(zip(parameters, np.array(list(new.values())).T.tolist(), strict=True))
        result = _simulator.run(circuit, parameter_binds=[binds] if binds else None, shots=1).result()
        known.update((key, result.data(index)["probabilities"]) for index, key in enumerate(new))
    return np.array([known[row.tobytes()] for row in values])


def _noisy_circuit(steps, patch, parameters, chip, crosstalk):
    circuit = QuantumCircuit(len(patch))
    for step in steps:
        positions = [patch.index(qubit) for qubit in step.qubits]
        if step.name == "rz":
            circuit.rz(step.angle if step.column is None else parameters[step.column], positions)
            continue
        gate = chip.gates[step[:2]]
        lifetimes = tuple(
            (chip.qubits[qubit].get("T1"), chip.qubits[qubit].get("T2")) for qubit in step.qubits
        )
        extra = crosstalk if len(positions) == 2 else 0.0
        circuit.append(
            _channel(step.name, gate["gate_error"], gate["gate_length"], lifetimes, extra), positions
        )
    circuit.save_probabilities()
    return circuit


@cache
def _channel(name, error, duration, lifetimes, crosstalk):
    """The gate followed by the noise that Aer's device model gives it, as one instruction."""
    size = len(lifetimes)
    target = Target(num_qubits=size, qubit_properties=[QubitProperties(t1, t2) for t1, t2 in lifetimes])
    target.add_instruction(_GATES[name], {tuple(range(size)): InstructionProperties(duration, error)})
    channel = SuperOp(_GATES[name])
    for _, _, noise in basic_device_gate_errors(target=target):
        channel = channel.compose(noise.to_quantumchannel())
    channel = channel.compose(depolarizing_error(crosstalk, size).to_quantumchannel())
    return Instruction("superop", size, 0, [channel.data])
