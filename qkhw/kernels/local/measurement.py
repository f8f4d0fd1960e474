"""From the readings of each qubit after U†(x′)·U(x), in both orders of each pair, to a Gram matrix."""

from collections.abc import Sequence

import numpy as np

from qkhw import limits
from qkhw.devices import Program
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.marginals import mitigated_z, raw_z
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.pairs import Pairs
from qkhw.scheduler import Coverage, Request


class Returns:
    """The two orders share a pair's shots. Without two-qubit gates they are equal, and one takes them all."""

    def __init__(self, wanted: GramRequest, program: Program, mitigation: Mitigation) -> None:
        self._mitigation, self._qubits = mitigation, wanted.feature_map.qubits
        self._pairs = Pairs(wanted, program, with_diagonal=True)
        rows, self._orders = self._pairs.rows, 2 if program.coupled else 1
        readings = len(rows) * self._orders * program.width * len(mitigation.folds)
        limits.QUBIT_READINGS.check(readings, "The Gram matrix")
        # Each pair's rows, of which one on the diagonal has the same twice.
        self._row_of = np.arange(len(rows))[None]
        if program.coupled:
            rows, row_of = np.unique(np.vstack([rows, rows[:, ::-1]]), axis=0, return_inverse=True)
            self._row_of = row_of.reshape(2, -1)
        shots = -(-wanted.shots // self._orders)
        request = Request(program, self._pairs.angles, rows, shots, reversible=not program.coupled)
        self.requests = [request] if len(rows) else []

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        if not coverages:
            return Gram.noiseless(self._pairs.matrix(np.empty(0), 1.0))
        (by_scale,), matrix = coverages, self._pairs.matrix
        z, variances = mitigated_z(by_scale, self._mitigation)
        independent = np.where(self._row_of[0] == self._row_of[-1], 1, 2)
        errors = np.sqrt(variances.sum(axis=1)[self._row_of].mean(axis=0) / independent) / (2 * self._qubits)
        signal = np.mean([each.layout.expected_survival[each.tiles].mean() for each in by_scale[0].samples])
        return Gram(
            matrix(self._chances(z), 1.0),
            matrix(errors, 0.0),
            matrix(self._chances(raw_z(by_scale[0])), 1.0),
            float(1 + signal) / 2,
            by_scale[0].mean_shots * self._orders,
        )

    def _chances(self, z: np.ndarray) -> np.ndarray:
        """For each pair. A qubit without gates is not measured, and stays at 0."""
        return 1 - (1 - z).sum(axis=1)[self._row_of].mean(axis=0) / (2 * self._qubits)
