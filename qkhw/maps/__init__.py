"""Feature maps. Conversion from and to Qiskit is in `qkhw.maps.qiskit_io`, which imports it."""

from qkhw.maps.angle import Angle
from qkhw.maps.feature_map import FeatureMap, angle_table
from qkhw.maps.gate import ROTATIONS, Gate
from qkhw.maps.paulis import Rotation
from qkhw.maps.simplify import simplify
from qkhw.maps.standard import z_map, zz_map

__all__ = [
    "ROTATIONS",
    "Angle",
    "FeatureMap",
    "Gate",
    "Rotation",
    "angle_table",
    "simplify",
    "z_map",
    "zz_map",
]
