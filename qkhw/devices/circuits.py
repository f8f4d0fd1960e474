"""A template on its tiles as one native Qiskit circuit, and entries as rows of its parameters."""

import math
from collections.abc import Sequence

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import ParameterVector

from qkhw.devices.template import Overlap
from qkhw.devices.tiles import Tile

REGISTER = "outcome"


def overlap_circuit(overlaps: Sequence[Overlap], tiles: Sequence[Tile], qubits: int) -> QuantumCircuit:
    """Position p of tile t is measured into bit t·width + p. Every parameter is a bare rz angle."""
    measured = [qubit for tile in tiles for qubit in tile]
    circuit = QuantumCircuit(QuantumRegister(qubits, "q"), ClassicalRegister(len(measured), REGISTER))
    slots = sum(op.slot is not None for overlap in overlaps for half in overlap for op in half)
    parameters = iter(ParameterVector("angle", slots))
    for side in range(2):
        for overlap, tile in zip(overlaps, tiles, strict=True):
            for op in overlap[side]:
                angle = [] if op.name != "rz" else [op.offset if op.slot is None else next(parameters)]
                getattr(circuit, op.name)(*angle, *(tile[position] for position in op.qubits))
        circuit.barrier(measured)
    circuit.measure(measured, range(len(measured)))
    return circuit


def parameter_rows(overlaps: Sequence[Overlap], angles: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Values for `overlap_circuit`, where tile t of row r compares the two `angles` rows in `pairs[r, t]`."""
    columns = [
        op.offset + op.sign * angles[pairs[:, tile, side], op.slot]
        for side in range(2)
        for tile, overlap in enumerate(overlaps)
        for op in overlap[side]
        if op.slot is not None
    ]
    # Control hardware holds few digits, so whole turns are taken out here.
    return np.mod(np.column_stack(columns), math.tau)
