"""The same circuit with its two-qubit gates in few layers, and the graph that they span."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import rustworkx

from qkhw.maps.gate import Gate

Edge = tuple[int, int]


def layered(gates: Sequence[Gate]) -> tuple[Gate, ...]:
    """Each gate as early as commuting lets it go, so that a ladder of RZZ takes two layers at any width."""
    gates = _with_parities_fused(gates)
    axis_of: dict[int, str] = {}  # that the qubit's latest run of commuting gates shares
    start: dict[int, int] = defaultdict(int)  # of that run
    end: dict[int, int] = defaultdict(int)
    taken: set[tuple[int, int]] = set()  # (qubit, layer)
    places = []
    for gate in gates:
        for qubit, axis in gate.axes.items():
            if axis_of.get(qubit) != axis:
                axis_of[qubit], start[qubit] = axis, end[qubit]
        a, b = gate.qubits[0], gate.qubits[-1]
        layer = max(start[a], start[b])
        if a != b:
            while (a, layer) in taken or (b, layer) in taken:
                layer += 1
            taken |= {(a, layer), (b, layer)}
            end[a], end[b] = max(end[a], layer + 1), max(end[b], layer + 1)
        places.append((layer, a != b))
    return tuple(gates[at] for at in sorted(range(len(gates)), key=places.__getitem__))


def edges_of(gates: Iterable[Gate]) -> list[Edge]:
    """The pairs of qubits that share a gate, the lower first."""
    return sorted({(min(gate.qubits), max(gate.qubits)) for gate in gates if len(gate.qubits) == 2})


def graph_of(qubits: int, edges: Iterable[Sequence[int]]) -> rustworkx.PyGraph:
    graph = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from(range(qubits))
    graph.add_edges_from_no_data([(a, b) for a, b in edges])
    return graph


def groups_of(qubits: int, edges: Iterable[Sequence[int]]) -> list[list[int]]:
    """The sets of qubits that no edge joins to another, each in rising order."""
    return sorted(map(sorted, rustworkx.connected_components(graph_of(qubits, edges))))


def walk(graph: rustworkx.PyGraph) -> list[int]:
    """The qubits depth first, from a leaf of each group that has one: a path comes out end to end."""
    order: dict[int, None] = {}
    for first in sorted(graph.node_indices(), key=lambda qubit: graph.degree(qubit) > 1):
        stack = [first]
        while stack:
            if (qubit := stack.pop()) not in order:
                order[qubit] = None
                stack += sorted(graph.neighbors(qubit))
    return list(order)


def relabelled(gates: Iterable[Gate], order: Sequence[int]) -> tuple[Gate, ...]:
    """The gates on the qubits of `order`, which become 0, 1, …."""
    position = {qubit: index for index, qubit in enumerate(order)}
    return tuple(
        Gate(name, tuple(position[qubit] for qubit in qubits), angle)
        for name, qubits, angle in gates
        if qubits[0] in position
    )


def _with_parities_fused(gates: Sequence[Gate]) -> list[Gate]:
    """CX, RZ, CX is how Qiskit writes an RZZ. Only as one gate is it seen to commute with its neighbours."""
    kept: dict[int, Gate] = {}
    on_qubit: dict[int, list[int]] = defaultdict(list)  # the keys of the kept gates there, in order
    for at, gate in enumerate(gates):
        control, target = on_qubit[gate.qubits[0]], on_qubit[gate.qubits[-1]]
        if (
            gate.name == "cx"
            and len(target) > 1
            and control[-1:] == target[-2:-1]
            and kept[target[-2]] == gate
            and kept[target[-1]].name == "rz"
        ):
            angle = kept.pop(target.pop()).angle
            kept[target[-1]] = Gate("rzz", gate.qubits, angle)
            continue
        kept[at] = gate
        for qubit in gate.qubits:
            on_qubit[qubit].append(at)
    return list(kept.values())
