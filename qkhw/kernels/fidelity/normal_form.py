"""The Pauli normal form, which identifies a kernel whatever circuit spells it.

Clifford gates are pushed to the end of the circuit, where they cannot change an overlap. What remains
is a list of Pauli rotations on |0…0⟩, brought into a fixed order and a fixed basis.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from qkhw.maps import FeatureMap, Gate, simplify
from qkhw.maps.angle import spelled_monomial
from qkhw.maps.paulis import Pauli, Rotation, pauli_form, product, rotation_about
from qkhw.maps.simplify import without_constant_tail


def simplified_gates(gates: Sequence[Gate]) -> tuple[Gate, ...]:
    """The same overlaps with fewer gates. The state may differ, since constant last gates go too."""
    return simplify(gates, without_constant_tail)


@lru_cache(maxsize=4096)  # a candidate is named by it, and then simulated from it
def normal_form(feature_map: FeatureMap) -> tuple[Rotation, ...]:
    """Rotations with the map's overlaps. Each qubit first appears in a rotation about its X alone."""
    rotations = _reduced(pauli_form(feature_map.qubits, feature_map.gates).rotations)
    while True:
        rebased = _rebased(_ordered(rotations))
        rotations = _reduced(rebased)
        if len(rotations) == len(rebased):
            return tuple(rebased)


def _commute(a: Rotation, b: Rotation) -> bool:
    return not ((a.x & b.z) ^ (a.z & b.x)).bit_count() & 1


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
        return (
            layer,
            [(spelled_monomial(monomial), abs(coefficient)) for monomial, coefficient in angle.terms],
            x,
            z,
        )

    return [rotation for _, rotation in sorted(zip(layers, rotations, strict=True), key=rank)]


def _rebased(rotations: Sequence[Rotation]) -> list[Rotation]:
    """The rotations in a basis of their own making, in which each new direction is a new qubit's X."""
    basis, rebased = _Basis(), []
    for x, z, angle in rotations:
        pauli = (x, z, (x & z).bit_count())
        beyond, flips = basis.decompose(x)
        if not beyond:
            rebased.append(rotation_about(basis.rewritten(pauli, flips), angle))
            continue
        # Turning by -θ about P is turning by θ about -P, so take whichever has a positive angle.
        if not angle.terms[0][1] > 0:
            pauli, angle = (x, z, pauli[2] + 2), -angle
        rebased.append(Rotation(1 << basis.add(pauli, beyond, flips), 0, angle))
    return rebased


class _Basis:
    """The states |b⟩ = … P₁^b₁ P₀^b₀ |0…0⟩, where each generator P doubled the span of those before it."""

    def __init__(self) -> None:
        self._generators: list[Pauli] = []
        # Gaussian elimination over bits: reduced X masks, each with the generators that it is made of.
        self._echelon: list[tuple[int, int]] = []

    def decompose(self, x: int) -> tuple[int, int]:
        """What is left of an X mask beyond the generators' span, and the generators that make up the rest."""
        flips = 0
        for mask, made_of in self._echelon:
            if x ^ mask < x:
                x, flips = x ^ mask, flips ^ made_of
        return x, flips

    def add(self, generator: Pauli, beyond: int, flips: int) -> int:
        """Takes what `decompose` gave for the generator, and returns its qubit."""
        qubit = len(self._generators)
        self._generators.append(generator)
        self._echelon.append((beyond, flips | 1 << qubit))
        return qubit

    def rewritten(self, pauli: Pauli, flips: int) -> Pauli:
        """A Pauli within the span, as it acts on this basis."""
        x, z, phase = pauli
        signs, factors = 0, (0, 0, 0)
        # A qubit's Z is the sign picked up in moving the Pauli, and its higher factors, past that generator.
        for qubit, generator in reversed(list(enumerate(self._generators))):
            crossings = (generator[0] & (z ^ factors[1])) ^ (generator[1] & (x ^ factors[0]))
            signs |= (crossings.bit_count() & 1) << qubit
            if flips >> qubit & 1:
                factors = product(factors, generator)
        return flips, signs, phase - factors[2]
