"""What a circuit asks of the qubits that it is placed on."""

from typing import NamedTuple

from qkhw.maps.layering import Edge, groups_of

# The physical qubit at each position of a shape.
Tile = tuple[int, ...]

# Up to this width, a chip has many places for any shape that it has at all.
NARROW = 8


class Shape(NamedTuple):
    """Each group's positions are consecutive, and all but its first are coupled to an earlier one.

    Attributes:
        width: The number of positions.
        edges: The positions that must be coupled, the earlier first.
        home: Qubits that are known to hold it, for when no search finds others.
    """

    width: int
    edges: tuple[Edge, ...] = ()
    home: Tile = ()

    @property
    def is_line(self) -> bool:
        return self.edges == line(self.width).edges

    def groups(self) -> list["Shape"]:
        """Its unconnected parts in order, each numbered from 0."""
        return [
            Shape(
                len(group),
                tuple((a - group[0], b - group[0]) for a, b in self.edges if group[0] < b <= group[-1]),
            )
            for group in groups_of(self.width, self.edges)
        ]

    def joined(self) -> "Shape":
        """With each group hung on the last position before it: paths become one line."""
        coupled = {later for _, later in self.edges}
        links = [(at - 1, at) for at in range(1, self.width) if at not in coupled]
        return Shape(self.width, tuple(sorted([*self.edges, *links])))


def line(width: int) -> Shape:
    """A program without qubits takes one all the same."""
    return Shape(max(width, 1), tuple((at, at + 1) for at in range(width - 1)))
