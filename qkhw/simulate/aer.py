"""Aer's sampler on one tile: the reference engine, and the one for maps too wide for density matrices."""

from functools import reduce

import numpy as np
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error, thermal_relaxation_error
from qiskit_aer.primitives import SamplerV2

from qkhw.devices import Device, Overlap, Tile
from qkhw.devices.circuits import REGISTER, overlap_circuit, parameter_rows
from qkhw.simulate.noise import gate_noise
from qkhw.simulate.noisy import MAX_GROUP_QUBITS

_SHOTS_AT_ONCE = 1 << 20


def noise_model(overlap: Overlap, device: Device, tile: Tile) -> NoiseModel:
    """The noise of the tile, with its positions as qubits."""
    model = NoiseModel(basis_gates=["rz", "sx", "x", *device.two_qubit_gates])
    for op in {op[:2]: op for op in overlap.forward if op.name != "rz"}.values():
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


def sample_bits(
    overlap: Overlap,
    device: Device,
    tile: Tile,
    angles: np.ndarray,
    pairs: np.ndarray,
    shots: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Booleans of shape (pairs, shots, positions)."""
    dense = len(tile) <= MAX_GROUP_QUBITS
    circuit = overlap_circuit([overlap], [tuple(range(len(tile)))], len(tile))
    rows = parameter_rows([overlap], angles, pairs[:, None])
    options = {
        "noise_model": noise_model(overlap, device, tile),
        "method": "density_matrix" if dense else "statevector",
    }
    # Aer seeds the rows of a call, and the trajectories of a row, with nearby numbers that share samples.
    step = max(_SHOTS_AT_ONCE // shots, 1) if dense else 1
    bits = []
    for first in range(0, len(rows), step):
        sampler = SamplerV2(seed=int(rng.integers(2**62)), options={"backend_options": options})
        result = sampler.run([(circuit, rows[first : first + step])], shots=shots).result()
        bits.append(result[0].data[REGISTER].to_bool_array(order="little"))
    return np.concatenate(bits)
