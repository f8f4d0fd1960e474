"""One fixed circuit as a kernel function."""

import uuid
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from threadpoolctl import threadpool_limits

from qkhw.errors import InputError
from qkhw.kernels import Gram, Meter, Wanted
from qkhw.kernels.forecast import contrast
from qkhw.kernels.repair import noise_floor, repaired
from qkhw.maps import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.runs.instrument import measure, simulated_device
from qkhw.runs.measure_options import MeasureOptions, validated
from qkhw.store import Usage

DEFAULT_SHOTS = 1024


class QuantumKernel:
    """K(x, x′) = |⟨0|U†(x′) U(x)|0⟩|² for a Qiskit circuit U with one parameter per feature.

    Features go to the parameters in natural order (x2 before x10), unscaled. The options are those of the
    command line: backend, engine, shots, tiles, mitigation, budget, seed and so on. A real device needs
    `budget`, which caps all the calls of this object together; `usage` tells what they have bought.
    """

    def __init__(
        self,
        circuit: QuantumCircuit | FeatureMap,
        backend: str = "fake_fez",
        *,
        store: str | Path | None = None,
        **options: Any,
    ) -> None:
        self.feature_map = circuit if isinstance(circuit, FeatureMap) else from_qiskit(circuit)
        self.options = validated(MeasureOptions, {"backend": str(backend), **options})
        self.options.check_limits()
        self.usage = Usage()
        self._store, self._snapshot, self._account = store, simulated_device(self.options), uuid.uuid4().hex

    def evaluate(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        """The rows of X against those of Y. Without Y, a symmetric, positive semidefinite training matrix."""
        gram = self.estimate(X, Y)
        if self.options.backend == "exact":
            return gram.values
        values = gram.values.clip(0, 1)
        with threadpool_limits(1, "blas"):
            return repaired(values).matrix if Y is None else values

    def estimate(self, X: ArrayLike, Y: ArrayLike | None = None) -> Gram:
        """The same entries before clipping and repair, with their standard errors and raw values."""
        shots = self.options.shots or DEFAULT_SHOTS
        wanted = Wanted(self.feature_map, self._rows(X), None if Y is None else self._rows(Y), shots)
        rows = len(wanted.rows)
        self.options.check_matrix(
            rows * (rows - 1) // 2 if wanted.columns is None else rows * len(wanted.columns)
        )

        def work(meter: Meter) -> Gram:
            return meter.grams("kernel", [wanted], self.options.tiles)[0]

        def rehearse(meter: Meter) -> None:
            gram = work(meter)
            if Y is None and len(gram.values) > 2 and contrast(gram.values) < noise_floor(gram.errors):
                warnings.warn(
                    f"this kernel's entries differ by less than the noise of {shots} shots", stacklevel=5
                )

        gram, self.usage = measure(
            "kernel",
            work,
            self.options,
            store=self._store,
            snapshot=self._snapshot,
            account=self._account,
            rehearse=rehearse,
        )
        return gram

    def __call__(self, X: ArrayLike, Y: ArrayLike) -> np.ndarray:
        """For `SVC(kernel=…)`, which hands over the same array twice when it wants the training matrix."""
        return self.evaluate(X, None if X is Y else Y)

    def _rows(self, given: ArrayLike) -> np.ndarray:
        try:
            rows = np.atleast_2d(np.asarray(given, dtype=float))
        except (TypeError, ValueError) as error:
            raise InputError(f"kernel inputs must be a matrix of numbers: {error}") from None
        if rows.ndim != 2 or rows.shape[1] != self.feature_map.features or not len(rows):
            raise InputError(
                f"the circuit takes rows of {self.feature_map.features} features, not shape {rows.shape}"
            )
        if not np.isfinite(rows).all():
            raise InputError("kernel inputs must be finite")
        return rows
