"""Which rows train, which validate and which are held out."""

from dataclasses import dataclass

import numpy as np

from qkhw.data.options import DataOptions
from qkhw.errors import InputError

DEFAULT_ROWS = 100
_MIN_DISTINCT_ROWS = 20


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    validation: np.ndarray
    rest: np.ndarray
    notes: list[str]


def split_rows(y: np.ndarray, groups: np.ndarray, options: DataOptions, *, leave_test: bool) -> Split:
    """Split row indices. `groups` numbers the rows from 0 so that identical ones share a number."""
    counts = np.bincount(y)
    most = counts - 1 if leave_test else counts
    usual = np.maximum(2 * counts // 3, np.minimum(most, 2)) if leave_test else counts
    train, validation = _sizes(options, counts, int(usual.sum()), int(most.sum()))
    if options.split == "ordered":
        return _in_order(y, train, validation, leave_test)

    weights = counts if options.split == "stratified" else np.ones(len(counts))
    if train + validation <= usual.sum():
        used = share_out(train + validation, weights, np.minimum(usual, 2), usual)
    else:  # eat into every class's test rows alike
        used = share_out(train + validation, counts, usual, most)
    training = share_out(train, used, np.minimum(used, 1), used - (used > 1))
    quotas = np.array([training, used - training])

    rng = np.random.default_rng(options.seed)
    distinct, notes = int(groups.max()) + 1, []
    sides = None
    if max(_MIN_DISTINCT_ROWS, len(y) / 10) <= distinct < len(y):
        sides = _deal_groups(y, groups, quotas, rng)
    if sides is not None:
        if train + validation == len(y):
            sides[sides == 2] = 0  # groups that fitted nowhere are not wasted
        notes.append(
            f"{distinct:,} of {len(y):,} rows are distinct; identical rows stay on one side of the split."
        )
    else:
        sides = _deal_rows(y, quotas, rng)
        if distinct < len(y):
            notes.append(
                f"Only {distinct:,} of {len(y):,} rows are distinct, too few to keep copies together."
            )
    # Shuffled, so that any first few training rows are a fair sample even if the file is sorted.
    train_rows, validation_rows = (rng.permutation(np.flatnonzero(sides == side)) for side in (0, 1))
    return Split(train_rows, validation_rows, np.flatnonzero(sides == 2), notes)


def sample_rows(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """The indices of a sample with the same class shares, and every class in it."""
    counts = np.bincount(y)
    quota = share_out(size, counts, np.minimum(counts, 1), counts)
    return np.flatnonzero(_deal_rows(y, quota[None], np.random.default_rng(seed)) == 0)


def share_out(total: int, weights: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole shares of `total` in proportion to `weights`, each within its bounds."""
    shares = least.copy()
    for _ in range(min(total, most.sum()) - shares.sum()):
        shares[np.argmax(np.where(shares < most, weights / (shares + 0.5), -1))] += 1
    return shares


def _sizes(options: DataOptions, counts: np.ndarray, usual: int, most: int) -> tuple[int, int]:
    least_train, least_validation = int((counts > 0).sum()), int((counts > 1).sum())

    def beside(given: int, least: int) -> int:
        return max(least, min(DEFAULT_ROWS, max(usual - given, (most - given) // 2)))

    train, validation = options.train, options.validation
    if train is None:
        half = max(least_train, min(DEFAULT_ROWS, (usual + 1) // 2))
        train = half if validation is None else beside(validation, least_train)
    if validation is None:
        rest = max(least_validation, min(DEFAULT_ROWS, usual - train))
        validation = rest if options.train is None else beside(train, least_validation)
    if train < least_train or validation < least_validation:
        raise InputError(
            f"There are {least_train} classes; give --train and --validation at least that many rows."
        )
    if train + validation > most:
        test = " and a test row of each class" if most < counts.sum() else ""
        raise InputError(
            f"{counts.sum():,} rows are too few for {train:,} training rows, {validation:,} validation "
            f"rows{test}; keep --train plus --validation within {most:,}."
        )
    return train, validation


def _in_order(y: np.ndarray, train: int, validation: int, leave_test: bool) -> Split:
    first, second, rest = np.split(np.arange(len(y)), [train, train + validation])
    for name, rows in [("training", first), ("validation", second), *[("test", rest)] * leave_test]:
        if set(y[rows]) != set(y):
            raise InputError(f"In file order the {name} rows lack a class; use --split balanced.")
    return Split(first, second, rest, [])


def _deal_rows(y: np.ndarray, quotas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's side: a row of `quotas` (sides × classes), or one beyond them for the rest."""
    sides = np.full(len(y), len(quotas))
    for code, quota in enumerate(quotas.T):
        chosen = rng.permutation(np.flatnonzero(y == code))[: quota.sum()]
        sides[chosen] = np.repeat(np.arange(len(quotas)), quota)
    return sides


def _deal_groups(
    y: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """Like `_deal_rows` for whole groups, or None if they are too large to half fill every quota."""
    order = np.argsort(groups, kind="stable")
    bounds = np.concatenate([[0], np.cumsum(np.bincount(groups))])
    sides = np.full(len(y), len(quotas))
    room = quotas.copy()
    for group in rng.permutation(len(bounds) - 1):
        rows = order[bounds[group] : bounds[group + 1]]
        needed = np.bincount(y[rows], minlength=quotas.shape[1])
        for side in np.flatnonzero((needed <= room).all(axis=1))[:1]:
            sides[rows] = side
            room[side] -= needed
        if not room.any():
            break
    return sides if (2 * room <= quotas).all() else None
