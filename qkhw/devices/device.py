"""A device's calibration at one moment: all that compiling, costing and simulating need to know."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

SNAPSHOT_FORMAT = 1
_DEAD_READOUT_ERROR = 0.3


class Qubit(NamedTuple):
    """Errors are average gate infidelities, times are seconds, and None is a time not measured."""

    t1: float | None
    t2: float | None
    sx_error: float
    x_error: float
    gate_duration: float
    flip_to_one: float
    flip_to_zero: float
    readout_duration: float

    @property
    def readout_error(self) -> float:
        return (self.flip_to_one + self.flip_to_zero) / 2

    @property
    def alive(self) -> bool:
        # IBM reports an error of 1 for a part whose calibration is stale.
        return max(self.sx_error, self.x_error) < 1 and self.readout_error < _DEAD_READOUT_ERROR


class Coupler(NamedTuple):
    """A native two-qubit gate (cz, ecr or cx) in the direction that the device offers it."""

    gate: str
    qubits: tuple[int, int]
    error: float
    duration: float


@dataclass(frozen=True, eq=False)
class Device:
    """Compared by identity, so that it is a cheap cache key; `fingerprint` compares calibrations."""

    name: str
    calibrated_at: str
    qubits: tuple[Qubit, ...]
    couplers: tuple[Coupler, ...]
    rep_delay: float
    reset_duration: float

    @cached_property
    def links(self) -> tuple[dict[int, Coupler], ...]:
        """For each qubit, its working neighbours and the best coupler to each."""
        links: tuple[dict[int, Coupler], ...] = tuple({} for _ in self.qubits)
        for coupler in sorted(self.couplers, key=lambda each: -each.error):
            a, b = coupler.qubits
            if coupler.error < 1 and self.qubits[a].alive and self.qubits[b].alive:
                links[a][b] = links[b][a] = coupler
        return links

    @property
    def two_qubit_gates(self) -> list[str]:
        return sorted({coupler.gate for coupler in self.couplers})

    @cached_property
    def fingerprint(self) -> str:
        noise = json.dumps([self.qubits, self.couplers])
        return hashlib.blake2b(noise.encode(), digest_size=8).hexdigest()

    def to_json(self) -> dict[str, Any]:
        return {
            "format": SNAPSHOT_FORMAT,
            "name": self.name,
            "calibrated_at": self.calibrated_at,
            "rep_delay": self.rep_delay,
            "reset_duration": self.reset_duration,
            "qubits": [qubit._asdict() for qubit in self.qubits],
            "couplers": [coupler._asdict() for coupler in self.couplers],
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Device:
        if stored["format"] != SNAPSHOT_FORMAT:
            raise ValueError(
                f"its format is {stored['format']} and this qkhw reads {SNAPSHOT_FORMAT}; upgrade qkhw"
            )
        return Device(
            stored["name"],
            stored["calibrated_at"],
            tuple(Qubit(**qubit) for qubit in stored["qubits"]),
            tuple(Coupler(**{**each, "qubits": tuple(each["qubits"])}) for each in stored["couplers"]),
            stored["rep_delay"],
            stored["reset_duration"],
        )
