"""Which rows train, which validate and which are held out."""

from dataclasses import dataclass

import numpy as np

from qkhw.data.dealing import REST, UNUSED, deal_groups, deal_rows
from qkhw.data.groups import Grouping
from qkhw.errors import InputError
from qkhw.options import DataOptions

DEFAULT_ROWS = 100


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    validation: np.ndarray
    rest: np.ndarray  # rows that share no group with those two
    grouping: Grouping

    @property
    def known(self) -> np.ndarray:
        return np.concatenate([self.train, self.validation])


def split_rows(
    strata: np.ndarray, grouping: Grouping, options: DataOptions, *, leave_test: bool
) -> Split | None:
    """Split row indices, with no group on two sides. None if the groups are too few for that."""
    counts = np.bincount(strata)
    most = counts - 1 if leave_test else counts
    usual = np.maximum(2 * counts // 3, np.minimum(most, 2)) if leave_test else counts
    train, validation = _sizes(options, counts, int(usual.sum()), int(most.sum()))
    if options.split == "ordered":
        return _in_order(strata, grouping, train, validation, leave_test)

    weights = counts if options.split == "stratified" else np.ones(len(counts))
    if train + validation <= usual.sum():
        used = share_out(train + validation, weights, np.minimum(usual, 2 if validation else 1), usual)
    else:  # eat into every stratum's test rows alike
        used = share_out(train + validation, counts, usual, most)
    training = share_out(train, used, np.minimum(used, 1), used - (used > 1) * bool(validation))
    quotas = np.array([training, used - training])

    rng = np.random.default_rng(options.seed)
    if grouping.size == len(strata):
        sides = deal_rows(strata, quotas, rng)
    elif (dealt := deal_groups(strata, grouping.groups, quotas, rng, leave_test)) is None:
        return None
    else:
        sides = dealt
    # Shuffled, so that any first few training rows are a fair sample even if the file is sorted.
    train_rows, validation_rows = (rng.permutation(np.flatnonzero(sides == side)) for side in (0, 1))
    return Split(train_rows, validation_rows, np.flatnonzero(sides == REST), grouping)


def sample_rows(strata: np.ndarray, size: int, seed: int) -> np.ndarray:
    """The indices of a sample with the same shares of the strata, and all of them."""
    counts = np.bincount(strata)
    quota = share_out(size, counts, np.minimum(counts, 1), counts)
    return np.flatnonzero(deal_rows(strata, quota[None], np.random.default_rng(seed)) == 0)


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
    if validation == 0:  # the training rows take their place
        least_validation, train = 0, train or min(2 * DEFAULT_ROWS, usual)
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
        test = " and a test row" + " of each class" * (len(counts) > 1) if most < counts.sum() else ""
        raise InputError(
            f"{counts.sum():,} rows are too few for {train:,} training rows, {validation:,} validation "
            f"rows{test}; keep --train plus --validation within {most:,}."
        )
    return train, validation


def _in_order(
    strata: np.ndarray, grouping: Grouping, train: int, validation: int, leave_test: bool
) -> Split | None:
    sides = np.searchsorted([train, train + validation], np.arange(len(strata)), side="right")
    wanted = zip(("training", "validation", "test"), (train, validation, leave_test), strict=True)
    names = {side: name for side, (name, has_rows) in enumerate(wanted) if has_rows}
    for side, name in names.items():
        if set(strata[sides == side]) != set(strata):
            raise InputError(f"In file order the {name} rows lack a class; use --split balanced.")
    if grouping.ids:  # a group belongs to the side of its first row
        first_rows = np.unique(grouping.groups, return_index=True)[1]
        sides[sides != sides[first_rows][grouping.groups]] = UNUSED
        if any(len(set(strata[sides == side])) < min(len(set(strata)), 2) for side in names):
            return None
    first, second, rest = (np.flatnonzero(sides == side) for side in range(3))
    return Split(first, second, rest, grouping)
