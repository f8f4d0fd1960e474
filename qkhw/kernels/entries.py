"""Between a Gram matrix and the distinct entries that have to be measured for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qkhw.backends import Backend
from qkhw.devices import Template
from qkhw.kernels.mitigation import (
    Estimate,
    Mitigation,
    extrapolated,
    readout_weights,
    rescaled,
    steadied,
    weighted_frequency,
)
from qkhw.maps import FeatureMap, angle_table
from qkhw.scheduler import Coverage, Request, Sample


class Wanted(NamedTuple):
    """K(rows, columns) at so many shots an entry; without columns, the rows against themselves."""

    feature_map: FeatureMap
    rows: np.ndarray
    columns: np.ndarray | None
    shots: int
    experiment: str = ""  # keeps apart counts that must not be pooled


@dataclass(frozen=True)
class Gram:
    """`values` are mitigated but unbiased: neither held to [0, 1] nor repaired."""

    values: np.ndarray
    errors: np.ndarray  # standard errors
    raw: np.ndarray  # the share of shots that read all zeros
    expected_diagonal: float = 1.0  # of `raw`, as calibration predicted it for the tiles used
    shots: float = 0.0  # the mean for a measured entry, which the cache can take above what was asked

    @staticmethod
    def noiseless(values: np.ndarray) -> "Gram":
        return Gram(values, np.broadcast_to(0.0, values.shape), values)

    @property
    def clipped(self) -> int:
        """How many values mitigation pushed out of [0, 1]."""
        return int(np.count_nonzero((self.values < -1e-12) | (self.values > 1 + 1e-12)))


class Entries:
    """Rows with equal angles are one input, and an entry and its transpose one pair."""

    def __init__(self, wanted: Wanted, template: Template, mitigation: Mitigation) -> None:
        self._template, self._mitigation, self._wanted = template, mitigation, wanted
        every_row = wanted.rows if wanted.columns is None else np.vstack([wanted.rows, wanted.columns])
        self._angles, inputs = np.unique(
            angle_table(template.angles, every_row) + 0.0, axis=0, return_inverse=True
        )
        left = inputs[: len(wanted.rows), None]
        right = left.T if wanted.columns is None else inputs[None, len(wanted.rows) :]
        size = len(self._angles)
        # Columns stay on the mirror side, where they are few. Between two columns the lower input goes first.
        swapped = (left > right) & np.isin(left, right) & np.isin(right, left)
        keys = np.where(swapped, right * size + left, left * size + right)
        # Rescaling makes the diagonal 1 by definition, and a constant kernel is 1 everywhere.
        self._measured = (left != right) | (not mitigation.rescale and template.width > 0)
        distinct, self._entry_of = np.unique(keys[self._measured], return_inverse=True)
        self._pairs = np.column_stack(np.divmod(distinct, size))

    def requests(self, tiles: int | None, backend: Backend) -> list[Request]:
        folds = self._mitigation.folds if len(self._pairs) else ()
        shots, experiment, twirled = self._wanted.shots, self._wanted.experiment, self._mitigation.twirling
        if twirled is None:
            twirled = self._template.entangles
            # A simulator only prices twirling, and a device that always twirls says so in its identity.
            experiment += "twirled" * (twirled and backend.paid)
        return [
            Request(self._template, self._angles, self._pairs, shots, fold, tiles, experiment, twirled)
            for fold in folds
        ]

    def gram(self, coverages: Sequence[Coverage]) -> Gram:
        if not coverages:
            return Gram.noiseless(np.ones(self._measured.shape))
        by_fold = [_pooled(coverage.samples, len(self._pairs), self._mitigation) for coverage in coverages]
        (estimate, raw, survival), folds = by_fold[0], self._mitigation.folds
        if len(folds) > 1:
            estimate = extrapolated([each[0] for each in by_fold], folds, self._mitigation.fit)

        def matrix(entries: np.ndarray, diagonal: float) -> np.ndarray:
            filled = np.full(self._measured.shape, diagonal)
            filled[self._measured] = entries[self._entry_of]
            return filled

        expected = np.mean(
            [each.layout.expected_survival[each.tiles].mean() for each in coverages[0].samples]
        )
        errors = matrix(np.sqrt(estimate.variances), 0.0)
        shots = sum(len(each.entries) * each.outcome.shots for each in coverages[0].samples) / len(raw)
        return Gram(matrix(estimate.values, 1.0), errors, matrix(raw, survival), float(expected), shots)


def _pooled(
    samples: Sequence[Sample], entries: int, mitigation: Mitigation
) -> tuple[Estimate, np.ndarray, float]:
    """The mitigated estimate, the raw one and the mean raw diagonal. Each sample is corrected by itself."""
    weight, value, variance, shots, zeros = np.zeros((5, entries))
    diagonals = []
    for sample in samples:
        outcome, is_diagonal = sample.outcome, ~sample.layout.is_entry
        tiles, outcomes = outcome.counts.shape[1:]
        tile_of, counts = sample.tiles, outcome.counts.reshape(-1, outcomes)[sample.slots]
        weights = readout_weights(outcome.readout) if mitigation.readout else np.ones((tiles, 1))
        read = slice(weights.shape[1])
        estimate = weighted_frequency(counts[:, read], outcome.shots, weights[tile_of])
        diagonal_counts = (outcome.counts * is_diagonal[..., None]).sum(axis=0)
        diagonal_shots = is_diagonal.sum(axis=0) * outcome.shots
        diagonals.append((diagonal_counts[:, 0] / diagonal_shots)[tile_of].mean())
        if mitigation.rescale:
            diagonal = weighted_frequency(diagonal_counts[:, read], diagonal_shots, weights)
            diagonal = steadied(diagonal, sample.layout.expected_survival)
            estimate = rescaled(estimate, Estimate(*(each[tile_of] for each in diagonal)), outcomes - 1)
        # Weighed by what the tile should give, not by what it gave, which would bias the mean.
        share = outcome.shots * sample.layout.expected_survival[tile_of] ** 2
        terms = (
            share,
            share * estimate.values,
            share**2 * estimate.variances,
            np.full(len(share), outcome.shots),
            counts[:, 0],
        )
        for total, term in zip((weight, value, variance, shots, zeros), terms, strict=True):
            total += np.bincount(sample.entries, term, entries)
    return Estimate(value / weight, variance / weight**2), zeros / shots, float(np.mean(diagonals))
