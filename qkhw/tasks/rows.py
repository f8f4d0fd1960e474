"""The labelled rows that kernels are scored on and heads are fitted to, and ways to divide them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from qkhw.stored import Index, Indices, Matrix, Positive, Vector, array_of, read, require, written

_FEWEST_DISTINCT_ROWS = 20


class Training(NamedTuple):
    """The rows that a model is fitted to, unscaled, and the settings of the fit."""

    X: Matrix
    y: Annotated[np.ndarray, array_of(None, 1)]
    groups: Indices
    C: Positive | None = None
    seed: Index = 0
    sample_weight: Vector | None = None  # as in `KnownRows`

    def take(self, rows: np.ndarray) -> "Training":
        weights = taken(self.sample_weight, rows)
        return self._replace(X=self.X[rows], y=self.y[rows], groups=self.groups[rows], sample_weight=weights)

    def to_json(self) -> dict[str, Any]:
        return written(self)

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Training":
        found: Training = read(Training, stored)
        rows, weights = len(found.X), found.sample_weight
        require(
            rows == len(found.y) == len(found.groups), "its training rows and their labels differ in number"
        )
        require(weights is None or (len(weights) == rows and weights.min() > 0), "a row's weight is damaged")
        return found


@dataclass(frozen=True, eq=False)
class KnownRows:
    """`X` holds `train` training rows and then the validation rows, unscaled."""

    X: np.ndarray
    y: np.ndarray
    train: int
    seed: int = 0
    # Equal for rows that must not be used to predict each other. By default there are none.
    groups: np.ndarray | None = None
    # Positive factors on the weights that the task itself gives the rows. By default they are 1.
    sample_weight: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def validation(self) -> slice:
        """All the rows if there are too few for any to be set apart."""
        return slice(self.train if self.train < len(self) else 0, None)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        return distinct_rows(self.X)

    @cached_property
    def group_codes(self) -> np.ndarray:
        return group_codes(self.groups, len(self))

    def without_copies(self, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix, labels and groups of the rows that `distinct` keeps."""
        kept = self.distinct[0]
        return gram[kept][:, kept] if len(kept) < len(self) else gram, self.y[kept], self.group_codes[kept]

    @property
    def distinct_weights(self) -> np.ndarray | None:
        """The `sample_weight` of those rows."""
        return taken(self.sample_weight, self.distinct[0])

    def shared_among_copies(self, losses: np.ndarray) -> np.ndarray:
        """From the rows that `distinct` keeps to all rows, with the same sum."""
        stand_in = self.distinct[1]
        return (losses / np.bincount(stand_in))[stand_in]

    def among(self, rows: np.ndarray) -> "KnownRows":
        """Those of a mask."""
        train = int(rows[: self.train].sum())
        return KnownRows(
            self.X[rows],
            self.y[rows],
            train,
            self.seed,
            self.group_codes[rows],
            taken(self.sample_weight, rows),
        )

    def sample(self, most: int) -> np.ndarray:
        """A mask of about so many rows or fewer, with an even spread of the labels and whole groups."""
        return stratified_parts(self.y, -(-len(self) // most), self.seed, self.group_codes) == 0

    def training(self, with_validation: bool, C: float | None) -> Training:
        rows = slice(None if with_validation else self.train)
        return Training(
            self.X[rows], self.y[rows], self.group_codes[rows], C, self.seed, taken(self.sample_weight, rows)
        )


def taken(sample_weight: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if sample_weight is None else sample_weight[rows]


def or_ones(sample_weight: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if sample_weight is None else sample_weight


def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep and, for each row, the position of its stand-in among them.

    A row predicted from its own copy rewards kernels that memorise. Where most rows are copies, though,
    new rows will be too, and all are kept.
    """
    _, kept, stand_in = np.unique(X + 0.0, axis=0, return_index=True, return_inverse=True)
    if len(kept) == len(X) or len(kept) < max(_FEWEST_DISTINCT_ROWS, len(X) / 3):
        return np.arange(len(X)), np.arange(len(X))
    return kept, stand_in


def group_codes(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """The groups numbered from 0; without any, each row is its own."""
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def stratified_parts(y: np.ndarray, parts: int, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """The part that each row falls in. Unlike scikit-learn's splitters, this takes strata of any size.

    Rows are dealt out in the order of `y`, so every part gets an even spread of it.
    """
    if groups is not None:
        _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
        part = np.empty(len(y), dtype=int)
        part[np.sort(firsts)] = stratified_parts(y[np.sort(firsts)], parts, seed)
        return part[firsts][group_of]
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    part = np.empty(len(y), dtype=int)
    part[order] = np.arange(len(y)) % parts
    return part
