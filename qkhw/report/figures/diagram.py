"""Laying out a feature map as a circuit diagram, folded into rows as wide as the page. Lengths are pixels."""

import re
import textwrap
from typing import NamedTuple

from qkhw.maps import FeatureMap, Gate
from qkhw.maps.drawing import angle_text, gates_summary

_PAGE_WIDTH, _LEFT, _GAP = 940, 38, 10
_CHARACTER_WIDTH, _LINE_HEIGHT, _LEAST_WIDTH = 6.7, 13, 30
_CHARACTERS_PER_LINE, _MOST_LINES = 20, 4
_MOST_GATES = 400
# Of a wider map only the first qubits are drawn, with the gates among them.
_MOST_QUBITS, _QUBITS_OF_AN_EXCERPT = 16, 8
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Symbol(NamedTuple):
    gate: Gate
    angle: str
    lines: list[str]  # of the angle, cut short if it is very long

    @property
    def width(self) -> float:
        return max(_LEAST_WIDTH, 12 + _CHARACTER_WIDTH * max(map(len, self.lines), default=0))

    @property
    def height(self) -> float:
        return 24 + _LINE_HEIGHT * len(self.lines)


class Diagram(NamedTuple):
    rows: list[list[tuple[float, Symbol]]]  # each symbol with its centre
    qubits: int
    width: float
    pitch: float  # between wires
    left_out: int  # gates
    summary: str


def diagram(feature_map: FeatureMap) -> Diagram:
    qubits = feature_map.qubits if feature_map.qubits <= _MOST_QUBITS else _QUBITS_OF_AN_EXCERPT
    symbols = list(
        map(_symbol, [gate for gate in feature_map.gates if max(gate.qubits) < qubits][:_MOST_GATES])
    )
    rows: list[list[tuple[float, Symbol]]] = [[]]
    right = widest = float(_LEFT)
    for column in _columns(symbols, qubits):
        width = max(symbol.width for symbol in column) + _GAP
        if right + width + _GAP > _PAGE_WIDTH:
            rows.append([])
            right = _LEFT
        rows[-1] += [(round(right + width / 2), symbol) for symbol in column]
        right += width
        widest = max(widest, right)
    pitch = max((symbol.height for symbol in symbols), default=_LEAST_WIDTH) + _GAP
    return Diagram(
        rows,
        qubits,
        round(widest + _GAP),
        pitch,
        len(feature_map.gates) - len(symbols),
        gates_summary(feature_map),
    )


def _columns(symbols: list[Symbol], qubits: int) -> list[list[Symbol]]:
    """Each gate as early as it can go. A two-qubit gate also takes the wires that it crosses."""
    columns: list[list[Symbol]] = []
    free = [0] * qubits
    for symbol in symbols:
        top, bottom = min(symbol.gate.qubits), max(symbol.gate.qubits) + 1
        column = max(free[top:bottom])
        free[top:bottom] = [column + 1] * (bottom - top)
        if column == len(columns):
            columns.append([])
        columns[column].append(symbol)
    return columns


def _symbol(gate: Gate) -> Symbol:
    if gate.angle is None:
        return Symbol(gate, "", [])
    text = re.sub(r"(?<=x)\d+", lambda index: index[0].translate(_SUBSCRIPTS), angle_text(gate.angle))
    # Lines break before the sign of a term, but not before that of an exponent.
    text = re.sub(r"(?<=[^e(\s])([+-])", " \\1\N{NO-BREAK SPACE}", text).replace("-", "−").replace("*", "·")
    lines = textwrap.wrap(text, _CHARACTERS_PER_LINE, max_lines=_MOST_LINES, placeholder=" …")
    return Symbol(gate, text, lines)
