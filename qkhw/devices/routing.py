"""Laying a feature map onto a shape that the device's tiles can have."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import pi

import rustworkx

from qkhw.devices.device import Device
from qkhw.devices.tiles import Shape, choose_tiles, line
from qkhw.maps import Angle, Gate, simplify

_SABRE_TRIALS = 8


def route(gates: Sequence[Gate], device: Device) -> tuple[Shape, tuple[Gate, ...]]:
    """The same kernel in one-qubit gates, cx and cz, between neighbouring positions of the shape returned."""
    gates = simplify([part for gate in simplify(gates) for part in _decomposed(gate)])
    used = sorted({qubit for gate in gates for qubit in gate.qubits})
    gates = _relabelled(gates, used)
    graph = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from(range(len(used)))
    graph.add_edges_from_no_data(
        sorted({(min(g.qubits), max(g.qubits)) for g in gates if len(g.qubits) == 2})
    )
    parts = rustworkx.number_connected_components(graph)
    if graph.num_edges() == len(used) - parts:  # no cycle
        order, shape = _walk(graph)
        if shape == line(len(used)) or choose_tiles(device, shape, 1):
            return shape, _relabelled(gates, order)
    return line(len(used)), simplify(list(_on_a_line(gates, len(used))))


def _decomposed(gate: Gate) -> list[Gate]:
    if gate.angle is None or len(gate.qubits) == 1:
        return [gate]

    def turns(direction: int) -> list[Gate]:
        return [
            Gate("h", (qubit,)) if axis == "x" else Gate("rx", (qubit,), Angle.constant(direction * pi / 2))
            for qubit, axis in gate.axes.items()
            if axis != "z"
        ]

    parity = Gate("cx", gate.qubits)
    return [*turns(1), parity, Gate("rz", gate.qubits[1:], gate.angle), parity, *turns(-1)]


def _relabelled(gates: Sequence[Gate], order: Sequence[int]) -> tuple[Gate, ...]:
    position = {qubit: index for index, qubit in enumerate(order)}
    return tuple(
        Gate(name, tuple(position[qubit] for qubit in qubits), angle) for name, qubits, angle in gates
    )


def _walk(forest: rustworkx.PyGraph) -> tuple[list[int], Shape]:
    """Depth first from a leaf of each tree, each tree hung on the last: paths come out as one line."""
    order: list[int] = []
    parents: list[int] = []
    for leaf in forest.node_indices():
        stack = [(leaf, len(order) - 1)] if forest.degree(leaf) <= 1 and leaf not in order else []
        while stack:
            qubit, parent = stack.pop()
            stack += [(other, len(order)) for other in sorted(forest.neighbors(qubit)) if other not in order]
            order.append(qubit)
            parents.append(parent)
    return order, tuple(parents[1:])


def _on_a_line(gates: Sequence[Gate], width: int) -> Iterator[Gate]:
    last_pair: dict[frozenset[int], tuple[int, ...]] = {}
    for index, qubits in _sabre(tuple(gate.qubits for gate in gates), width):
        if index is None:
            # A swap that starts the way the last cx ran cancels against it.
            first = last_pair.get(frozenset(qubits), qubits)
            yield from (Gate("cx", first), Gate("cx", first[::-1]), Gate("cx", first))
        else:
            last_pair[frozenset(qubits)] = qubits
            yield gates[index]._replace(qubits=qubits)


@lru_cache(maxsize=4096)
def _sabre(targets: tuple[tuple[int, ...], ...], width: int) -> list[tuple[int | None, tuple[int, ...]]]:
    """Qiskit's routing of gates on these qubits: (gate index, or None for a swap; positions) in order."""
    from qiskit import QuantumCircuit
    from qiskit.circuit import Gate as OpaqueGate
    from qiskit.transpiler import CouplingMap
    from qiskit.transpiler.passes import SabreLayout

    skeleton = QuantumCircuit(width)
    for index, qubits in enumerate(targets):
        skeleton.append(OpaqueGate("opaque", len(qubits), [], label=str(index)), qubits)
    trials = {"swap_trials": _SABRE_TRIALS, "layout_trials": _SABRE_TRIALS}
    routed = SabreLayout(CouplingMap.from_line(width), seed=0, **trials)(skeleton)
    position = {qubit: index for index, qubit in enumerate(routed.qubits)}
    return [
        (None if step.name == "swap" else int(step.label), tuple(position[qubit] for qubit in step.qubits))
        for step in routed.data
    ]
