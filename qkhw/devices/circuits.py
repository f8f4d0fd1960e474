"""A program on its tiles as one native Qiskit circuit, and its rows as values of the parameters."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Instruction, ParameterVector

from qkhw.devices.native import Op
from qkhw.devices.program import NativeProgram

REGISTER = "outcome"


def qiskit_circuit(
    copies: Sequence[NativeProgram], qubits: int, others: Mapping[Op, Instruction] | None = None
) -> QuantumCircuit:
    """Position p of copy t is measured into bit t·width + p. Every parameter is a bare rz angle.

    `others` has the instructions for any ops that are no native gates.
    """
    measured = [qubit for copy in copies for qubit in copy.tile]
    circuit = QuantumCircuit(QuantumRegister(qubits, "q"), ClassicalRegister(len(measured), REGISTER))
    parameters = iter(ParameterVector("angle", sum(1 for _ in _slots(copies))))
    for section in range(len(copies[0].sections)):
        for copy in copies:
            for op in copy.sections[section]:
                targets = [copy.tile[position] for position in op.qubits]
                if others and op in others:
                    circuit.append(others[op], targets)
                    continue
                angle = [] if op.name != "rz" else [op.offset if op.slot is None else next(parameters)]
                getattr(circuit, op.name)(*angle, *targets)
        circuit.barrier(measured)
    circuit.measure(measured, range(len(measured)))
    return circuit


def parameter_rows(copies: Sequence[NativeProgram], angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Values for `qiskit_circuit`, where section s of copy t in row r takes `angles[rows[r, t, s]]`."""
    columns = [
        op.offset + op.sign * angles[rows[:, tile, section], op.slot] for section, tile, op in _slots(copies)
    ]
    # Control hardware holds few digits, so whole turns are taken out here.
    return np.mod(np.column_stack(columns), math.tau)


def _slots(copies: Sequence[NativeProgram]) -> Iterator[tuple[int, int, Op]]:
    """The section, copy and gate of each parameter."""
    for section in range(len(copies[0].sections)):
        for tile, copy in enumerate(copies):
            yield from ((section, tile, op) for op in copy.sections[section] if op.slot is not None)
