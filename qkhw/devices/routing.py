"""Laying a feature map onto a shape that the device's tiles can have."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import pi
from typing import NamedTuple

import rustworkx

from qkhw.devices.device import Device
from qkhw.devices.tiles import Shape, choose_tiles, line
from qkhw.errors import InputError
from qkhw.maps import Angle, FeatureMap, Gate, simplify

_SABRE_TRIALS = 8


class Routed(NamedTuple):
    """A map in one-qubit gates, cx and cz, between neighbouring positions of `shape`."""

    circuit: FeatureMap  # its qubits are the positions
    shape: Shape
    map_qubits: tuple[int, ...]  # the map's qubit that each position holds at the end


def route(
    feature_map: FeatureMap,
    device: Device,
    simplified: Callable[[Sequence[Gate]], tuple[Gate, ...]] = simplify,
) -> Routed:
    """Qubits that `simplified` leaves without a gate get no position, so the width can be 0.

    Raises InputError if the device has no place for the circuit.
    """
    gates = simplified([part for gate in simplified(feature_map.gates) for part in _decomposed(gate)])
    used = sorted({qubit for gate in gates for qubit in gate.qubits})
    gates = _relabelled(gates, used)
    if tree := _as_tree(gates, len(used), device):
        order, shape = tree
        gates = _relabelled(gates, order)
    else:
        order, swapped = _on_a_line(gates, len(used))
        shape, gates = line(len(used)), simplified(swapped)
    if not choose_tiles(device, shape, 1):
        raise InputError(
            f"{device.name} has no line of {len(used)} working qubits for this feature map; use fewer"
        )
    circuit = FeatureMap(len(used), feature_map.features, gates)
    return Routed(circuit, shape, tuple(used[qubit] for qubit in order))


def _as_tree(gates: Sequence[Gate], width: int, device: Device) -> tuple[list[int], Shape] | None:
    """The qubit at each position of a shape that needs no swaps, if there is one."""
    graph = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from(range(width))
    graph.add_edges_from_no_data(
        sorted({(min(g.qubits), max(g.qubits)) for g in gates if len(g.qubits) == 2})
    )
    if graph.num_edges() > width - rustworkx.number_connected_components(graph):  # a cycle
        return None
    order, shape = _walk(graph)
    return (order, shape) if shape == line(width) or choose_tiles(device, shape, 1) else None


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


def _on_a_line(gates: Sequence[Gate], width: int) -> tuple[list[int], list[Gate]]:
    """The qubit that ends at each position, and the gates with swaps between them."""
    held, routed = [-1] * width, []  # a position's qubit shows at its first gate
    last_pair: dict[frozenset[int], tuple[int, ...]] = {}
    for index, positions in _sabre(tuple(gate.qubits for gate in gates), width):
        if index is None:
            # A swap that starts the way the last cx ran cancels against it.
            a, b = last_pair.get(frozenset(positions), positions)
            routed += [Gate("cx", (a, b)), Gate("cx", (b, a)), Gate("cx", (a, b))]
            held[a], held[b] = held[b], held[a]
            continue
        last_pair[frozenset(positions)] = positions
        routed.append(gates[index]._replace(qubits=positions))
        for position, qubit in zip(positions, gates[index].qubits, strict=True):
            held[position] = qubit
    return held, routed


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
