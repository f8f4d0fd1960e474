"""From the counts of overlaps to a Gram matrix."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from qkhw.devices import Program
from qkhw.kernels.fidelity.corrections import readout_weights, rescaled, steadied, weighted_frequency
from qkhw.kernels.fidelity.factors import Factors, factors_of, located
from qkhw.kernels.fidelity.groups import copies_among, distinct_rows
from qkhw.kernels.fidelity.overlap import is_factorised
from qkhw.kernels.fidelity.products import stacked, times
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.mitigation import Estimate, Mitigation, extrapolated, frequencies, pooled, readout_flips
from qkhw.kernels.pairs import Pairs
from qkhw.scheduler import Coverage, Request, Sample, check_counts


class Entries:
    """The all-zero counts of each pair and each unconnected group, corrected, pooled and multiplied."""

    def __init__(self, wanted: GramRequest, program: Program, mitigation: Mitigation) -> None:
        self._wanted, self._program, self._mitigation = wanted, program, mitigation
        if by_landmarks := wanted.landmarks is not None:
            assert wanted.columns is not None
            wanted = wanted._replace(columns=wanted.columns[wanted.landmarks])
        # Rescaling makes the diagonal 1 by definition.
        self._pairs = pairs = Pairs(wanted, program, with_diagonal=not mitigation.rescale)
        request = Request(program, pairs.angles, pairs.rows, wanted.shots, True, needs_groups=by_landmarks)
        self.requests = [request] if len(pairs.rows) else []

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        if self._wanted.landmarks is not None:
            return self._by_landmarks(coverages[0] if coverages else ())
        if not coverages:
            return Gram.noiseless(self._pairs.matrix(np.empty(0), 1.0))
        (by_scale,), parts = coverages, self._program.parts
        # Counts that were stored before groups were counted apart give only the whole.
        is_split = all(
            sample.layout.pub.program.parts == parts for each in by_scale for sample in each.samples
        )
        has_factors = (
            is_split and self._wanted.columns is None and is_factorised(self._program, len(self._wanted.rows))
        )
        whole, factors = None, []
        for at, part in enumerate(self._of_parts(by_scale) if is_split else [self._pooled(by_scale, None)]):
            whole = part if whole is None else times(whole, part)
            factors += [self._factors(part, len(parts[at]))] if has_factors else []
        assert whole is not None
        values, variances = self._matrices(whole)
        samples = by_scale[0].samples
        raw = frequencies(
            samples, [_all_zeros(each, each.counts, each.result.shots) for each in samples], len(whole[0])
        )
        return Gram(
            values,
            np.sqrt(variances),
            self._pairs.matrix(raw, float(np.mean([_raw_diagonal(sample) for sample in samples]))),
            float(np.mean([sample.layout.expected_survival[sample.tiles].mean() for sample in samples])),
            by_scale[0].mean_shots,
            *(_with_errors(factors) if factors else (None, None)),
        )

    def _by_landmarks(self, by_scale: Sequence[Coverage]) -> Gram:
        """The errors of its entries go together, so they are left to those of the factors."""
        wanted, nothing = self._wanted, Estimate(np.empty(0), np.empty(0))
        columns = wanted.column_expectations
        assert columns is not None and wanted.columns is not None
        parts = self._of_parts(by_scale) if by_scale else [nothing] * columns.shape[1]
        landmarks = columns[wanted.landmarks].swapaxes(0, 1)
        widths = map(len, self._program.parts)
        found, errors = _with_errors(list(map(located, map(self._matrices, parts), landmarks, widths)))
        # A head has learnt a training row with its errors, and would misread a second estimate of it.
        copies, originals = copies_among(wanted.feature_map, wanted.rows, wanted.columns)
        found[copies], errors[copies] = columns[originals], 0
        values, shots = Factors().values(found, columns), by_scale[0].mean_shots if by_scale else 0.0
        return Gram(values, np.broadcast_to(np.nan, values.shape), values, 1.0, shots, found, errors)

    def _factors(self, by_pair: Estimate, qubits: int) -> Estimate:
        """Copies of a row share its entries, whose noise would otherwise pass for a signal."""
        firsts, places = self._distinct
        matrix = Estimate(*(each[np.ix_(firsts, firsts)] for each in self._matrices(by_pair)))
        return Estimate(*(each[places] for each in factors_of(matrix, qubits)))

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        return distinct_rows(self._wanted.feature_map, self._wanted.rows)

    def _matrices(self, by_pair: Estimate) -> Estimate:
        return Estimate(self._pairs.matrix(by_pair.values, 1.0), self._pairs.matrix(by_pair.variances, 0.0))

    def _of_parts(self, by_scale: Sequence[Coverage]) -> Iterator[Estimate]:
        return (self._pooled(by_scale, part) for part in range(len(self._program.parts)))

    def _pooled(self, by_scale: Sequence[Coverage], part: int | None) -> Estimate:
        """Of one part, or of the product of those that each sample has."""

        def of_sample(sample: Sample) -> Estimate:
            parts = range(len(sample.layout.pub.program.parts)) if part is None else [part]
            return reduce(times, (self._corrected(sample, each) for each in parts))

        estimates = [
            pooled(each.samples, list(map(of_sample, each.samples)), len(each.missing)) for each in by_scale
        ]
        return extrapolated(estimates, self._mitigation.folds, self._mitigation.fit)

    def _corrected(self, sample: Sample, part: int) -> Estimate:
        """Each sample by the calibration rows of its own job and tiles."""
        layout, result, program = sample.layout, sample.result, sample.layout.pub.program
        positions, first = list(program.parts[part]), program.outcomes_of_parts[part].start
        up, down = (each.values[:, positions] for each in readout_flips(sample))
        weights = readout_weights(up, down) if self._mitigation.readout else np.ones((len(up), 1))
        read = slice(first, first + weights.shape[1])
        # A lone group reads zeros nearly always, so half a shot either way would far overstate its errors.
        like_the_others = bool(program.groups)
        estimate = weighted_frequency(
            sample.counts[:, read], result.shots, weights[sample.tiles], like_the_others
        )
        if not self._mitigation.rescale:
            return estimate
        counts, shots = check_counts(layout, result.counts[..., read], result.shots)
        predicted = weights[:, 0] * ((1 - up).prod(axis=1) if program.groups else layout.expected_survival)
        diagonal = steadied(weighted_frequency(counts, shots, weights), predicted)
        by_entry = Estimate(*(each[sample.tiles] for each in diagonal))
        return rescaled(estimate, by_entry, len(positions), predicted[sample.tiles])


def _with_errors(factors: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    values, variances = map(stacked, zip(*factors, strict=True))
    return values, np.sqrt(variances)


def _all_zeros(sample: Sample, counts: np.ndarray, shots: int | np.ndarray) -> np.ndarray:
    """How many shots read zeros everywhere, as the groups' own counts suggest."""
    firsts = [outcomes.start for outcomes in sample.layout.pub.program.outcomes_of_parts]
    return counts[:, 0] * (counts[:, firsts[1:]].T / shots).prod(axis=0)


def _raw_diagonal(sample: Sample) -> float:
    counts, shots = check_counts(sample.layout, sample.result.counts, sample.result.shots)
    return (_all_zeros(sample, counts, shots) / shots)[sample.tiles].mean()
