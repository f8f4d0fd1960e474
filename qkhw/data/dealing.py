"""Dealing rows at random to the sides of a split. `quotas` holds the rows wanted, as sides × strata."""

import numpy as np

TRAIN, VALIDATION, REST, UNUSED = range(4)
_SMALL_GROUP = 3


def deal_rows(strata: np.ndarray, quotas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's side: a row of `quotas`, or one beyond them for the rest."""
    sides = np.full(len(strata), len(quotas))
    for code, quota in enumerate(quotas.T):
        chosen = rng.permutation(np.flatnonzero(strata == code))[: quota.sum()]
        sides[chosen] = np.repeat(np.arange(len(quotas)), quota)
    return sides


def deal_groups(
    strata: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator, leave_test: bool
) -> np.ndarray | None:
    """The same with no group on two sides, or None if there are too few groups."""
    sides = None
    if len(strata) <= _SMALL_GROUP * (groups.max() + 1):
        sides = _whole_groups(strata, groups, quotas, rng)
    if sides is None or (leave_test and set(strata[sides == REST]) != set(strata)):
        sides = _samples_of_groups(strata, groups, quotas, rng, leave_test)
    train, validation, test = (set(strata[sides == side]) for side in (TRAIN, VALIDATION, REST))
    can_be_tested = len(test) >= min(len(set(strata)), 2) or not leave_test
    can_be_validated = validation or not quotas[VALIDATION].any()
    return sides if train == set(strata) and can_be_validated and can_be_tested else None


def _whole_groups(
    strata: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """None if the groups are too large to half fill every quota."""
    order = np.argsort(groups, kind="stable")
    bounds = np.concatenate([[0], np.cumsum(np.bincount(groups))])
    # Where all rows are wanted, groups that fit nowhere are not wasted.
    sides = np.full(len(strata), TRAIN if quotas.sum() == len(strata) else REST)
    room = quotas.copy()
    for group in rng.permutation(len(bounds) - 1):
        rows = order[bounds[group] : bounds[group + 1]]
        needed = np.bincount(strata[rows], minlength=quotas.shape[1])
        for side in np.flatnonzero((needed <= room).all(axis=1))[:1]:
            sides[rows] = side
            room[side] -= needed
        if not room.any():
            break
    return sides if (2 * room <= quotas).all() else None


def _samples_of_groups(
    strata: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator, leave_test: bool
) -> np.ndarray:
    """A few rows from each of many groups teach more than all the rows of a few. The others go unused."""
    side_of_group = _sides_of_groups(strata, groups, quotas, rng, leave_test)
    sides = side_of_group[groups]
    if quotas.sum() == len(strata):
        return sides
    for (side, code), quota in np.ndenumerate(quotas):
        rows = rng.permutation(np.flatnonzero((sides == side) & (strata == code)))
        rows = rows[np.argsort(groups[rows], kind="stable")]
        place_in_group = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
        sides[rows[np.lexsort((rng.random(len(rows)), place_in_group))[quota:]]] = UNUSED
    return sides


def _sides_of_groups(
    strata: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator, leave_test: bool
) -> np.ndarray:
    """Stratum by stratum from the rarest, so that each side gets its share of the groups that hold it."""
    sides = np.full(groups.max() + 1, UNUSED)
    holders = [np.unique(groups[strata == code]) for code in range(quotas.shape[1])]
    for code in np.argsort([len(each) for each in holders], kind="stable"):
        quota, holding = quotas[:, code], holders[code]
        if not quota.any():
            continue
        # One group for each row wanted, up to half of the groups, but always enough to fill the quota.
        known = max(min(quota.sum() / len(holding), 0.5), quota.sum() / np.count_nonzero(strata == code))
        known = known if leave_test else 1.0
        shares = np.array([*(known * quota / quota.sum()), 1 - known])
        dealt = np.bincount(sides[holding], minlength=UNUSED + 1)[:UNUSED]
        for group in rng.permutation(holding[sides[holding] == UNUSED]):
            lacking = [side for side in (TRAIN, REST, VALIDATION) if shares[side] and not dealt[side]]
            sides[group] = lacking[0] if lacking else np.argmax(shares / (dealt + 0.5))
            dealt[sides[group]] += 1
    return sides
