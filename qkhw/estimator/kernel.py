"""One fixed circuit as a kernel function."""

import uuid
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qkhw import limits
from qkhw.backends import backend_name, describe_backend, simulated_device
from qkhw.errors import InputError
from qkhw.estimator.edits import AsRead
from qkhw.estimator.samplers import options_of
from qkhw.kernels import KERNELS, Gram, GramRequest, Meter, kernel_of
from qkhw.kernels.repair import repaired
from qkhw.maps import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.options import KernelOptions, MeasureOptions, validated
from qkhw.runs.executor import check_matrix
from qkhw.runs.measuring import measure, usage_of
from qkhw.store import Usage, store_folder
from qkhw.threads import one_blas_thread

DEFAULT_SHOTS = 1024
_NEGLIGIBLE_ERROR = 1e-5
# qiskit-machine-learning's keywords for what the cache and the scheduler decide here.
_OF_NO_EFFECT = ("evaluate_duplicates", "max_circuits_per_job", "cache_size", "auto_clear_cache")
_MOST_LONE_PAIRS = 2  # in a row
_PAIR_BY_PAIR = (
    "asking for one pair of rows at a time would take a job for each; measure the whole matrix with "
    "kernel.evaluate(X), and give it to the estimator as 'precomputed'"
)


class _Options(KernelOptions, MeasureOptions):
    """Those that need no table."""


