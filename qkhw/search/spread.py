"""A wide map as the searches hold it: each feature on one qubit or many, and a few entangling layers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from qkhw.data import Scaling
from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.maps.layering import Edge
from qkhw.search.ansatz import two_digits
from qkhw.search.candidate import NO_HANDICAP, Candidate, Handicap
from qkhw.search.problem import Problem

LAYER_KINDS = ("product", "difference", "again")
MOST_LAYERS = 2
# No qubit of IBM's chips has more couplers, so these few sets of disjoint pairs hold nearly all of them.
PAIRINGS = 3
_QUBITS_FOR_A_SPARE = 25


class Layer(NamedTuple):
    """Gates on one set of disjoint couplers, between qubits that were turned by the angles a and b.

    `product` is RZZ(strength·a·b), `difference` is RZZ(strength·(a − b)), and `again` is a CZ,
    followed by RY(strength·a) and RY(strength·b).
    """

    kind: str
    pairing: int
    strength: float


@dataclass(frozen=True)
class Spread:
    """Each feature turns `copies` qubits, at frequencies from `lowest` to `highest` in equal ratios.

    A slow turn compares a feature's values smoothly, and fast ones tell near values apart.

    Attributes:
        stretches: Features that turn faster or slower than the others, with their factors. 0 leaves one out.
        fitted: How many of the numbers above were fitted to the data. Each layer and stretch counts besides.
    """

    problem: Problem
    scaling: Scaling
    lowest: float
    highest: float
    copies: int = 1
    layers: tuple[Layer, ...] = ()
    stretches: tuple[tuple[int, float], ...] = ()
    fitted: int = 0
    handicap: Handicap = NO_HANDICAP

    @property
    def thetas(self) -> list[float]:
        return [layer.strength for layer in self.layers] + [factor for _, factor in self.stretches]

    def with_thetas(self, thetas: Iterable[float]) -> Self:
        values = map(float, thetas)
        layers = tuple(layer._replace(strength=next(values)) for layer in self.layers)
        return replace(self, layers=layers, stretches=tuple((at, next(values)) for at, _ in self.stretches))

    def rescaled(self, factor: float) -> Self:
        return replace(self, lowest=self.lowest * factor, highest=self.highest * factor)

    def stretched(self, feature: int, factor: float) -> Self:
        return replace(self, stretches=tuple(sorted((dict(self.stretches) | {feature: factor}).items())))

    @cached_property
    def candidate(self) -> Candidate:
        problem, factors = self.problem, dict(self.stretches)
        # Copy by copy, so that neighbouring qubits carry different features.
        angles = [
            Angle.feature(feature) * two_digits(frequency * factors.get(feature, 1))
            for frequency in np.geomspace(self.lowest, self.highest, self.copies)
            for feature in problem.varying
            if factors.get(feature, 1)
        ]
        qubits = max(min(len(angles), problem.qubits), 1)
        gates = [
            Gate(("ry", "rx")[at // qubits % 2], (at % qubits,), angle) for at, angle in enumerate(angles)
        ]
        for layer in self.layers if angles else ():
            for a, b in _pairings(tuple(problem.couplers(qubits)))[layer.pairing]:
                gates += _entangling(layer, a, b, angles)
        feature_map = problem.kernel.simplified(FeatureMap(qubits, problem.features, tuple(gates)))
        fitted = self.fitted + len(self.thetas)
        return Candidate(problem.kernel, feature_map, self.scaling, "bic", None, fitted, (), self.handicap)


def most_copies(problem: Problem) -> int:
    """A map of many copies leaves a few qubits over, which can stand in for any that fail."""
    return max((problem.qubits - problem.qubits // _QUBITS_FOR_A_SPARE) // max(len(problem.varying), 1), 1)


def _entangling(layer: Layer, a: int, b: int, angles: list[Angle]) -> Iterator[Gate]:
    if layer.kind == "again":
        yield Gate("cz", (a, b))
        yield from (Gate("ry", (qubit,), angles[qubit] * layer.strength) for qubit in (a, b))
    else:
        joint = angles[a] * angles[b] if layer.kind == "product" else angles[a] - angles[b]
        yield Gate("rzz", (a, b), joint * layer.strength)


@lru_cache(maxsize=64)
def _pairings(couplers: tuple[Edge, ...]) -> list[list[Edge]]:
    """Each coupler goes to the first set in which both of its qubits are still free."""
    pairings: list[list[Edge]] = [[] for _ in range(PAIRINGS)]
    busy: list[set[int]] = [set() for _ in range(PAIRINGS)]
    for coupler in couplers:
        if (at := next((at for at in range(PAIRINGS) if busy[at].isdisjoint(coupler)), None)) is not None:
            pairings[at].append(coupler)
            busy[at].update(coupler)
    return pairings
