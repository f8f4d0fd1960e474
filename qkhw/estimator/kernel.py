"""One fixed circuit as a kernel function."""

import uuid
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qkhw.backends import describe_backend, simulated_device
from qkhw.errors import InputError
from qkhw.kernels import KERNELS, Gram, GramRequest, Meter, kernel_of
from qkhw.kernels.repair import repaired
from qkhw.maps import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.options import KernelOptions, MeasureOptions, validated
from qkhw.runs.executor import check_matrix
from qkhw.runs.measuring import measure
from qkhw.store import Usage
from qkhw.threads import one_blas_thread

DEFAULT_SHOTS = 1024
_NEGLIGIBLE_ERROR = 1e-5


class _Options(KernelOptions, MeasureOptions):
    """Those that need no table."""


class QuantumKernel:
    """The kernel of one Qiskit circuit U, by default K(x, x′) = |⟨0|U†(x′) U(x)|0⟩|².

    Args:
        circuit: Unitary, with one parameter per feature. Features go to them unscaled, in natural order
            (x2 before x10).
        backend: As on the command line.
        store: The folder of the cache; by default the command line's.
        **options: The command line's others: kernel, gamma, engine, shots, tiles, mitigation, budget, seed
            and so on. A real device needs `budget`, which caps all the calls of this object together.

    Attributes:
        usage: What the calls so far have bought.

    Raises:
        InputError: For a circuit, an option or rows that cannot be used.
        Paused: From a call that the budget does not cover, before anything is sent.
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
        self.options = validated(_Options, {"backend": str(backend), **options})
        self.options.check_limits()
        self.usage, self._kernel = Usage(), kernel_of(self.options)
        self._kernel.mitigation(self.options)  # so that a wrong one is refused now
        self._kernel.check(self.feature_map)
        self._store, self._snapshot, self._account = store, simulated_device(str(backend)), uuid.uuid4().hex

    def evaluate(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        """The rows of X against those of Y, both (rows, features), as (rows of X, rows of Y) within [0, 1].

        Without Y it is a symmetric, positive semidefinite training matrix.
        """
        gram = self.estimate(X, Y)
        if describe_backend(self.options.backend).exact:
            return gram.values
        values = gram.values.clip(0, 1)
        with one_blas_thread():
            return repaired(values).matrix if Y is None and not self._kernel.value_names else values

    def estimate(self, X: ArrayLike, Y: ArrayLike | None = None) -> Gram:
        """The same entries before clipping and repair, with their standard errors and raw values."""
        shots = self.options.shots or DEFAULT_SHOTS
        columns = None if Y is None else self._rows(Y)
        wanted = GramRequest(self._kernel, self.feature_map, self._rows(X), columns, shots)
        rows = len(wanted.rows)
        check_matrix(self.options, rows * (rows - 1) // 2 if columns is None else rows * len(columns))

        def work(meter: Meter) -> Gram:
            return meter.grams("kernel", [wanted], self.options.tiles)[0]

        def rehearse(meter: Meter) -> None:
            work(meter)
            device = meter.device
            if (
                device
                and Y is None
                and rows > 2
                and not self._kernel.forecast(wanted, device).resolves(shots)
            ):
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
        # Beside shot noise, a tenth of it is negligible too.
        if gram.simulation_error > (0.05 / gram.shots**0.5 if gram.shots else _NEGLIGIBLE_ERROR):
            warnings.warn(
                f"the simulation was truncated, with an estimated error of {gram.simulation_error:.1g}",
                stacklevel=3,
            )
        return gram

    def expectations(self, X: ArrayLike) -> np.ndarray:
        """What the kernel finds of the circuit's own qubits, mitigated: ⟨X⟩, ⟨Y⟩, ⟨Z⟩ as (rows, qubits, 3).

        Raises InputError, before anything is bought, for a kernel that measures none.
        """
        if not self._kernel.value_names:
            others = " or ".join(f"kernel={name!r}" for name, each in KERNELS.items() if each.value_names)
            raise InputError(f"the {self._kernel.name} kernel measures no expectation values; give {others}")
        rows = self._rows(X)
        found = self.estimate(rows, rows[:1]).expectations
        assert found is not None
        return found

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
