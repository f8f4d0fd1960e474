"""Aer's device noise model, for the qubits in use: after each gate, depolarizing and then thermal relaxation.

Every simulator reads it from `gate_noise`. Readout error stays asymmetric. Only `harsh` adds noise between
the gates.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from qkhw.devices import Device, Op, Qubit, Tile
from qkhw.devices.cost import error_and_duration
from qkhw.simulate.unitaries import kron


class GateNoise(NamedTuple):
    depolarizing: float
    lifetimes: tuple[tuple[float, float], ...]  # T1 and T2 of each qubit
    duration: float

    @property
    def relaxation(self) -> np.ndarray:
        """The Pauli transfer matrix of the relaxation, with the gate's first qubit as the slower index."""
        matrices = []
        for t1, t2 in self.lifetimes:
            population, coherence = math.exp(-self.duration / t1), math.exp(-self.duration / t2)
            matrices.append(np.diag([1, coherence, coherence, population]))
            matrices[-1][3, 0] = 1 - population
        return reduce(kron, matrices)

    @property
    def transfer_matrix(self) -> np.ndarray:
        matrix = self.relaxation
        matrix[:, 1:] *= 1 - self.depolarizing
        return matrix


def lifetimes(device: Device, qubits: Tile) -> tuple[tuple[float, float], ...]:
    known = ((device.qubits[qubit].t1 or math.inf, device.qubits[qubit].t2 or math.inf) for qubit in qubits)
    return tuple((t1, min(t2, 2 * t1)) for t1, t2 in known)


def gate_noise(op: Op, device: Device, tile: Tile) -> GateNoise:
    """Depolarizing makes up whatever part of the calibrated error relaxation does not explain."""
    error, duration = error_and_duration(op, device, tile)
    noise = GateNoise(0.0, lifetimes(device, tuple(tile[position] for position in op.qubits)), duration)
    size = 2 ** len(op.qubits)
    fidelity = (np.trace(noise.relaxation) / size + 1) / (size + 1)
    unexplained = min(error, size / (size + 1)) - (1 - fidelity)
    depolarizing = min(size * unexplained / (size * fidelity - 1), size**2 / (size**2 - 1))
    return noise._replace(depolarizing=max(float(depolarizing), 0.0))


def readings(qubit: Qubit) -> np.ndarray:
    """The effects of reading 0, 1 and either, as columns over the Paulis I, X, Y and Z."""
    bias, sharpness = qubit.flip_to_zero - qubit.flip_to_one, 1 - 2 * qubit.readout_error
    return np.array(
        [[(1 + bias) / 2, (1 - bias) / 2, 1], [0, 0, 0], [0, 0, 0], [sharpness / 2, -sharpness / 2, 0]]
    )


def chance_of_one(device: Device, tile: Tile, z: np.ndarray) -> np.ndarray:
    """The chance that each position reads 1, given its ⟨Z⟩ before readout as (rows, positions)."""
    ones = np.array([readings(device.qubits[qubit])[:, 1] for qubit in tile])
    return (ones[:, 0] + ones[:, 3] * z).clip(0, 1)
