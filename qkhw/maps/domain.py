"""Where a map's angles are defined, and how a row from beyond is brought back there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from qkhw.maps.angle import Angle, Call
from qkhw.maps.feature_map import FeatureMap, unchecked_angles
from qkhw.stored import Floats, Stored, require

_SHARES_TO_CENTRE = (0, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1)
_HALVINGS = 60


class Restriction(NamedTuple):
    """A call that some numbers leave undefined."""

    call: Angle
    pole: Angle | None  # its argument, if it runs to infinity where that is 0


def restrictions(feature_map: FeatureMap) -> list[Restriction]:
    found, calls = (
        dict[Call, Restriction](),
        [call for each in feature_map.data_angles for call in each.calls],
    )
    while calls:
        calls = list({id(call): call for call in calls}.values())  # gates may share a long one
        for call in calls:
            if restriction := _restriction(call):
                found[call] = restriction
        calls = [inner for call in calls for argument in call.arguments for inner in argument.calls]
    return list(found.values())


def are_defined(angles: Sequence[Angle], rows: np.ndarray) -> np.ndarray:
    """For each row, whether all the angles are."""
    return np.isfinite(unchecked_angles(angles, rows)).all(axis=1)


@dataclass(frozen=True)
class Domain(Stored):
    """What the known rows show of a map's domain: their range, and one of them near their middle."""

    low: Floats
    high: Floats
    centre: Floats

    @classmethod
    def of(cls, feature_map: FeatureMap, rows: np.ndarray) -> Self | None:
        """None for a map that takes any row, or none of these."""
        if not restrictions(feature_map) or not len(rows := rows[are_defined(feature_map.data_angles, rows)]):
            return None
        centre = rows[((rows - rows.mean(axis=0)) ** 2).sum(axis=1).argmin()]
        return cls(*(tuple(each.tolist()) for each in (rows.min(axis=0), rows.max(axis=0), centre)))

    def held(self, feature_map: FeatureMap, rows: np.ndarray) -> np.ndarray:
        """Rows that have angles stay as they are. In the others, the features at fault are drawn in.

        They stop at the domain's edge. Beside a pole angles mean nothing, so there they join the known rows.
        """
        angles = feature_map.data_angles
        if (inside := are_defined(angles, rows)).all():
            return rows
        given, limited = rows[~inside], restrictions(feature_map)
        at_fault = np.zeros(given.shape, bool)
        for call, _ in limited:
            at_fault[:, sorted(call.features)] |= ~are_defined([call], given)[:, None]
        found, near = np.tile(self.centre, (len(given), 1)), given.clip(self.low, self.high)
        for share in reversed(_SHARES_TO_CENTRE):  # a call on several features can fail within their ranges
            tried = np.where(at_fault, near + share * (self.centre - near), given)
            found = np.where(are_defined(angles, tried)[:, None], tried, found)
        beside_poles = {feature for _, pole in limited if pole for feature in pole.features}
        for feature in sorted(set(np.flatnonzero(at_fault.any(axis=0)).tolist()) - beside_poles):
            _move_to_edge([each for each in angles if feature in each.features], found, feature, given)
        rows = rows.copy()
        rows[~inside] = found
        return rows

    def check_whole(self) -> None:
        ranges = zip(self.low, self.centre, self.high, strict=True)
        require(all(low <= centre <= high for low, centre, high in ranges), "a centre is out of its range")


def _restriction(call: Call) -> Restriction | None:
    whole, (argument, *others) = Angle((((call,), 1.0),)), call.arguments
    if call.function in ("arcsin", "arccos", "log"):
        return Restriction(whole, argument if call.function == "log" else None)
    if call.function != "power":
        return None
    if others[0].features:
        return Restriction(whole, argument) if argument.features or argument.evaluate(()) <= 0 else None
    if (exponent := others[0].evaluate(())) < 0:
        return Restriction(whole, argument)
    return None if exponent.is_integer() else Restriction(whole, None)


def _move_to_edge(angles: Sequence[Angle], rows: np.ndarray, feature: int, wanted: np.ndarray) -> None:
    """In place: one feature goes as far towards the `wanted` rows' as the angles allow."""
    tried, beyond = rows.copy(), wanted[:, feature]
    for _ in range(_HALVINGS):
        middle = tried[:, feature] = (rows[:, feature] + beyond) / 2
        fits = are_defined(angles, tried)
        rows[fits, feature], beyond = middle[fits], np.where(fits, beyond, middle)
