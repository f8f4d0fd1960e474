"""Laying a feature map onto a shape that the device's tiles can have."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import pi
from typing import NamedTuple

from qkhw.devices.device import Device
from qkhw.devices.placement import couplers_among, patch, working_qubits
from qkhw.devices.shapes import NARROW, Shape, Tile, line
from qkhw.devices.tiles import choose_tiles
from qkhw.errors import InputError
from qkhw.maps import Angle, FeatureMap, Gate, simplify
from qkhw.maps.layering import Edge, edges_of, graph_of, relabelled, walk

# Swaps along a line cost little more than on the chip's own graph up to here, and a line has many tiles.
_WIDEST_ON_A_LINE = 24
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
    gates = decomposed(feature_map.gates, simplified)
    used = sorted({qubit for gate in gates for qubit in gate.qubits})
    gates, width = relabelled(gates, used), len(used)
    if width > (working := len(working_qubits(device))):
        raise InputError(
            f"this feature map uses {width} qubits, and {device.name} has {working} that work; "
            + (
                f"search or train with --qubits {working} or fewer, or use a larger device"
                if working
                else "its readout and gates are too noisy"
            )
        )
    around = patch(device, feature_map.qubits)
    homes = [tuple(used), *([tuple(around[q] for q in used)] if len(around) == feature_map.qubits else [])]
    if found := _without_swaps(gates, width, device, homes):
        order, shape = found
        gates = relabelled(gates, order)
    else:
        order, swapped, shape = _with_swaps(gates, width, device)
        gates = simplified(swapped)
    circuit = FeatureMap(width, feature_map.features, gates)
    return Routed(circuit, shape, tuple(used[qubit] for qubit in order))


def decomposed(
    gates: Sequence[Gate], simplified: Callable[[Sequence[Gate]], tuple[Gate, ...]]
) -> tuple[Gate, ...]:
    """In one-qubit gates, cx and cz."""
    return simplified([part for gate in simplified(gates) for part in _decomposed(gate)])


def _without_swaps(
    gates: Sequence[Gate], width: int, device: Device, homes: Sequence[Tile]
) -> tuple[list[int], Shape] | None:
    """The qubit at each position of a shape that the device has. `homes` may hold the gates."""
    edges = edges_of(gates)

    def holds(home: Tile) -> bool:
        return working_qubits(device).issuperset(home) and all(
            home[a] in device.links[home[b]] for a, b in edges
        )

    order, shape = _shape_of(width, edges, next(filter(holds, homes), ()))
    has_ring = len(shape.joined().edges) >= shape.width
    is_packed = width <= NARROW and device.translation is None
    if is_packed and has_ring and choose_tiles(device, line(width), 1):  # a line has more tiles
        return None
    if max(map(graph_of(width, edges).degree, range(width)), default=0) > max(map(len, device.links)):
        return None
    return (order, shape) if choose_tiles(device, shape, 1) else None


def _shape_of(width: int, edges: Sequence[Edge], home: Tile) -> tuple[list[int], Shape]:
    order = walk(graph_of(width, edges))
    position = {qubit: at for at, qubit in enumerate(order)}
    placed = sorted((min(position[a], position[b]), max(position[a], position[b])) for a, b in edges)
    return order, Shape(max(width, 1), tuple(placed), home and tuple(home[qubit] for qubit in order))


def _with_swaps(gates: Sequence[Gate], width: int, device: Device) -> tuple[list[int], Sequence[Gate], Shape]:
    """The qubit that ends at each position, the gates with swaps between them, and their shape."""
    if width <= _WIDEST_ON_A_LINE and choose_tiles(device, line(width), 1):
        return *_swapped(gates, width, line(width).edges), line(width)
    if len(home := patch(device, width)) < width:
        raise InputError(
            f"{device.name} has no place for this feature map's {width} qubits and their two-qubit gates, "
            f"since only {len(home)} of its own are connected; use fewer, or another device"
        )
    held, swapped = _swapped(gates, width, tuple(couplers_among(device, home)))
    order, shape = _shape_of(width, edges_of(swapped), home)
    return [held[at] for at in order], relabelled(swapped, order), shape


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


def _swapped(gates: Sequence[Gate], width: int, couplers: tuple[Edge, ...]) -> tuple[list[int], list[Gate]]:
    held, routed = [-1] * width, []  # a position's qubit shows at its first gate
    last_pair: dict[frozenset[int], tuple[int, ...]] = {}
    for index, positions in _sabre(tuple(gate.qubits for gate in gates), width, couplers):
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
def _sabre(
    targets: tuple[tuple[int, ...], ...], width: int, couplers: tuple[Edge, ...]
) -> list[tuple[int | None, tuple[int, ...]]]:
    """Qiskit's routing of gates on these qubits: (gate index, or None for a swap; positions) in order."""
    from qiskit import QuantumCircuit
    from qiskit.circuit import Gate as OpaqueGate
    from qiskit.transpiler import CouplingMap, Layout
    from qiskit.transpiler.passes import SabreLayout

    skeleton = QuantumCircuit(width)
    for index, qubits in enumerate(targets):
        skeleton.append(OpaqueGate("opaque", len(qubits), [], label=str(index)), qubits)
    trials = {"swap_trials": _SABRE_TRIALS, "layout_trials": _SABRE_TRIALS}
    facts = {}
    if width > _WIDEST_ON_A_LINE:  # no random layout of so many qubits keeps neighbours together
        own = walk(graph_of(width, (pair for pair in targets if len(pair) == 2)))
        along = dict(zip(own, walk(graph_of(width, couplers)), strict=True))
        starts = [list(range(width)), [along[qubit] for qubit in range(width)]]
        facts["sabre_starting_layouts"] = [Layout.from_intlist(each, *skeleton.qregs) for each in starts]
    coupling = CouplingMap(sorted([*couplers, *(pair[::-1] for pair in couplers)]))
    routed = SabreLayout(coupling, seed=0, **trials)(skeleton, facts)
    position = {qubit: index for index, qubit in enumerate(routed.qubits)}
    return [
        (None if step.name == "swap" else int(step.label), tuple(position[qubit] for qubit in step.qubits))
        for step in routed.data
    ]
