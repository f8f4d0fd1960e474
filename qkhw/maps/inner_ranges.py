"""Ranges for the features, within which a map with logarithms, roots or the like is defined."""

from collections.abc import Sequence

import numpy as np

from qkhw.maps.domain import Restriction, are_defined, restrictions
from qkhw.maps.feature_map import FeatureMap, unchecked_angles

_FIRST_GUESS = 0.5
_SIZES = np.concatenate([np.geomspace(0.001, 0.09, 12), np.arange(0.15, 10, 0.1), np.geomspace(11, 1e4, 200)])
_VALUES = np.array(sorted([*_SIZES, *-_SIZES], key=lambda value: abs(value - _FIRST_GUESS)))
_SWEEPS = 3
_STEPS = 0.75 / 2 ** np.arange(12)  # a range reaches up to their sum either way
_SAMPLES = 32


def inner_ranges(feature_map: FeatureMap) -> tuple[np.ndarray, np.ndarray] | None:
    """Each feature's lowest and highest value, as far as samples tell. None if no row is found to fit."""
    limited = restrictions(feature_map)
    of_feature = [
        [each for each in limited if at in each.call.features] for at in range(feature_map.features)
    ]
    if (row := _row_inside(limited, of_feature)) is None:
        return None
    rng, ends = np.random.default_rng(0), np.array([row, row])
    # Corners, where a domain is mostly left first, and points between them.
    shares = rng.random((2 * _SAMPLES, len(row)))
    shares = np.vstack([np.zeros(len(row)), np.ones(len(row)), shares[:_SAMPLES].round(), shares[_SAMPLES:]])
    for step in _STEPS:
        for (side, feature), _ in np.ndenumerate(ends):
            wider = ends.copy()
            wider[side, feature] += step if side else -step
            if _is_one_piece(of_feature[feature], wider[0] + shares * (wider[1] - wider[0])):
                ends = wider
    return ends[0], ends[1]


def is_broken_among(feature_map: FeatureMap, rows: np.ndarray) -> bool:
    """Whether some rows are outside the domain, or a pole lies between them."""
    return not _is_one_piece(restrictions(feature_map), rows)


def _row_inside(
    limited: Sequence[Restriction], of_feature: Sequence[Sequence[Restriction]]
) -> np.ndarray | None:
    """Each feature in turn takes the nearest value that leaves the fewest calls undefined."""
    row = np.full(len(of_feature), _FIRST_GUESS)
    for _ in range(_SWEEPS):
        for feature, own in enumerate(of_feature):
            if not are_defined(calls := [each.call for each in own], row[None])[0]:
                rows = np.tile(row, (len(_VALUES), 1))
                rows[:, feature] = _VALUES
                row = rows[np.isfinite(unchecked_angles(calls, rows)).sum(axis=1).argmax()]
    return row if are_defined([each.call for each in limited], row[None])[0] else None


def _is_one_piece(limited: Sequence[Restriction], rows: np.ndarray) -> bool:
    """Whether the rows are inside, and on one side of every pole."""
    signs = np.sign(unchecked_angles([pole for _, pole in limited if pole], rows))
    return bool(are_defined([each.call for each in limited], rows).all() and (signs == signs[0]).all())
