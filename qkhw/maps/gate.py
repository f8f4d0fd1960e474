"""The gates that feature maps are made of."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, NamedTuple

from qkhw.maps.angle import Angle
from qkhw.stored import Index, by_hand

ROTATIONS = ("rx", "ry", "rz", *(f"r{first}{second}" for first in "xyz" for second in "xyz"))
GATE_WIDTHS = {"h": 1, "cx": 2, "cz": 2} | {name: len(name) - 1 for name in ROTATIONS}


class Gate(NamedTuple):
    """`h`, `cx`, `cz`, or the rotation exp(-i·angle·P/2) whose name spells P, a letter per qubit."""

    name: str
    qubits: tuple[Index, ...]
    angle: Annotated[Angle, by_hand(Angle.from_json)] | None = None

    @property
    def depends_on_data(self) -> bool:
        return self.angle is not None and bool(self.angle.features)

    @property
    def axes(self) -> Mapping[int, str]:
        """For each qubit, the operator that the gate commutes with there."""
        return _axes(self.name, self.qubits)


@lru_cache(maxsize=8192)  # a search asks about the same few gates a million times
def _axes(name: str, qubits: tuple[int, ...]) -> Mapping[int, str]:
    letters = {"h": "h", "cx": "zx", "cz": "zz"}.get(name) or name[1:]
    return dict(zip(qubits, letters, strict=True))
