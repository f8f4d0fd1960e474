"""Finding well-calibrated qubits for one connected shape."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
import rustworkx

from qkhw.devices.device import Device
from qkhw.devices.shapes import Shape, Tile
from qkhw.maps.layering import Edge, graph_of, walk

# A tile is scored for a typical circuit, not for one map, so that rival maps meet the same tiles.
_GATES_PER_COUPLER, _PULSES_PER_QUBIT = 6, 8
_BEAM, _QUICK_BEAM = 2000, 200
_MOST_MATCHING_STEPS = 100_000
_MOST_ROUNDS_OF_CUTS, _MOST_BRANCHES = 60, 2000


@lru_cache(maxsize=16)
def qubit_errors(device: Device) -> list[float]:
    return [qubit.readout_error + _PULSES_PER_QUBIT * qubit.sx_error for qubit in device.qubits]


def coupler_error(device: Device, a: int, b: int) -> float:
    return _GATES_PER_COUPLER * device.links[a][b].error


def tile_error(device: Device, shape: Shape, tile: Tile) -> float:
    own = qubit_errors(device)
    return sum(own[q] for q in tile) + sum(coupler_error(device, tile[a], tile[b]) for a, b in shape.edges)


@lru_cache(maxsize=16)
def working_qubits(device: Device) -> frozenset[int]:
    return frozenset(filter(device.works, range(len(device.qubits))))


def couplers_among(device: Device, qubits: Tile) -> list[Edge]:
    """The working couplers between these qubits, by their places in `qubits`."""
    place = {qubit: at for at, qubit in enumerate(qubits)}
    pairs = ((at, place.get(other, -1)) for at, qubit in enumerate(qubits) for other in device.links[qubit])
    return sorted((a, b) for a, b in pairs if a < b)


@lru_cache(maxsize=1024)
def placements(
    device: Device, shape: Shape, free: frozenset[int], beam: int = _BEAM
) -> list[tuple[float, Tile]]:
    """Ways to lay the shape on free qubits, by rising error; a beam if they are many."""
    own, earlier = qubit_errors(device), defaultdict(list)
    for a, b in shape.edges:
        earlier[b].append(a)
    found: list[tuple[float, Tile]] = [(own[qubit], (qubit,)) for qubit in free]
    for position in range(1, shape.width):
        parent, *others = earlier[position]
        found = sorted(
            (error + own[neighbour] + _GATES_PER_COUPLER * coupler.error, (*tile, neighbour))
            for error, tile in found
            for neighbour, coupler in device.links[tile[parent]].items()
            if neighbour in free
            and neighbour not in tile
            and not (others and any(tile[other] not in device.links[neighbour] for other in others))
        )[:beam]
    return sorted(found)


@lru_cache(maxsize=1024)
def best_placement(device: Device, shape: Shape, free: frozenset[int], thorough: bool) -> Tile | None:
    """A beam walks into dead ends on large shapes. If `thorough`, slower methods then take over."""
    if shape.width > len(free):
        return None
    if found := placements(device, shape, free, _QUICK_BEAM):
        return found[0][1]
    if not thorough:
        return None
    qubits = tuple(sorted(free))
    places = (_best_line if shape.is_line else _any_match)(device, shape, qubits)
    return None if places is None else tuple(qubits[at] for at in places)


@lru_cache(maxsize=256)
def patch(device: Device, width: int) -> Tile:
    """So many connected qubits of low error, in rising order; or as many as the chip has."""
    own, working = qubit_errors(device), tuple(sorted(working_qubits(device)))
    if not working:
        return ()
    largest = max(
        rustworkx.connected_components(graph_of(len(working), couplers_among(device, working))), key=len
    )
    chosen: set[int] = set()
    reachable = {(first := min(sorted(working[at] for at in largest), key=own.__getitem__)): own[first]}
    while reachable and len(chosen) < width:
        chosen.add(best := min(reachable, key=reachable.__getitem__))
        del reachable[best]
        reachable |= {
            other: own[other] + coupler_error(device, best, other)
            for other in sorted(device.links[best].keys() - chosen)
        }
    return tuple(sorted(chosen))


def _any_match(device: Device, shape: Shape, qubits: Tile) -> list[int] | None:
    chip, wanted = graph_of(len(qubits), couplers_among(device, qubits)), graph_of(shape.width, shape.edges)
    matches = rustworkx.vf2_mapping(
        chip, wanted, subgraph=True, induced=False, id_order=False, call_limit=_MOST_MATCHING_STEPS
    )
    match = dict(next(matches, {}))
    return sorted(match, key=match.__getitem__) or None


def _best_line(device: Device, shape: Shape, qubits: Tile) -> list[int] | None:
    """An integer programme: choose n qubits and n − 1 couplers, at most two at a qubit, that close no ring.

    There are too many rings to list, so each is forbidden only once a solution has it.
    """
    from scipy.optimize import LinearConstraint, milp

    edges, own = couplers_among(device, qubits), qubit_errors(device)
    size, ends = len(qubits), np.array(edges, int).reshape(-1, 2)
    errors = [own[q] for q in qubits] + [coupler_error(device, qubits[a], qubits[b]) for a, b in edges]
    of_qubit, of_edge = np.split(np.eye(len(errors)), [size])
    touches = (ends[:, :, None] == np.arange(size)).any(axis=1).T
    rules = [
        LinearConstraint(of_qubit.sum(axis=0), shape.width, shape.width),
        LinearConstraint(of_edge.sum(axis=0), shape.width - 1, shape.width - 1),
        LinearConstraint(touches @ of_edge - 2 * of_qubit, ub=0),
        *(LinearConstraint(of_edge - of_qubit[end], ub=0) for end in ends.T),
    ]
    rings = _faces(size, edges)
    for _ in range(_MOST_ROUNDS_OF_CUTS):
        for ring in rings:  # fewer couplers than qubits, whichever of its qubits are chosen
            excess = np.isin(ends, ring).all(axis=1) @ of_edge - of_qubit[ring].sum(axis=0)
            rules.append(LinearConstraint(excess + of_qubit[ring], ub=0))
        limits = {"node_limit": _MOST_BRANCHES, "mip_rel_gap": 0.05}
        chosen = milp(errors, integrality=1, bounds=(0, 1), constraints=rules, options=limits).x
        if chosen is None:
            return None
        graph = graph_of(size, ends[chosen[size:] > 0.5].tolist())
        if not (rings := rustworkx.cycle_basis(graph)):
            return [at for at in walk(graph) if chosen[at] > 0.5]
    return None


def _faces(size: int, edges: list[Edge]) -> list[list[int]]:
    """The shortest ring through each coupler."""
    graph, rings = graph_of(size, edges), set()
    for a, b in edges:
        graph.remove_edge(a, b)
        if way := rustworkx.dijkstra_shortest_paths(graph, a, b):
            rings.add(tuple(sorted(way[b])))
        graph.add_edge(a, b, None)
    return [list(ring) for ring in sorted(rings)]
