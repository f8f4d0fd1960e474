"""The program that reads each unconnected group of a row's state in every Pauli basis."""

from functools import lru_cache
from math import pi

import numpy as np

from qkhw.devices import Device, Program, Section, Summary, route
from qkhw.devices.shapes import Shape
from qkhw.devices.tiles import choose_tiles
from qkhw.errors import InputError
from qkhw.kernels.fidelity.groups import group_maps
from qkhw.maps import Angle, FeatureMap, Gate

WIDEST_GROUP = 5
# The angles of an RZ and then an RY, after which a qubit's Z is what its X, Y or Z was before.
TURNS = np.array([[0, -pi / 2], [-pi / 2, -pi / 2], [0, 0]])

_routed = lru_cache(maxsize=1024)(route)  # a search's edit leaves most groups as they were


@lru_cache(maxsize=256)
def state_program(feature_map: FeatureMap, device: Device) -> Program:
    """U(x), and then two turns of each qubit whose angles are an input too: a row is a state and a basis."""
    if (widest := max(map(len, group_maps(feature_map)), default=0)) > WIDEST_GROUP:
        raise InputError(
            f"this map entangles {widest} qubits with each other, and --method states can reconstruct "
            f"{WIDEST_GROUP} at most; use --method overlap, --kernel projected or fewer --qubits"
        )
    gates, edges, groups, held = list[Gate](), list[tuple[int, int]](), [], list[int]()
    for qubits, own in group_maps(feature_map).items():
        (circuit, shape, map_qubits), width = _routed(own, device), len(held)
        gates += [gate._replace(qubits=tuple(width + at for at in gate.qubits)) for gate in circuit.gates]
        edges += [(width + a, width + b) for a, b in shape.edges]
        groups.append(tuple((width + np.argsort(map_qubits)).tolist()))
        held += [qubits[at] for at in map_qubits]
    width = len(held)
    if not choose_tiles(device, shape := Shape(max(width, 1), tuple(edges)), 1):
        raise InputError(f"{device.name} has no place for this map's {width} qubits; use fewer --qubits")
    turns = [
        Gate(name, (at,), Angle.feature(2 * at + step))
        for at in range(width)
        for step, name in enumerate(("rz", "ry"))
    ]
    state = FeatureMap(width, feature_map.features, tuple(gates))
    sections = Section(state), Section(FeatureMap(width, 2 * width, tuple(turns)))
    return Program(sections, shape, Summary.OUTCOMES, "state in a Pauli basis", tuple(held), tuple(groups))


def basis_angles(program: Program) -> np.ndarray:
    """As (bases, slots). A group reads the last digits of a basis's number in base 3, so some repeat."""
    numbers = np.arange(3 ** max(map(len, program.groups)))
    axes = np.empty((len(numbers), program.width), int)
    for group in program.groups:
        axes[:, list(group)] = numbers[:, None] // 3 ** np.arange(len(group))[::-1] % 3
    return TURNS[axes].reshape(len(numbers), -1)
