"""The trade-off between two things to minimise."""

from collections.abc import Sequence

import numpy as np

Point = tuple[float, float]


def front(points: Sequence[Point]) -> list[int]:
    """The points that no other beats in both, by rising first value. Of equal points, the earliest."""
    kept: list[int] = []
    for at in sorted(range(len(points)), key=points.__getitem__):
        if not kept or points[at][1] < points[kept[-1]][1]:
            kept.append(at)
    return kept


def pareto_order(points: Sequence[Point]) -> list[int]:
    """Front after front, and within a front the least crowded points first, as NSGA-II ranks them."""
    order: list[int] = []
    left = list(range(len(points)))
    while left:
        members = [left[at] for at in front([points[at] for at in left])]
        values = np.array([points[at] for at in members])
        room = np.full(len(members), np.inf)
        if len(members) > 2:
            room[1:-1] = (np.abs(values[2:] - values[:-2]) / np.ptp(values, axis=0)).sum(axis=1)
        order += [members[at] for at in np.argsort(-room, kind="stable")]
        left = [at for at in left if at not in members]
    return order
