"""Each qubit's ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ in a row's state: as programs for a device, and computed exactly."""

from dataclasses import replace
from functools import lru_cache
from math import pi

import numpy as np

from qkhw.devices import Device, Program, Section, Summary, route, typical_tile
from qkhw.devices.cost import error_and_duration
from qkhw.maps import Angle, FeatureMap, Gate, simplify
from qkhw.maps.paulis import PauliForm, pauli_form, product
from qkhw.simulate.statevector import expectations

AXES = "XYZ"
# The turn after which a qubit's Z is what that axis was before.
_INTO_Z = {"X": ("ry", -pi / 2), "Y": ("rx", pi / 2), "Z": None}


@lru_cache(maxsize=4096)
def state_form(feature_map: FeatureMap) -> PauliForm:
    return pauli_form(feature_map.qubits, simplify(feature_map.gates))


def exact_expectations(feature_map: FeatureMap, rows: np.ndarray) -> np.ndarray:
    """As (rows, qubits, axes)."""
    rotations, xs, zs = state_form(feature_map)
    observables = [
        each for x, z in zip(xs, zs, strict=True) for each in (x, product((0, 0, 1), product(x, z)), z)
    ]
    return expectations(rotations, observables, rows).reshape(len(rows), -1, len(AXES))


@lru_cache(maxsize=256)
def basis_programs(feature_map: FeatureMap, device: Device) -> dict[str, Program]:
    """For each axis, U(x) to its last gate and then that axis turned into Z on every qubit."""
    circuit, shape, map_qubits = route(feature_map, device)
    programs = {}
    for axis, turn in _INTO_Z.items():
        turns = [Gate(turn[0], (at,), Angle.constant(turn[1])) for at in range(circuit.qubits) if turn]
        section = Section(replace(circuit, gates=(*circuit.gates, *turns)))
        programs[axis] = Program((section,), shape, Summary.MARGINALS, f"{axis} basis", map_qubits)
    return programs


def shrinkage(feature_map: FeatureMap, device: Device) -> tuple[float, float]:
    """What gates and readout each leave of an expectation value, for the mean qubit of a middling tile."""
    program = basis_programs(feature_map, device)["Z"]
    if not program.width:
        return 1.0, 1.0
    tile = typical_tile(device, program.shape)
    ops = [op for op in program.on(device, tile).sections[0] if op.name != "rz"]
    kept = np.ones(program.width)
    cones = np.eye(program.width, dtype=bool)  # for each qubit, the positions that can still reach it
    for op in reversed(ops):
        reached = cones[:, op.qubits[0]] | cones[:, op.qubits[-1]]
        cones[:, op.qubits] |= reached[:, None]
        kept[reached] *= 1 - error_and_duration(op, device, tile)[0]
    return float(kept.mean()), float(np.mean([1 - 2 * device.qubits[qubit].readout_error for qubit in tile]))
