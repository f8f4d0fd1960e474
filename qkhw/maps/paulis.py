"""A circuit as rotations about Pauli strings, with its Clifford gates pushed to the end."""

from collections.abc import Iterable
from typing import NamedTuple

from qkhw.maps.angle import Angle
from qkhw.maps.gate import Gate

# (x, z, k) is i^k · X^x · Z^z, with x and z as bit masks over the qubits.
Pauli = tuple[int, int, int]


class Rotation(NamedTuple):
    """exp(-i·angle·P/2) about the Hermitian Pauli P = i^|x & z| · X^x · Z^z."""

    x: int
    z: int
    angle: Angle


class PauliForm(NamedTuple):
    """The rotations act on |0…0⟩. Measuring X or Z of a qubit at the end measures `xs` or `zs` after them."""

    rotations: list[Rotation]
    xs: list[Pauli]
    zs: list[Pauli]


def product(a: Pauli, b: Pauli) -> Pauli:
    return a[0] ^ b[0], a[1] ^ b[1], (a[2] + b[2] + 2 * (a[1] & b[0]).bit_count()) % 4


def rotation_about(pauli: Pauli, angle: Angle) -> Rotation:
    """`pauli` must be Hermitian; its sign goes into the angle."""
    x, z, k = pauli
    return Rotation(x, z, angle if (k - (x & z).bit_count()) % 4 == 0 else -angle)


def pauli_form(qubits: int, gates: Iterable[Gate]) -> PauliForm:
    xs: list[Pauli] = [(1 << qubit, 0, 0) for qubit in range(qubits)]
    zs: list[Pauli] = [(0, 1 << qubit, 0) for qubit in range(qubits)]
    rotations = []
    for name, targets, angle in gates:
        a, b = targets[0], targets[-1]
        if angle is not None:
            pauli = (0, 0, name.count("y"))
            for qubit, letter in zip(targets, name[1:], strict=True):
                if letter != "z":
                    pauli = product(pauli, xs[qubit])
                if letter != "x":
                    pauli = product(pauli, zs[qubit])
            rotations.append(rotation_about(pauli, angle))
        elif name == "h":
            xs[a], zs[a] = zs[a], xs[a]
        elif name == "cx":
            xs[a], zs[b] = product(xs[a], xs[b]), product(zs[a], zs[b])
        else:
            xs[a], xs[b] = product(xs[a], zs[b]), product(xs[b], zs[a])
    return PauliForm(rotations, xs, zs)
