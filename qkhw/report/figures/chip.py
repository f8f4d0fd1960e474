"""A chip with the tiles that ran side by side, and its dead parts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qkhw.devices import Device
from qkhw.maps.layering import Edge
from qkhw.report.figures.lattice import positions
from qkhw.report.figures.style import BLUE, FAINT, FULL_WIDTH, INK, MUTED, ORANGE, RED

_INCHES_PER_COUPLER = 0.36
_LARGEST_PLOT = np.array([8.0, 6.0])
# Fill, outline and number.
_QUBIT_COLOURS = {
    "first tile": (ORANGE, ORANGE, INK),
    "other tiles": (BLUE, BLUE, "white"),
    "idle": ("white", FAINT, MUTED),
    "dead": ("#fde8e0", RED, RED),
}


def picture(device: Device, tiles: Sequence[Sequence[int]], coupled: Sequence[Edge]) -> Figure:
    """`coupled` are the positions of a tile that are drawn as joined."""
    used = {frozenset((tile[a], tile[b])) for tile in tiles for a, b in coupled}
    edges = sorted({(min(coupler.qubits), max(coupler.qubits)) for coupler in device.couplers})
    places = positions(len(device.qubits), edges)
    tile_of = {qubit: number for number, tile in enumerate(tiles) for qubit in tile}

    def qubit_role(qubit: int) -> str:
        if qubit in tile_of:
            return "other tiles" if tile_of[qubit] else "first tile"
        return "idle" if device.qubits[qubit].alive else "dead"

    def coupler_role(a: int, b: int) -> str:
        if b not in device.links[a]:
            return "dead"
        return qubit_role(a) if {a, b} in used else "idle"

    low, high = places.min(axis=0) - 0.6, places.max(axis=0) + 0.6
    inches = min(_INCHES_PER_COUPLER, *(_LARGEST_PLOT / (high - low)))
    diameter = inches * 72 * 0.64  # in points
    figure = Figure((FULL_WIDTH, max(inches * (high - low)[1], 1.1) + 0.1))
    axes = figure.subplots()
    axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    axes.set_axis_off()
    legend = []
    for role, (fill, outline, ink) in _QUBIT_COLOURS.items():
        couplers = [places[[a, b]] for a, b in edges if coupler_role(a, b) == role]
        width = diameter * ({"idle": 0.1, "dead": 0.16}.get(role, 0.5))
        dashes = (0, (0.8, 0.5)) if role == "dead" else "-"
        axes.add_collection(LineCollection(couplers, colors=outline, lw=width, ls=dashes, zorder=1))
        qubits = [qubit for qubit in range(len(places)) if qubit_role(qubit) == role]
        axes.plot(*places[qubits].T, "o", mfc=fill, mec=outline, ms=diameter)
        for qubit in qubits:
            axes.annotate(
                str(qubit), places[qubit], color=ink, size=diameter * 0.42, ha="center", va="center_baseline"
            )
        if qubits or couplers:
            legend.append(Line2D([], [], marker="o", ms=9, mfc=fill, color=outline, ls=dashes, label=role))
    axes.legend(handles=legend, loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=3, labelspacing=0.9)
    return figure
