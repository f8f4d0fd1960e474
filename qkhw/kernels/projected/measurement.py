"""Between a Gram matrix and the rows that have to be measured for it, each once in every basis."""

from collections.abc import Mapping, Sequence

import numpy as np

from qkhw.devices import Program
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.mitigation import (
    Estimate,
    Mitigation,
    extrapolated,
    frequencies,
    inverse_confusions,
    pooled,
    readout_flips,
)
from qkhw.kernels.projected.bloch import AXES, exact_expectations
from qkhw.kernels.projected.distances import gaussian, gaussian_errors
from qkhw.scheduler import Coverage, Request, Sample


class Bases:
    """Rows with equal angles are one input."""

    def __init__(
        self, wanted: GramRequest, programs: Mapping[str, Program], gamma: float, mitigation: Mitigation
    ) -> None:
        self._wanted, self._gamma, self._mitigation, self._program = wanted, gamma, mitigation, programs["Z"]
        self._rows = wanted.rows
        if wanted.columns is not None and wanted.column_expectations is None:
            self._rows = np.vstack([wanted.rows, wanted.columns])
        angles, self._input_of = self._program.inputs(self._rows)
        singly = np.arange(len(angles))[:, None]
        # A state that no feature turns is the same for all rows, and not worth a shot.
        self.requests = [
            Request(programs[axis], angles, singly, wanted.shots) for axis in AXES if angles.size
        ]

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        if not coverages:
            exact = exact_expectations(self._wanted.feature_map, self._wanted.rows)
            width = len(exact if self._wanted.columns is None else self._wanted.columns)
            return Gram.noiseless(np.ones((len(exact), width)), exact)
        # A qubit without gates is not measured, and stays in |0⟩.
        values, variances, raw = np.zeros(
            (3, len(self.requests[0].rows), self._wanted.feature_map.qubits, len(AXES))
        )
        values[..., AXES.index("Z")] = raw[..., AXES.index("Z")] = 1
        measured = self._program.map_qubits
        for axis, by_scale in enumerate(coverages):
            values[:, measured, axis], variances[:, measured, axis] = self._mitigated(by_scale)
            raw[:, measured, axis] = _raw(by_scale[0])
        rows, columns = self._sides(Estimate(values, variances))
        raw_rows, raw_columns = self._sides(Estimate(raw, variances))
        matrix = gaussian(self._gamma, rows.values, None if columns is None else columns.values)
        return Gram(
            matrix,
            gaussian_errors(self._gamma, matrix, rows, columns),
            gaussian(self._gamma, raw_rows.values, None if raw_columns is None else raw_columns.values),
            shots=float(np.mean([by_scale[0].mean_shots for by_scale in coverages])),
            expectations=rows.values,
        )

    def _sides(self, by_input: Estimate) -> tuple[Estimate, Estimate | None]:
        wanted = self._wanted
        rows, columns = (
            Estimate(by_input.values[inputs], by_input.variances[inputs])
            for inputs in np.split(self._input_of, [len(wanted.rows)])
        )
        if (known := wanted.column_expectations) is not None:
            return rows, Estimate(known, np.zeros_like(known))
        return rows, None if wanted.columns is None else columns

    def _mitigated(self, by_scale: Sequence[Coverage]) -> Estimate:
        """One axis, as (inputs, positions)."""
        corrected = [[self._corrected(sample) for sample in coverage.samples] for coverage in by_scale]
        by_position = []
        for at in range(self._program.width):
            estimates = [
                pooled(
                    coverage.samples,
                    [Estimate(values[:, at], variances[:, at]) for values, variances in own],
                    len(coverage.missing),
                )
                for coverage, own in zip(by_scale, corrected, strict=True)
            ]
            by_position.append(extrapolated(estimates, self._mitigation.folds, self._mitigation.fit))
        return Estimate(*np.transpose(by_position, (1, 2, 0)))

    def _corrected(self, sample: Sample) -> Estimate:
        """Each sample by the calibration rows of its own job and tiles."""
        shots = sample.result.shots
        ones = sample.counts / shots
        # Half a shot either way, so that a qubit which always read the same is not taken as certain.
        smoothed = (sample.counts + 0.5) / (shots + 1)
        variances = smoothed * (1 - smoothed) / shots
        if self._mitigation.readout:
            up, down = readout_flips(sample.result.readout)
            to_one = inverse_confusions(up.values, down.values)[sample.tiles, :, 1]
            gain = to_one[..., 1] - to_one[..., 0]
            ones = to_one[..., 0] + gain * ones
            of_calibration = (1 - ones) ** 2 * up.variances[sample.tiles] + ones**2 * down.variances[
                sample.tiles
            ]
            variances = gain**2 * (variances + of_calibration)
        return Estimate(1 - 2 * ones, 4 * variances)


def _raw(coverage: Coverage) -> np.ndarray:
    samples, inputs = coverage.samples, len(coverage.missing)
    by_position = zip(*(sample.counts.T for sample in samples), strict=True)
    return 1 - 2 * np.column_stack([frequencies(samples, counts, inputs) for counts in by_position])
