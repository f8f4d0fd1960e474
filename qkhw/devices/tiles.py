"""Choosing tiles: disjoint, well-calibrated sets of qubits that each hold one copy of a circuit."""

from functools import lru_cache
from statistics import median

import numpy as np

from qkhw.devices.device import Device
from qkhw.devices.placement import (
    best_placement,
    coupler_error,
    placements,
    qubit_errors,
    tile_error,
    working_qubits,
)
from qkhw.devices.shapes import NARROW, Shape, Tile

_WORST_TO_MEDIAN_ERROR = 2.0
# Beyond this, a beam's placements all lie in the chip's best corner, and leave nothing to pack.
_WIDEST_PACKED = 24


@lru_cache(maxsize=1024)
def choose_tiles(
    device: Device, shape: Shape, count: int | None = None, avoid: frozenset[Tile] = frozenset()
) -> tuple[Tile, ...]:
    """Up to `count` tiles without the qubits of `avoid`; none if the shape does not fit.

    A connected shape's tiles come best first, with an idle qubit between any two.
    Unconnected groups go anywhere.
    """
    free = working_qubits(device).difference(*avoid)
    is_at_home = bool(shape.home) and free.issuperset(shape.home)
    is_at_home = is_at_home and all(shape.home[a] in device.links[shape.home[b]] for a, b in shape.edges)
    homeless = shape._replace(home=())
    if device.keeps_qubits and shape.home:
        return (shape.home,) if is_at_home else ()
    if device.translation:  # nothing is known of its crosstalk, and a simulator would take all tiles as one
        count = count or 1
    if len(shape.groups()) > 1 or not shape.edges:
        tiles = _scattered(device, homeless, count, free, thorough=not is_at_home)
    elif shape.width > _WIDEST_PACKED:
        tiles = _one_by_one(device, homeless, count, free, thorough=not is_at_home)
    else:
        packed = () if count == 1 else tuple(filter(free.issuperset, _packing(device, homeless)))[:count]
        tiles = packed or tuple(tile for _, tile in placements(device, homeless, free)[:1])
    return tiles or ((shape.home,) if is_at_home else ())


def typical_tile(device: Device, shape: Shape) -> Tile:
    """One of middling quality, for forecasts."""
    tiles = choose_tiles(device, shape)
    return tiles[len(tiles) // 2]


@lru_cache(maxsize=256)
def _packing(device: Device, shape: Shape) -> tuple[Tile, ...]:
    every = placements(device, shape, working_qubits(device))
    distinct = list({frozenset(tile): (error, tile) for error, tile in reversed(every)}.values())
    if not distinct:
        return ()
    worst = _WORST_TO_MEDIAN_ERROR * np.median([error for error, _ in distinct])
    good = sorted(placement for placement in distinct if placement[0] <= worst)
    covers = np.zeros((len(good), len(device.qubits)), np.float32)
    np.put_along_axis(covers, np.array([tile for _, tile in good]), 1, axis=1)
    clashes = (covers @ _near(device) @ covers.T > 0).astype(np.float32)

    # Taking the tile that rules out the fewest others packs about a third more than taking the best first.
    free, chosen = np.ones(len(good), np.float32), []
    while free.any():
        chosen.append(int(np.where(free, clashes @ free, np.inf).argmin()))
        free *= 1 - clashes[chosen[-1]]
    return tuple(good[index][1] for index in sorted(chosen))


def _near(device: Device) -> np.ndarray:
    """Which qubits are neighbours, or the same. Dead couplers count: they still carry crosstalk."""
    near = np.eye(len(device.qubits), dtype=np.float32)
    for coupler in device.couplers:
        near[coupler.qubits] = near[coupler.qubits[::-1]] = 1
    return near


def _one_by_one(
    device: Device, shape: Shape, count: int | None, free: frozenset[int], thorough: bool
) -> tuple[Tile, ...]:
    tiles: list[Tile] = []
    while len(tiles) != count and (tile := best_placement(device, shape, free, thorough and not tiles)):
        if tiles and not _is_good(device, shape, tile):
            break
        tiles.append(tile)
        free -= set(np.flatnonzero(_near(device)[list(tile)].any(axis=0)).tolist())
    return tuple(tiles)


def _scattered(
    device: Device, shape: Shape, count: int | None, free: frozenset[int], thorough: bool
) -> tuple[Tile, ...]:
    groups = shape.groups()
    for copies in range(min(len(free) // shape.width, count or len(free)), 0, -1):
        for snug in (False, True):
            tiles = _dealt(device, groups, copies, free, snug, thorough and copies == 1)
            if tiles and (copies == 1 or all(_is_good(device, shape, tile) for tile in tiles)):
                return tiles
    # Large groups can stand in each other's way although they would fit end to end.
    whole = best_placement(device, shape.joined(), free, thorough)
    return (whole,) if whole else ()


def _dealt(
    device: Device, groups: list[Shape], copies: int, free: frozenset[int], snug: bool, thorough: bool
) -> tuple[Tile, ...]:
    """The largest groups first, to each copy in turn, so that the tiles come out alike.

    If `snug`, a group goes where it strands the fewest qubits, and not where the error is least.
    """

    def free_neighbours(tile: Tile) -> int:
        return sum(other in free for qubit in tile for other in device.links[qubit])

    working = working_qubits(device)
    # A place that was passed over never becomes free again.
    unseen = {group: iter(placements(device, group, working)) for group in groups if group.width <= NARROW}
    parts: list[list[Tile]] = [[()] * len(groups) for _ in range(copies)]
    for at in sorted(range(len(groups)), key=lambda at: -groups[at].width):
        for own in parts:
            group, found = groups[at], None
            if group.width <= NARROW:
                is_snug = snug and group.edges
                places = placements(device, group, working) if is_snug else unseen[group]
                options = (tile for _, tile in places if free.issuperset(tile))
                found = min(options, key=free_neighbours, default=None) if is_snug else next(options, None)
            if not (found := found or best_placement(device, group, free, thorough)):
                return ()
            own[at] = found
            free = free.difference(found)
    return tuple(sum(own, ()) for own in parts)


def _is_good(device: Device, shape: Shape, tile: Tile) -> bool:
    of_qubit, of_coupler = _median_errors(device)
    typical = shape.width * of_qubit + len(shape.edges) * of_coupler
    return tile_error(device, shape, tile) <= _WORST_TO_MEDIAN_ERROR * typical


@lru_cache(maxsize=16)
def _median_errors(device: Device) -> tuple[float, float]:
    couplers = [coupler_error(device, a, b) for a, links in enumerate(device.links) for b in links]
    return median(qubit_errors(device)), median(couplers or [0])
