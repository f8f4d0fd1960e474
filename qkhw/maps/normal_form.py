"""The Pauli normal form, which identifies a kernel whatever circuit spells it.

Clifford gates are pushed to the end of the circuit, where they cannot change an overlap. What remains
is a list of Pauli rotations on |0…0⟩, brought into a fixed order and a fixed basis.
"""

from collections.abc import Iterable, Sequence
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


def normal_form(qubits: int, gates: Iterable[Gate]) -> tuple[Rotation, ...]:
    """Rotations with the gates' kernel. Each qubit first appears in a rotation about its X alone."""
    rotations = _reduced(_without_cliffords(qubits, gates))
    while True:
        rebased = _rebased(_ordered(rotations))
        rotations = _reduced(rebased)
        if len(rotations) == len(rebased):
            return tuple(rebased)


def _product(a: Pauli, b: Pauli) -> Pauli:
    return a[0] ^ b[0], a[1] ^ b[1], (a[2] + b[2] + 2 * (a[1] & b[0]).bit_count()) % 4


def _rotation(pauli: Pauli, angle: Angle) -> Rotation:
    x, z, k = pauli
    return Rotation(x, z, angle if (k - (x & z).bit_count()) % 4 == 0 else -angle)


def _commute(a: Rotation, b: Rotation) -> bool:
    return not ((a.x & b.z) ^ (a.z & b.x)).bit_count() & 1


def _without_cliffords(qubits: int, gates: Iterable[Gate]) -> list[Rotation]:
    # What X and Z of each qubit are, seen from before the Clifford gates so far.
    xs: list[Pauli] = [(1 << qubit, 0, 0) for qubit in range(qubits)]
    zs: list[Pauli] = [(0, 1 << qubit, 0) for qubit in range(qubits)]
    rotations = []
    for name, targets, angle in gates:
        a, b = targets[0], targets[-1]
        if angle is not None:
            pauli = (0, 0, name.count("y"))
            for qubit, letter in zip(targets, name[1:], strict=True):
                if letter != "z":
                    pauli = _product(pauli, xs[qubit])
                if letter != "x":
                    pauli = _product(pauli, zs[qubit])
            rotations.append(_rotation(pauli, angle))
        elif name == "h":
            xs[a], zs[a] = zs[a], xs[a]
        elif name == "cx":
            xs[a], zs[b] = _product(xs[a], xs[b]), _product(zs[a], zs[b])
        else:
            xs[a], xs[b] = _product(xs[a], zs[b]), _product(xs[b], zs[a])
    return rotations


def _reduced(rotations: Iterable[Rotation]) -> list[Rotation]:
    """Merge rotations about one axis; drop those that only meet |0…0⟩ or, being constant, the end."""
    kept: list[Rotation] = []
    for rotation in rotations:
        for position in reversed(range(len(kept))):
            earlier = kept[position]
            if earlier.x == rotation.x and earlier.z == rotation.z:
                total = earlier.angle + rotation.angle
                kept[position : position + 1] = [earlier._replace(angle=total)] if total else []
                break
            if not _commute(earlier, rotation):
                kept += [rotation] if rotation.angle else []
                break
        else:
            kept += [rotation] if rotation.x and rotation.angle else []
    needed: list[Rotation] = []
    for rotation in reversed(kept):
        if rotation.angle.features or not all(_commute(rotation, later) for later in needed):
            needed.append(rotation)
    return needed[::-1]


def _ordered(rotations: Sequence[Rotation]) -> list[Rotation]:
    """Sort into layers that commute within themselves, and each layer by its angles."""
    layers: list[int] = []
    latest: dict[tuple[int, int], int] = {}  # by axis, of which a long circuit on few qubits has few
    for x, z, _ in rotations:
        blockers = (layer for (a, b), layer in latest.items() if ((a & z) ^ (b & x)).bit_count() & 1)
        latest[x, z] = max(blockers, default=0) + 1
        layers.append(latest[x, z])

    def rank(entry: tuple[int, Rotation]) -> tuple[object, ...]:
        layer, (x, z, angle) = entry
        return layer, [(repr(monomial), abs(coefficient)) for monomial, coefficient in angle.terms], x, z

    return [rotation for _, rotation in sorted(zip(layers, rotations, strict=True), key=rank)]


def _rebased(rotations: Sequence[Rotation]) -> list[Rotation]:
    """Rewrite in the basis |b⟩ = … P₁^b₁ P₀^b₀ |0…0⟩ of the Paulis that each doubled the state's span."""
    openers: list[Pauli] = []
    echelon: list[tuple[int, int]] = []  # reduced X masks, each with the openers that it is made of
    rebased = []
    for x, z, angle in rotations:
        pauli, rest, flips = (x, z, (x & z).bit_count()), x, 0
        for mask, made_of in echelon:
            if rest ^ mask < rest:
                rest, flips = rest ^ mask, flips ^ made_of
        if rest:
            qubit, sign = len(openers), 0 if angle.terms[0][1] > 0 else 2
            openers.append((x, z, pauli[2] + sign))
            echelon.append((rest, flips | 1 << qubit))
            rebased.append(Rotation(1 << qubit, 0, -angle if sign else angle))
            continue
        # Z on a qubit is the sign picked up in moving P, and P's higher factors, past that opener.
        signs, factors = 0, (0, 0, 0)
        for qubit, opener in reversed(list(enumerate(openers))):
            crossings = (opener[0] & (z ^ factors[1])) ^ (opener[1] & (x ^ factors[0]))
            signs |= (crossings.bit_count() & 1) << qubit
            if flips >> qubit & 1:
                factors = _product(factors, opener)
        rebased.append(_rotation((flips, signs, pauli[2] - factors[2]), angle))
    return rebased
