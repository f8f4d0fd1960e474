"""A circuit as the compositional search holds it: unsimplified, with its tunable angles kept apart."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from qkhw.data import Scaling
from qkhw.kernels import Kernel
from qkhw.maps import FeatureMap, Gate
from qkhw.search.candidate import NO_HANDICAP, Candidate, Handicap


def two_digits(factor: float) -> float:
    """Factors that read well in a drawing, and recur often enough for their scores to be reused."""
    return float(f"{factor:.2g}")


class Slot(NamedTuple):
    """A gate. A tunable one has a `theta` that multiplies its angle."""

    gate: Gate
    theta: float | None = None

    def bound(self) -> Gate:
        if self.theta is None or self.gate.angle is None:
            return self.gate
        return Gate(self.gate.name, self.gate.qubits, self.gate.angle * self.theta)


@dataclass(frozen=True)
class Ansatz:
    kernel: Kernel
    qubits: int
    slots: tuple[Slot, ...]
    # How many of the slots came with the starting map.
    given: int
    scaling: Scaling
    # Multiplies the scaled features.
    bandwidth: float = 1.0
    # How many more fitted angles it counts as, beside its tunable ones.
    other_angles: int = 0
    layers: tuple[tuple[int, ...], ...] = ()
    handicap: Handicap = NO_HANDICAP

    @classmethod
    def of(cls, kernel: Kernel, feature_map: FeatureMap, scaling: Scaling, bandwidth: float = 1.0) -> Self:
        slots = tuple(map(Slot, feature_map.gates))
        return cls(kernel, feature_map.qubits, slots, len(slots), scaling, bandwidth)

    @property
    def features(self) -> int:
        return len(self.scaling.factor)

    @property
    def thetas(self) -> list[float]:
        return [slot.theta for slot in self.slots if slot.theta is not None]

    def with_thetas(self, thetas: Iterable[float]) -> Self:
        values = iter(thetas)
        slots = (slot if slot.theta is None else Slot(slot.gate, float(next(values))) for slot in self.slots)
        return replace(self, slots=tuple(slots))

    def rescaled(self, factor: float) -> Self:
        return replace(self, bandwidth=two_digits(self.bandwidth * factor))

    @cached_property
    def candidate(self) -> Candidate:
        feature_map = FeatureMap(self.qubits, self.features, tuple(slot.bound() for slot in self.slots))
        scaling, descriptor = self.scaling.times(self.bandwidth), tuple(zip(*self.layers, strict=True))
        angles = len(self.thetas) + self.other_angles
        return Candidate(
            self.kernel,
            self.kernel.simplified(feature_map),
            scaling,
            "bic",
            None,
            angles,
            descriptor,
            self.handicap,
        )
