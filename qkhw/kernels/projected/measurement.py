"""Between a Gram matrix and the rows that have to be measured for it, each once in every basis."""

from collections.abc import Mapping, Sequence

import numpy as np

from qkhw.devices import Program
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.marginals import mitigated_z, raw_z
from qkhw.kernels.mitigation import Estimate, Mitigation
from qkhw.kernels.projected.bases import AXES
from qkhw.kernels.projected.distances import Gaussian
from qkhw.kernels.singles import Singles
from qkhw.scheduler import Coverage, Request
from qkhw.simulate.exact import bloch_vectors


class Bases:
    """One request for each axis."""

    def __init__(
        self, wanted: GramRequest, programs: Mapping[str, Program], gaussian: Gaussian, mitigation: Mitigation
    ) -> None:
        self._wanted, self._gaussian, self._mitigation, self._program = (
            wanted,
            gaussian,
            mitigation,
            programs["Z"],
        )
        self._singles = Singles(wanted, self._program)
        angles = self._singles.angles
        singly = np.arange(len(angles))[:, None]
        # A state that no feature turns is the same for all rows, and not worth a shot.
        self.requests = [
            Request(programs[axis], angles, singly, wanted.shots) for axis in AXES if angles.size
        ]

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        if not coverages:
            exact = bloch_vectors(self._wanted.feature_map, self._wanted.rows).values
            return Gram.noiseless(np.ones(self._wanted.shape), exact)
        # A qubit without gates is not measured, and stays in |0⟩.
        values, variances, raw = np.zeros(
            (3, len(self.requests[0].rows), self._wanted.feature_map.qubits, len(AXES))
        )
        values[..., AXES.index("Z")] = raw[..., AXES.index("Z")] = 1
        measured = self._program.map_qubits
        for axis, by_scale in enumerate(coverages):
            values[:, measured, axis], variances[:, measured, axis] = mitigated_z(by_scale, self._mitigation)
            raw[:, measured, axis] = raw_z(by_scale[0])
        rows, columns = self._singles.sides(Estimate(values, variances))
        raw_rows, raw_columns = self._singles.sides(Estimate(raw, variances))
        matrix = self._gaussian.values(rows.values, None if columns is None else columns.values)
        return Gram(
            matrix,
            self._gaussian.errors(matrix, rows, columns),
            self._gaussian.values(raw_rows.values, None if raw_columns is None else raw_columns.values),
            shots=float(np.mean([by_scale[0].mean_shots for by_scale in coverages])),
            expectations=rows.values,
            expectation_errors=np.sqrt(rows.variances),
        )
