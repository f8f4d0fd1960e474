"""The programs that read every qubit's X, Y or Z in a row's state."""

from dataclasses import replace
from functools import lru_cache
from math import pi

from qkhw.devices import Device, Program, Section, Summary, route
from qkhw.kernels.marginals import with_small_cones
from qkhw.maps import Angle, FeatureMap, Gate

AXES = "XYZ"
# The turn after which a qubit's Z is what that axis was before.
_INTO_Z = {"X": ("ry", -pi / 2), "Y": ("rx", pi / 2), "Z": None}


@lru_cache(maxsize=256)
def basis_programs(feature_map: FeatureMap, device: Device) -> dict[str, Program]:
    """For each axis, U(x) to its last gate and then that axis turned into Z on every qubit."""
    circuit, shape, map_qubits = route(with_small_cones(feature_map), device)
    programs = {}
    for axis, turn in _INTO_Z.items():
        turns = [Gate(turn[0], (at,), Angle.constant(turn[1])) for at in range(circuit.qubits) if turn]
        section = Section(replace(circuit, gates=(*circuit.gates, *turns)))
        programs[axis] = Program((section,), shape, Summary.MARGINALS, f"{axis} basis", map_qubits)
    return programs
