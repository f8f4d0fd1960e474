"""From the counts of overlaps to a Gram matrix."""

from collections.abc import Sequence

import numpy as np

from qkhw.devices import Program
from qkhw.kernels.fidelity.corrections import readout_weights, rescaled, steadied, weighted_frequency
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.mitigation import Estimate, Mitigation, extrapolated, frequencies, pooled, readout_flips
from qkhw.kernels.pairs import Pairs
from qkhw.scheduler import Coverage, Request, Sample


class Entries:
    """The all-zero counts of each pair, corrected and pooled."""

    def __init__(self, wanted: GramRequest, program: Program, mitigation: Mitigation) -> None:
        self._mitigation = mitigation
        # Rescaling makes the diagonal 1 by definition.
        pairs = Pairs(wanted, program, with_diagonal=not mitigation.rescale)
        request = Request(program, pairs.angles, pairs.rows, wanted.shots, reversible=True)
        self._matrix, self.requests = pairs.matrix, [request] if len(pairs.rows) else []

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        if not coverages:
            return Gram.noiseless(self._matrix(np.empty(0), 1.0))
        (by_scale,), entries = coverages, len(self.requests[0].rows)
        estimates = [
            pooled(each.samples, [self._corrected(sample) for sample in each.samples], entries)
            for each in by_scale
        ]
        estimate = extrapolated(estimates, self._mitigation.folds, self._mitigation.fit)
        samples = by_scale[0].samples
        raw = frequencies(samples, [sample.counts[:, 0] for sample in samples], entries)
        return Gram(
            self._matrix(estimate.values, 1.0),
            self._matrix(np.sqrt(estimate.variances), 0.0),
            self._matrix(raw, float(np.mean([_raw_diagonal(sample) for sample in samples]))),
            float(np.mean([sample.layout.expected_survival[sample.tiles].mean() for sample in samples])),
            by_scale[0].mean_shots,
        )

    def _corrected(self, sample: Sample) -> Estimate:
        """Each sample by the calibration rows of its own job and tiles."""
        result, tile_of = sample.result, sample.tiles
        tiles, outcomes = result.counts.shape[1:]
        weights = readout_weights(*readout_flips(sample)) if self._mitigation.readout else np.ones((tiles, 1))
        read = slice(weights.shape[1])
        estimate = weighted_frequency(sample.counts[:, read], result.shots, weights[tile_of])
        if not self._mitigation.rescale:
            return estimate
        counts, shots = _diagonal_counts(sample)
        diagonal = weighted_frequency(counts[:, read], shots, weights)
        diagonal = steadied(diagonal, sample.layout.expected_survival)
        return rescaled(estimate, Estimate(*(each[tile_of] for each in diagonal)), outcomes - 1)


def _diagonal_counts(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows that check a tile are overlaps of an input with itself. Their counts and shots, by tile."""
    rows, tiles = np.nonzero(~sample.layout.is_entry)
    counts = np.zeros(sample.result.counts.shape[1:], int)
    np.add.at(counts, tiles, sample.result.counts[rows, tiles].astype(int))
    return counts, np.bincount(tiles, minlength=len(counts)) * sample.result.shots


def _raw_diagonal(sample: Sample) -> float:
    counts, shots = _diagonal_counts(sample)
    return (counts[:, 0] / shots)[sample.tiles].mean()