class QuantumKernel:
    """The kernel of one Qiskit circuit U, by default K(x, x′) = |⟨0|U†(x′) U(x)|0⟩|².

    It can stand in for qiskit-machine-learning's `FidelityQuantumKernel`, whose keywords it takes.

    Args:
        circuit: Unitary, with one parameter per feature. Features go to them unscaled, in natural order
            (x2 before x10).
        backend: A name as on the command line, or a Qiskit `BackendV2`. By default `fake_fez`.
        store: The folder of the cache; by default the command line's.
        feature_map: The circuit, by that package's name. Its order of parameters and its default of no noise
            then apply.
        fidelity: That package's `ComputeUncompute`, whose sampler gives the backend and the shots.
        enforce_psd: Whether a measured training matrix is made positive semidefinite.
        **options: The command line's others: kernel, gamma, engine, shots, tiles, mitigation, budget, seed
            and so on. A real device needs `budget`, which caps all the calls of this object together.

    Attributes:
        feature_map: The circuit. Each call sees it as it is then.
        usage: What the calls so far have bought.

    Raises:
        InputError: For a circuit, an option or rows that cannot be used.
        Paused: From a call that the budget does not cover, before anything is sent.
    """

    def __init__(
        self,
        circuit: QuantumCircuit | FeatureMap | None = None,
        backend: Any = None,
        *,
        store: str | Path | None = None,
        feature_map: QuantumCircuit | None = None,
        fidelity: Any = None,
        enforce_psd: bool = True,
        **options: Any,
    ) -> None:
        if (circuit is None) == (feature_map is None):
            raise InputError("give one circuit, as the first argument or as feature_map")
        self._is_drop_in, self.fidelity, self.enforce_psd = circuit is None, fidelity, enforce_psd
        implied = {"backend": "exact" if circuit is None else "fake_fez"}
        if fidelity is not None:
            implied |= options_of(fidelity)
        if circuit is None and backend is None and implied["backend"] == "exact" and options.get("shots"):
            implied |= {"backend": "depolarizing:0", "mitigation": "none"}  # shot noise alone
        options = {name: value for name, value in options.items() if name not in _OF_NO_EFFECT}
        self._backend = implied["backend"] if backend is None else backend
        self.options = validated(_Options, implied | options | {"backend": backend_name(self._backend)})
        self.options.check_limits()
        self.usage, self._kernel = Usage(), kernel_of(self.options)
        self._kernel.mitigation(self.options)  # so that a wrong one is refused now
        self._use(feature_map if circuit is None else circuit)
        self._snapshot, self._lone_pairs = simulated_device(self.options.backend), 0
        # Pinned, since a copy in a worker process that found another store would get a second budget.
        self._store, self._account = store_folder(store), uuid.uuid4().hex

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _Options.model_fields:  # or else it would be accepted, and change nothing
            raise AttributeError(f"make a new QuantumKernel with another {name}; it will find the same cache")
        super().__setattr__(name, value)

    def evaluate(
        self,
        X: ArrayLike | None = None,
        Y: ArrayLike | None = None,
        *,
        x_vec: ArrayLike | None = None,
        y_vec: ArrayLike | None = None,
    ) -> np.ndarray:
        """The rows of X against those of Y, both (rows, features), as (rows of X, rows of Y) within [0, 1].

        Without Y, or if it equals X, it is a symmetric, positive semidefinite training matrix.
        `x_vec` and `y_vec` are other names of X and Y.
        """
        X, Y = x_vec if X is None else X, y_vec if Y is None else Y
        self._follow()
        given = [_matrix(each) for each in ((X,) if Y is None else (X, Y))]
        widths = {each.shape[-1] for each in given if each.ndim == 2 and each.size}
        if self._is_drop_in and len(widths) == 1 and widths != {self.num_features}:
            self._resize(*widths)
        rows, columns = self._rows(given[0]), None if Y is None else self._rows(given[1], may_be_empty=True)
        if columns is not None and not len(columns):
            return np.empty((len(rows), 0))
        if columns is not None and np.array_equal(rows, columns):
            columns = None
        if describe_backend(self.options.backend).exact:
            return self._measure(rows, columns).values
        is_a_pair = all(np.asarray(each).ndim == 1 for each in (X, Y))
        self._lone_pairs = self._lone_pairs + 1 if is_a_pair else 0
        if self._lone_pairs > _MOST_LONE_PAIRS:
            raise InputError(_PAIR_BY_PAIR)
        values = self._measure(rows, columns).values.clip(0, 1)
        needs_repair = self.enforce_psd and columns is None and not self._kernel.value_names
        with one_blas_thread():
            return repaired(values).matrix if needs_repair else values

    def estimate(self, X: ArrayLike, Y: ArrayLike | None = None) -> Gram:
        """The same entries before clipping and repair, with their standard errors and raw values."""
        self._follow()
        return self._measure(self._rows(X), None if Y is None else self._rows(Y))

    def expectations(self, X: ArrayLike) -> np.ndarray:
        """What the kernel finds of the circuit's own qubits, mitigated: ⟨X⟩, ⟨Y⟩, ⟨Z⟩ as (rows, qubits, 3).

        Raises InputError, before anything is bought, for a kernel that measures none.
        """
        if not self._kernel.value_names:
            others = " or ".join(f"kernel={name!r}" for name, each in KERNELS.items() if each.value_names)
            raise InputError(f"the {self._kernel.name} kernel measures no expectation values; give {others}")
        self._follow()
        rows = self._rows(X)
        found = self._measure(rows, rows[:1]).expectations
        assert found is not None
        return found

    def total_usage(self) -> Usage:
        """What counts against `budget`: the calls of this object and of its clones."""
        return usage_of(self._account, self._store)

    def clear_cache(self) -> None:
        """For scripts that call it on qiskit-machine-learning's kernel. Counts are kept, and never stale."""

    def __call__(self, X: ArrayLike, Y: ArrayLike) -> np.ndarray | float:
        """For `SVC(kernel=…)`. Other estimators ask for one pair at a time, which only `exact` allows."""
        if not np.ndim(X) == np.ndim(Y) == 1:
            return self.evaluate(X, Y)
        if not describe_backend(self.options.backend).exact:
            raise InputError(_PAIR_BY_PAIR)
        return self.evaluate(X, Y).item()

    def _measure(self, rows: np.ndarray, columns: np.ndarray | None) -> Gram:
        # A backend object's settings may have changed since the last call, and its name with them.
        self.options = self.options.model_copy(update={"backend": backend_name(self._backend)})
        shots = self.options.shots or DEFAULT_SHOTS
        wanted, count = GramRequest(self._kernel, self._map, rows, columns, shots), len(rows)
        check_matrix(self.options, count * (count - 1) // 2 if columns is None else count * len(columns))

        def work(meter: Meter) -> Gram:
            return meter.grams("kernel", [wanted], self.options.tiles)[0]

        def rehearse(meter: Meter) -> None:
            work(meter)
            device, is_training = meter.device, columns is None and count > 2
            if is_training and device and not self._kernel.forecast(wanted, device).resolves(shots):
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

    def _use(self, circuit: Any) -> None:
        bound = circuit
        if self._is_drop_in and isinstance(circuit, QuantumCircuit):  # as that package binds: x10 before x2
            bound = circuit.assign_parameters(ParameterVector("feature", circuit.num_parameters))
        feature_map = bound if isinstance(bound, FeatureMap) else from_qiskit(bound)
        self._kernel.check(feature_map)
        self.feature_map, self._map, self.num_features = circuit, feature_map, feature_map.features
        self._as_read = AsRead(circuit)

    def _follow(self) -> None:
        """The circuit may have been edited or replaced since the last call."""
        if not self._as_read.still_is(self.feature_map):
            self._use(self.feature_map)

    def _resize(self, features: int) -> None:
        """As that package does to a class such as `ZZFeatureMap`, but on a copy. Other circuits stay."""
        if not getattr(getattr(type(self.feature_map), "num_qubits", None), "fset", None):
            return
        limits.QUBITS.check(features, f"a map for {features:,} features")
        resized = deepcopy(self.feature_map)
        try:
            resized.num_qubits = features
            fits = resized.num_parameters == features
        except ValueError:  # one qubit, where its gates need two
            fits = False
        if fits:
            self._use(resized)

    def _rows(self, given: ArrayLike | None, may_be_empty: bool = False) -> np.ndarray:
        rows = _matrix(given)
        if may_be_empty and not len(rows):
            return rows
        if rows.ndim != 2 or rows.shape[1] != self.num_features or not len(rows):
            raise InputError(
                f"the circuit takes rows of {self.num_features} features, not shape {rows.shape}"
            )
        if not np.isfinite(rows).all():
            raise InputError("kernel inputs must be finite")
        return rows


def _matrix(given: ArrayLike | None) -> np.ndarray:
    """A list of numbers is one row, unless it is empty."""
    try:
        rows = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"kernel inputs must be a matrix of numbers: {error}") from None
    return np.atleast_2d(rows) if rows.size else rows
