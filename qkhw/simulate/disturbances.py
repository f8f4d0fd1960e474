"""Ops that are no gates but noise, as Pauli transfer matrices. An op's `offset` is its size."""

import numpy as np

from qkhw.devices import Device, Op, Tile
from qkhw.devices.cost import error_and_duration
from qkhw.simulate.noise import GateNoise, lifetimes
from qkhw.simulate.unitaries import transfer_matrix, unitaries

WAIT = "wait"  # relaxation for so many seconds
OVERTURN = "overturn"  # a pulse turns too far
PHASE = "phase"  # on the state in which all its qubits are 1
CROSSTALK = "crosstalk"  # the phase from a neighbour that is 1 half the time
TWIRLED = " twirled"  # after a name: its mean over all Pauli frames


def is_disturbance(name: str) -> bool:
    return name.removesuffix(TWIRLED) in (WAIT, OVERTURN, PHASE, CROSSTALK)


def disturbance_matrix(name: str, size: float, device: Device, qubits: Tile) -> np.ndarray:
    if name.endswith(TWIRLED):
        return np.diag(disturbance_matrix(name.removesuffix(TWIRLED), size, device, qubits).diagonal())
    if name == WAIT:
        return GateNoise(0.0, lifetimes(device, qubits), size).relaxation
    if name == OVERTURN:
        return transfer_matrix(unitaries("rx", size))
    phase = transfer_matrix(np.diag([1] * (2 ** len(qubits) - 1) + [np.exp(1j * size)]))
    return phase if name == PHASE else (phase + np.eye(4)) / 2


def error_of(op: Op, device: Device, tile: Tile) -> float:
    """The average infidelity of a gate or a disturbance."""
    if not is_disturbance(op.name):
        return error_and_duration(op, device, tile)[0]
    matrix = disturbance_matrix(op.name, op.offset, device, tuple(tile[at] for at in op.qubits))
    size = 2 ** len(op.qubits)
    return float(1 - (np.trace(matrix) / size + 1) / (size + 1))
