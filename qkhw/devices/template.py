"""The overlap template U†(x′)·U(x): compiled once for a map, so that an entry is only a row of angles."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from qkhw.devices.device import Device
from qkhw.devices.native import Op, folded, mirrored, to_native
from qkhw.devices.routing import route
from qkhw.devices.tiles import Shape, Tile, choose_tiles, line
from qkhw.errors import InputError
from qkhw.maps import Angle, FeatureMap, Gate


class Overlap(NamedTuple):
    """The native gates before the barrier, which take x, and after it, which take x′."""

    forward: list[Op]
    mirror: list[Op]


@dataclass(frozen=True)
class Template:
    """A feature map routed onto the positions of a tile."""

    routed: FeatureMap
    shape: Shape
    _overlaps: dict[Any, Overlap] = field(default_factory=dict, compare=False, repr=False)

    @property
    def width(self) -> int:
        return self.routed.qubits

    @cached_property
    def entangles(self) -> bool:
        return any(len(gate.qubits) == 2 for gate in self.routed.gates)

    @cached_property
    def angles(self) -> list[Angle]:
        """The angle of each slot."""
        return [gate.angle for gate in self.routed.gates if gate.angle and gate.depends_on_data]

    @cached_property
    def key(self) -> str:
        """Names the circuit whatever its slots hold: counts are keyed by this and the angles."""
        gates = [gate[:2] if gate.depends_on_data else gate for gate in self.routed.gates]
        return hashlib.blake2b(repr(gates).encode(), digest_size=16).hexdigest()

    def overlap(self, device: Device, tile: Tile, fold: int = 1) -> Overlap:
        """The native circuit on one tile. Tiles differ only in their couplers' gates and directions."""
        couplers = {}
        for a, b in sorted({gate.qubits for gate in self.routed.gates if len(gate.qubits) == 2}):
            coupler = device.links[tile[a]][tile[b]]
            direction = sorted((a, b)) if coupler.gate == "cz" else map(tile.index, coupler.qubits)
            couplers[frozenset((a, b))] = (coupler.gate, tuple(direction))
        variant = (fold, *couplers.values())
        if variant not in self._overlaps:
            forward = folded(to_native(self.routed.gates, couplers), fold)
            self._overlaps[variant] = Overlap(forward, mirrored(forward))
        return self._overlaps[variant]

    def fits(self, device: Device, tile: Tile) -> bool:
        """Whether the tile's qubits and couplers still work under this calibration."""
        linked = all(tile[parent] in device.links[tile[child]] for child, parent in enumerate(self.shape, 1))
        return linked and device.qubits[tile[0]].alive

    def to_json(self) -> dict[str, Any]:
        return {"routed": self.routed.to_json(), "shape": self.shape}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Template:
        return Template(FeatureMap.from_json(stored["routed"]), tuple(stored["shape"]))


@lru_cache(maxsize=256)
def compile_map(feature_map: FeatureMap, device: Device) -> Template:
    """Only qubits that matter to the kernel are kept, so a constant kernel has width 0."""
    shape, gates = route(feature_map.gates, device)
    width = len(shape) + 1 if gates else 0
    if not choose_tiles(device, shape, 1):
        raise InputError(
            f"{device.name} has no line of {width} working qubits for this feature map; use fewer"
        )
    return Template(FeatureMap(width, feature_map.features, gates), shape)


@lru_cache(maxsize=64)
def readout_template(width: int) -> Template:
    """One RX per position: the row π·eᵢ against the row 0 prepares a 1 at position i alone."""
    gates = tuple(Gate("rx", (position,), Angle.feature(position)) for position in range(width))
    return Template(FeatureMap(width, width, gates), line(width))
