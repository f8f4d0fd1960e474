"""A circuit's diagram as a figure. The report draws the same layout in HTML, where it can fold."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from qkhw.data.wording import counted
from qkhw.maps import FeatureMap
from qkhw.report.figures.diagram import Symbol, diagram
from qkhw.report.figures.style import BLUE, INK, MUTED

_PIXELS_IN_AN_INCH, _BETWEEN_ROWS, _NOTE_WIDTH = 96, 24, 260


def circuit(feature_map: FeatureMap) -> Figure:
    laid_out = diagram(feature_map)
    row_height = laid_out.pitch * laid_out.qubits + _BETWEEN_ROWS
    width, height = (
        max(laid_out.width, _NOTE_WIDTH * bool(laid_out.left_out)),
        row_height * len(laid_out.rows),
    )
    figure = Figure((width / _PIXELS_IN_AN_INCH, height / _PIXELS_IN_AN_INCH))
    figure.set_layout_engine("none")
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(0, width), ylim=(height, 0), frame_on=False, xticks=[], yticks=[]
    )
    for at, row in enumerate(laid_out.rows):
        wires = [at * row_height + laid_out.pitch * (qubit + 0.5) for qubit in range(laid_out.qubits)]
        axes.hlines(wires, 28, laid_out.width, color=MUTED, lw=0.6, zorder=0)
        for qubit, y in enumerate(wires):
            axes.text(2, y, f"q{qubit}", color=MUTED, va="center")
        for x, symbol in row:
            _gate(axes, symbol, x, wires[symbol.gate.qubits[0]], wires[symbol.gate.qubits[-1]])
    if laid_out.left_out:
        note = f"Not drawn: {counted(laid_out.left_out, 'more gate')}, of {feature_map.qubits} qubits"
        axes.text(2, height - 6, note, color=MUTED, size=7)
    return figure


def _gate(axes: Axes, symbol: Symbol, x: float, first: float, last: float) -> None:
    name, edge = symbol.gate.name, BLUE if symbol.gate.depends_on_data else MUTED

    def disc(y: float, radius: float, fill: str, text: str = "") -> None:
        axes.add_patch(Circle((x, y), radius, fc=fill, ec=INK, lw=0.8))
        axes.text(x, y, text, ha="center", va="center")

    axes.vlines(x, first, last, color=INK, lw=1, zorder=0)
    if name in ("cx", "cz"):
        disc(first, 4, INK)
        disc(last, *((9, "white", "+") if name == "cx" else (4, INK)))
        return
    corner = x - symbol.width / 2, first - symbol.height / 2
    axes.add_patch(Rectangle(corner, symbol.width, symbol.height, fc="white", ec=edge, lw=0.8))
    axes.text(x, first, "\n".join([name.upper(), *symbol.lines]), size=8, ha="center", va="center")
    if first != last:
        disc(last, 10, "white", name[-1].upper())
