"""Choosing tiles: disjoint, well-calibrated patches of a chip that each hold one copy of a circuit."""

from functools import lru_cache

import numpy as np

from qkhw.devices.device import Device

# A tree: position i + 1 is coupled to the earlier position shape[i]. A line is (0, 1, 2, …).
Shape = tuple[int, ...]
# The physical qubit at each position of a shape.
Tile = tuple[int, ...]

_BEAM = 2000
# A tile is scored for a typical circuit, not for one map, so that rival maps meet the same tiles.
_GATES_PER_COUPLER, _PULSES_PER_QUBIT = 6, 8
_WORST_TO_MEDIAN_ERROR = 2.0


def line(width: int) -> Shape:
    return tuple(range(width - 1))


def choose_tiles(
    device: Device, shape: Shape, count: int | None = None, avoid: frozenset[Tile] = frozenset()
) -> tuple[Tile, ...]:
    """Up to `count` tiles, best first, with an idle qubit between any two; none if the shape does not fit."""
    if count == 1:
        shunned = {qubit for tile in avoid for qubit in tile}
        return next(((tile,) for _, tile in _placements(device, shape) if shunned.isdisjoint(tile)), ())
    kept = tuple(tile for tile in _packing(device, shape) if not any(set(tile) & set(bad) for bad in avoid))
    return kept[:count] or choose_tiles(device, shape, 1, avoid)


def typical_tile(device: Device, shape: Shape) -> Tile:
    """One of middling quality, for forecasts."""
    tiles = choose_tiles(device, shape)
    return tiles[len(tiles) // 2]


@lru_cache(maxsize=256)
def _placements(device: Device, shape: Shape) -> list[tuple[float, Tile]]:
    """Ways to lay the shape on working qubits and couplers, by rising error; a beam if they are many."""
    own = [qubit.readout_error + _PULSES_PER_QUBIT * qubit.sx_error for qubit in device.qubits]
    placements: list[tuple[float, Tile]] = [
        (own[q], (q,)) for q, qubit in enumerate(device.qubits) if qubit.alive
    ]
    for parent in shape:
        placements = sorted(
            (error + own[neighbour] + _GATES_PER_COUPLER * coupler.error, (*tile, neighbour))
            for error, tile in placements
            for neighbour, coupler in device.links[tile[parent]].items()
            if neighbour not in tile
        )[:_BEAM]
    return sorted(placements)


@lru_cache(maxsize=256)
def _packing(device: Device, shape: Shape) -> tuple[Tile, ...]:
    distinct = list(
        {frozenset(tile): (error, tile) for error, tile in reversed(_placements(device, shape))}.values()
    )
    if not distinct:
        return ()
    worst = _WORST_TO_MEDIAN_ERROR * np.median([error for error, _ in distinct])
    good = sorted(placement for placement in distinct if placement[0] <= worst)
    size = len(device.qubits)
    covers, near = np.zeros((len(good), size), np.float32), np.eye(size, dtype=np.float32)
    np.put_along_axis(covers, np.array([tile for _, tile in good]), 1, axis=1)
    for coupler in device.couplers:  # dead couplers too: they still carry crosstalk
        near[coupler.qubits] = near[coupler.qubits[::-1]] = 1
    clashes = (covers @ near @ covers.T > 0).astype(np.float32)
    # Taking the tile that rules out the fewest others packs about a third more than taking the best first.
    free, chosen = np.ones(len(good), np.float32), []
    while free.any():
        chosen.append(int(np.where(free, clashes @ free, np.inf).argmin()))
        free *= 1 - clashes[chosen[-1]]
    return tuple(good[index][1] for index in sorted(chosen))
