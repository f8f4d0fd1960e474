"""What runs on a tile: compiled once for a map, so that each measurement is only a row of angles."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from qkhw.devices.device import Device
from qkhw.devices.native import Op, folded, inverted, to_native
from qkhw.devices.shapes import Shape, Tile
from qkhw.devices.summary import Summary
from qkhw.maps import Angle, FeatureMap, Gate, angle_table
from qkhw.maps.layering import edges_of


class Section(NamedTuple):
    """The part of a program between two barriers. It takes its angles from one input."""

    circuit: FeatureMap  # routed: its qubits are the tile's positions
    is_inverted: bool = False
    # Leaves out the circuit's constant last turns, for a program in which they would cancel.
    is_open_ended: bool = False

    @property
    def angles(self) -> list[Angle]:
        """The angle of each slot."""
        return self.circuit.data_angles


class NativeProgram(NamedTuple):
    """A program on one tile, in the gates that the device has there."""

    sections: tuple[tuple[Op, ...], ...]
    device: Device
    tile: Tile
    source: Program

    @property
    def summary(self) -> Summary:
        return self.source.summary

    def __hash__(self) -> int:
        """The simulators look it up at every call, and a wide one has thousands of gates."""
        return hash((self.source, self.tile))


@dataclass(frozen=True)
class Program:
    """Gates on the positions of a tile, with slots for angles. Every position is measured at the end.

    It is run with a table of `angles`, of shape (inputs, slots), and with `rows`, of shape (rows, sections).
    A row names the input that fills each section's slots, so N inputs can make N² rows at no cost in memory.

    Attributes:
        sections: In the order in which they run. Each takes its slots from the first columns of the table.
        shape: How the tile's positions must be coupled.
        summary: The counts that are wanted. A device's full outcomes are kept beside them.
        label: Says in an export what was measured.
        map_qubits: The feature map's qubit that each position holds when it is measured, where that matters.
        groups: Sets of positions that no gate joins, if each is to have a summary of its own.
    """

    sections: tuple[Section, ...]
    shape: Shape
    summary: Summary
    label: str = ""
    map_qubits: tuple[int, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    _native: dict[Any, tuple[tuple[Op, ...], ...]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Programs key the caches of costs, which every tile of every job looks up."""
        return hash(self.sections)

    @property
    def width(self) -> int:
        return self.sections[0].circuit.qubits

    @cached_property
    def angles(self) -> list[Angle]:
        """What each of the first section's slots holds, as a function of the features."""
        return self.sections[0].angles

    def inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table of angles for these rows of features, without repeats, and each row's place in it."""
        table = angle_table(self.angles, X) + 0.0  # -0.0 would make another cache key than 0.0
        return np.unique(table, axis=0, return_inverse=True)

    @property
    def parts(self) -> tuple[tuple[int, ...], ...]:
        """The positions of each summary: its groups, or else the whole tile."""
        return self.groups or (tuple(range(self.width)),)

    @cached_property
    def outcomes_of_parts(self) -> list[slice]:
        """Where each part's counts lie among all."""
        ends = np.cumsum([0, *(len(self.summary.patterns(len(part))) for part in self.parts)])
        return list(map(slice, ends[:-1], ends[1:]))

    def tally(self, bits: np.ndarray) -> np.ndarray:
        """As `Summary.tally`, for one part after another."""
        return np.concatenate([self.summary.tally(bits[..., list(part)]) for part in self.parts], axis=-1)

    @property
    def calibration(self) -> Summary:
        """That of the rows which calibrate its readout."""
        return Summary.MARGINALS if self.groups else self.summary

    @cached_property
    def coupled(self) -> list[tuple[int, ...]]:
        """The positions of its two-qubit gates."""
        gates = (gate for section in self.sections for gate in section.circuit.gates)
        return sorted({gate.qubits for gate in gates if len(gate.qubits) == 2})

    @cached_property
    def undoes_itself(self) -> bool:
        """Whether it is one section and then its inverse."""
        return self.sections[1:] == (self.sections[0]._replace(is_inverted=True),)

    @property
    def has_check_rows(self) -> bool:
        """Whether a row with one input throughout must give the first outcome, and so can check a tile."""
        return self.undoes_itself and self.summary is Summary.LONE_ONES

    @property
    def costed_sections(self) -> tuple[int, ...]:
        """For each section, one with the same pulses: an inverse costs what its original does."""
        return (0, 0) if self.undoes_itself else tuple(range(len(self.sections)))

    def on(self, device: Device, tile: Tile, fold: int = 1) -> NativeProgram:
        """With every two-qubit gate run `fold` times. Tiles differ only in their couplers."""
        couplers = {}
        for a, b in self.coupled:
            coupler = device.links[tile[a]][tile[b]]
            direction = tuple(map(tile.index, coupler.qubits))
            if device.translation is None and coupler.gate == "cz":
                direction = tuple(sorted(direction))
            elif device.translation and coupler.qubits in device.translation.two_way:
                direction = ()
            couplers[frozenset((a, b))] = (coupler.gate, direction)
        variant = (fold, *couplers.values())
        if variant not in self._native:
            lowered = {
                at: folded(
                    to_native(self.sections[at].circuit.gates, couplers, self.sections[at].is_open_ended),
                    fold,
                )
                for at in set(self.costed_sections)
            }
            self._native[variant] = tuple(
                tuple(inverted(lowered[at]) if section.is_inverted else lowered[at])
                for section, at in zip(self.sections, self.costed_sections, strict=True)
            )
        return NativeProgram(self._native[variant], device, tile, self)

    def fits(self, device: Device, tile: Tile) -> bool:
        """Whether the qubits and couplers that it uses there still work under this calibration."""
        linked = all(tile[a] in device.links[tile[b]] for a, b in self.coupled)
        return linked and all(map(device.works, tile))

    def to_json(self) -> dict[str, Any]:
        sections = [
            {
                "circuit": each.circuit.to_json(),
                "inverted": each.is_inverted,
                "open_ended": each.is_open_ended,
            }
            for each in self.sections
        ]
        return {
            "sections": sections,
            "summary": self.summary.value,
            "label": self.label,
            "map_qubits": list(self.map_qubits),
            "groups": self.groups,
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Program:
        sections = tuple(
            Section(FeatureMap.from_json(each["circuit"]), each["inverted"], each["open_ended"])
            for each in stored["sections"]
        )
        circuit = sections[0].circuit
        shape = Shape(circuit.qubits, tuple(edges_of(circuit.gates)))
        groups = tuple(map(tuple, stored.get("groups", ())))
        return Program(
            sections, shape, Summary(stored["summary"]), stored["label"], tuple(stored["map_qubits"]), groups
        )


@lru_cache(maxsize=64)
def readout_program(width: int, summary: Summary = Summary.LONE_ONES) -> Program:
    """One RX per position, where an input of π prepares a 1. For lone ones it has an overlap's form."""
    gates = tuple(Gate("rx", (position,), Angle.feature(position)) for position in range(width))
    there = Section(FeatureMap(width, width, gates), is_open_ended=summary is Summary.LONE_ONES)
    sections = (there, there._replace(is_inverted=True)) if there.is_open_ended else (there,)
    return Program(sections, Shape(width), summary, "readout calibration")
