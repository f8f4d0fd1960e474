"""A device's calibration at one moment: all that compiling, costing and simulating need to know."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, WrapValidator

from qkhw.devices.native import Op
from qkhw.stored import Index, NotNegative, Stored, check_finite, check_format, require

SNAPSHOT_FORMAT = 1
_LEAST_CONTRAST = 0.4  # between how a 0 and a 1 read


def _as_written(number: Any, check: Callable[[Any], float]) -> Any:
    """Cache keys hash a calibration's text, so a 1 must not become 1.0."""
    check(number)
    return number


Seconds = Annotated[NotNegative, WrapValidator(_as_written)]
ErrorRate = Annotated[NotNegative, Field(le=1), WrapValidator(_as_written)]


class Qubit(NamedTuple):
    """Errors are average gate infidelities, times are seconds, and None is a time not measured."""

    t1: Seconds | None
    t2: Seconds | None
    sx_error: ErrorRate
    x_error: ErrorRate
    gate_duration: Seconds
    flip_to_one: ErrorRate
    flip_to_zero: ErrorRate
    readout_duration: Seconds

    @property
    def readout_error(self) -> float:
        return (self.flip_to_one + self.flip_to_zero) / 2

    @property
    def alive(self) -> bool:
        # IBM reports an error of 1 for a part whose calibration is stale.
        if max(self.sx_error, self.x_error) >= 1:
            return False
        # Turning it over takes two pulses. A qubit that keeps less would fail every job's check of its bits.
        return (1 - 2 * self.readout_error) * max(1 - 2 * self.sx_error, 0) ** 2 > _LEAST_CONTRAST


class Coupler(NamedTuple):
    """A native two-qubit gate (cz, ecr or cx) in the direction that the device offers it."""

    gate: str
    qubits: tuple[Index, Index]
    error: ErrorRate
    duration: Seconds


class Translation(NamedTuple):
    """What a Qiskit backend makes of a program, whose gates it may not have."""

    gates_and_depth: Callable[[Sequence[Op], tuple[int, ...]], tuple[int, int, int]]  # as in `NativeCost`
    couples_all: bool
    two_way: frozenset[tuple[int, int]]  # couplers whose gate needs no turning round


@dataclass(frozen=True, eq=False)
class Device(Stored):
    """Compared by identity, so that it is a cheap cache key; `fingerprint` compares calibrations."""

    name: str
    calibrated_at: str
    qubits: tuple[Qubit, ...]
    couplers: tuple[Coupler, ...]
    rep_delay: Seconds
    reset_duration: Seconds
    translation: Translation | None = None  # belongs to an open backend, and is in no snapshot

    unstored = ("translation",)

    @property
    def keeps_qubits(self) -> bool:
        """Whether a map's qubit i runs on qubit i. A choice would evade the noise that a user put there."""
        return self.translation is not None and self.translation.couples_all

    def works(self, qubit: int) -> bool:
        return self.keeps_qubits or self.qubits[qubit].alive

    @cached_property
    def links(self) -> tuple[dict[int, Coupler], ...]:
        """For each qubit, its working neighbours and the best coupler to each."""
        links: tuple[dict[int, Coupler], ...] = tuple({} for _ in self.qubits)
        for coupler in sorted(self.couplers, key=lambda each: -each.error):
            a, b = coupler.qubits
            if coupler.error < 1 and self.works(a) and self.works(b):
                links[a][b] = links[b][a] = coupler
        return links

    @property
    def two_qubit_gates(self) -> list[str]:
        return sorted({coupler.gate for coupler in self.couplers})

    @cached_property
    def fingerprint(self) -> str:
        return self.fingerprint_of(range(len(self.qubits)))

    def fingerprint_of(self, qubits: Sequence[int]) -> str:
        """Of the calibration of these qubits and of the couplers between them."""
        inside = set(qubits)
        couplers = [coupler for coupler in self.couplers if inside.issuperset(coupler.qubits)]
        # Spelled out, since cache keys hold the result: a field that is added or moved must not change it.
        of_qubits = [
            [
                q.t1,
                q.t2,
                q.sx_error,
                q.x_error,
                q.gate_duration,
                q.flip_to_one,
                q.flip_to_zero,
                q.readout_duration,
            ]
            for q in (self.qubits[qubit] for qubit in qubits)
        ]
        noise = json.dumps([of_qubits, [[c.gate, c.qubits, c.error, c.duration] for c in couplers]])
        return hashlib.blake2b(noise.encode(), digest_size=8).hexdigest()

    def to_json(self) -> dict[str, Any]:
        """Spelled out, since a study's keys hash the text."""
        return {
            "format": SNAPSHOT_FORMAT,
            "name": self.name,
            "calibrated_at": self.calibrated_at,
            "rep_delay": self.rep_delay,
            "reset_duration": self.reset_duration,
            "qubits": [qubit._asdict() for qubit in self.qubits],
            "couplers": [coupler._asdict() for coupler in self.couplers],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        check_format(stored["format"], SNAPSHOT_FORMAT)
        check_finite(stored)
        return super().from_json(stored)

    def check_whole(self) -> None:
        require(self.qubits, "it has no qubits")
        for gate, (a, b), _, _ in self.couplers:
            is_on_the_chip = a != b and max(a, b) < len(self.qubits)
            require(gate in ("cz", "ecr", "cx") and is_on_the_chip, "a coupler is damaged")
