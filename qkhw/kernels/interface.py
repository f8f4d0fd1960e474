"""What the rest of qkhw asks of a kernel. Unless a shape is given, a matrix is rows × columns."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from qkhw.devices import Device, NativeCost, Program, choose_tiles, native_cost
from qkhw.errors import InputError
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.repair import Repaired
from qkhw.maps import FeatureMap
from qkhw.options import MeasureOptions, parse_mitigations
from qkhw.scheduler import Coverage, Request
from qkhw.simulate.exact import bloch_vectors

# Below this share of the signal, no correction can be trusted: real noise is not uniform.
LEAST_SURVIVAL = 0.2
_STANDARD_ERRORS = 3
_ROUNDING = 1e-9


class GramRequest(NamedTuple):
    """K(rows, columns) at so many shots an entry; without columns, the rows against themselves."""

    kernel: Kernel
    feature_map: FeatureMap
    rows: np.ndarray  # (rows, features), scaled
    columns: np.ndarray | None = None
    shots: int = 0
    experiment: str = ""  # keeps apart counts that must not be pooled
    # What an earlier Gram's `expectations` said of the columns, which are then not measured again.
    column_expectations: np.ndarray | None = None
    # The only columns that a row is paired with on a device. Its other entries follow from those.
    landmarks: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows if self.columns is None else self.columns)


@dataclass(frozen=True)
class Gram:
    """A kernel matrix with its errors.

    Attributes:
        values: Mitigated, but neither held to [0, 1] nor repaired.
        errors: The standard error of each value.
        raw: The values before mitigation.
        expected_diagonal: The diagonal of `raw`, as calibration predicted it for the tiles used.
        shots: The mean for a measured entry, which the cache can take above what was asked.
        expectations: If the entries follow from a few numbers for each row, those, as (rows, parts, numbers):
            each qubit's expectation values, or each unconnected group's state or factors.
        expectation_errors: Their standard errors, if they were measured.
        simulation_error: An estimate of what a simulator's truncation did to a probability or an expectation
            value, beside shot noise. It is 0 if nothing was truncated.
    """

    values: np.ndarray
    errors: np.ndarray
    raw: np.ndarray
    expected_diagonal: float = 1.0
    shots: float = 0.0
    expectations: np.ndarray | None = None
    expectation_errors: np.ndarray | None = None
    simulation_error: float = 0.0

    @staticmethod
    def noiseless(
        values: np.ndarray, expectations: np.ndarray | None = None, simulation_error: float = 0.0
    ) -> Gram:
        errors = np.broadcast_to(0.0, values.shape)
        return Gram(values, errors, values, expectations=expectations, simulation_error=simulation_error)

    @property
    def clipped(self) -> int:
        """How many values mitigation pushed out of [0, 1]."""
        return int(np.count_nonzero((self.values < -1e-12) | (self.values > 1 + 1e-12)))

    def first(self, rows: int) -> Gram:
        """The first rows against themselves."""
        values, errors, raw = (each[:rows, :rows] for each in (self.values, self.errors, self.raw))
        singly = (
            None if each is None else each[:rows] for each in (self.expectations, self.expectation_errors)
        )
        return Gram(values, errors, raw, self.expected_diagonal, self.shots, *singly)  # type: ignore[arg-type]


class Measurement(Protocol):
    """The way from one GramRequest to counts, and back."""

    @property
    def requests(self) -> Sequence[Request]:
        """What to buy, if anything. The meter adds the noise scales, the tiles and twirling."""

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        """From the counts of each request, at each of the mitigation's noise scales."""


class Forecast(ABC):
    """What a device would make of one GramRequest, told without buying a shot."""

    @abstractmethod
    def drawn(self, shots: float, draw: int) -> Gram:
        """A made-up measurement, with the errors that it would have. Each number gives other shot noise."""

    def gram(self, shots: float) -> Gram:
        """The stand-in for a measurement that a search scores. It is the same at every call."""
        return self.drawn(shots, 0)

    @abstractmethod
    def mean(self, mitigation: Mitigation) -> Gram:
        """What that mitigation would leave of the matrix on average."""

    @abstractmethod
    def squared_error(self, weights: np.ndarray, shots: float) -> np.ndarray:
        """What shot noise on new rows adds to `values @ weights`, as (rows, heads)."""

    @abstractmethod
    def resolves(self, shots: float) -> bool:
        """Whether the rows' differences would stand out of the noise, for a request without columns."""

    def shots_needed(self) -> float:
        """The fewest that resolve the rows, as a power of two, or infinity."""
        return next((2**power for power in range(21) if self.resolves(2**power)), math.inf)


class Spending(NamedTuple):
    """In device seconds, where the user gives no number of shots."""

    seconds_for_a_point: float  # shots are added while a point of forecast accuracy costs less
    most_seconds: float  # for a run without a budget


@dataclass(frozen=True)
class Kernel(ABC):
    """A way to compare the states of two rows. Its fields are its settings, named as in `KernelOptions`.

    Its exact matrices must be symmetric, with ones on the diagonal.

    Attributes:
        name: Its value of the option `kernel`.
        formula: Its definition in one line of ASCII, for reports and exports.
        mitigations: Those of `MITIGATIONS` that it can use.
        default_mitigation: As the option is written.
        spending: What a run pays for accuracy.
        new_row_share: A new row's shots over a training row's.
        measures_pairs: Whether a circuit takes two rows, and not one.
        looks_twice: Whether new rows may get different numbers of shots.
        is_semidefinite: Whether its exact matrices are positive semidefinite without repair.
        fades_with_width: Whether wide maps leave it little signal, so that a search stays narrow by default.
        rival_price: In BIC, what it must win by where kinds compete, as it more often wins by luck.
        value_names: If a `Gram`'s `expectations` are values of each qubit, their names.
    """

    name: ClassVar[str]
    formula: ClassVar[str]
    mitigations: ClassVar[tuple[str, ...]]
    default_mitigation: ClassVar[str]
    spending: ClassVar[Spending]
    new_row_share: ClassVar[float]
    measures_pairs: ClassVar[bool] = True
    looks_twice: ClassVar[bool] = False
    is_semidefinite: ClassVar[bool] = True
    fades_with_width: ClassVar[bool] = False
    rival_price: ClassVar[float] = 0.0
    value_names: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def simplified(self, feature_map: FeatureMap) -> FeatureMap:
        """The map without the gates that cannot change this kernel: what is run and costed."""

    @abstractmethod
    def canonical(self, feature_map: FeatureMap) -> Hashable:
        """Equal only for maps with the same kernel, and for as many of those as it can tell. Never stored."""

    @abstractmethod
    def can_simulate(self, feature_map: FeatureMap) -> bool:
        """Whether `exact` is quick for any rows, as a forecast needs. It may do more, slowly or truncated."""

    @abstractmethod
    def exact(self, request: GramRequest) -> Gram:
        """Without noise. Raises InputError for a map out of reach, or an angle that is no number."""

    @abstractmethod
    def programs(self, feature_map: FeatureMap, device: Device) -> tuple[Program, ...]:
        """All that it runs for this map, on one shape of tile. The first one's first section counts as U(x).

        Raises InputError if the device cannot hold them.
        """

    @abstractmethod
    def measurement(self, request: GramRequest, device: Device, mitigation: Mitigation) -> Measurement:
        """Pure: the same counts must give the same matrix, days later and in another process."""

    @abstractmethod
    def shots_for(self, feature_map: FeatureMap, device: Device, rows: int) -> int:
        """About what a run can afford for a circuit among so many rows. Candidates are scored with these."""

    @abstractmethod
    def survival(self, feature_map: FeatureMap, device: Device) -> float:
        """The share of its signal that calibration predicts on a middling tile. Raises as `programs` does."""

    @abstractmethod
    def forecast(self, request: GramRequest, device: Device) -> Forecast:
        """For a map that cannot be simulated, of made-up values that serve only to find a price."""

    def repaired(self, gram: Gram) -> Repaired:
        """The positive semidefinite matrix to train on. By default the values are that already."""
        return Repaired(gram.values, None)

    def decision_variances(self, gram: Gram, weights: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        """What a measured matrix's shots add to `values @ weights`. `columns` holds their expectations."""
        return gram.errors**2 @ weights**2

    def factorises(self, request: GramRequest) -> bool:
        """Whether the qubits could as well be simulated one by one, for a map that can be simulated."""
        lengths = np.linalg.norm(bloch_vectors(request.feature_map, request.rows).values, axis=2)
        return bool(lengths.min() > 1 - _ROUNDING)

    def tells_rows_apart(self, pilot: Gram) -> bool:
        """From a few measured rows of a map that cannot be forecast."""
        if pilot.expectations is None or not self.value_names:
            between_rows = (pilot.errors > 0) & (pilot.values < 1)
            return bool((pilot.values > _STANDARD_ERRORS * pilot.errors)[between_rows].any())
        of_shots = (1 - pilot.expectations**2).clip(0).mean(axis=0).sum() / pilot.shots
        return bool(pilot.expectations.var(axis=0, ddof=1).sum() > 2 * of_shots)

    def landmarks(self, expectations: np.ndarray) -> np.ndarray | None:
        """Among rows with these, the few that new rows have to be paired with, if with any."""
        return None

    def describes(self, feature_map: FeatureMap, expectations: np.ndarray | None) -> bool:
        """Whether a loaded model's `column_expectations` can be this kernel's."""
        if expectations is None:
            return not self.value_names
        return expectations.shape[1:] == (feature_map.qubits, len(self.value_names))

    def circuits(self, feature_map: FeatureMap) -> int:
        """How many an entry or a row takes, where that differs between maps."""
        return 1

    def counts_for_a_row(self, feature_map: FeatureMap, columns: int) -> int:
        """About how many a new row takes, if it is paired with so many columns."""
        return feature_map.qubits * (columns if self.measures_pairs else len(self.value_names))

    def check(self, feature_map: FeatureMap) -> None:  # noqa: B027
        """Raises InputError if its settings do not fit the map."""

    @property
    def is_open(self) -> bool:
        """Whether its settings are still to be tuned on `expectations`, through the next two methods."""
        return False

    def settled(
        self, expectations: np.ndarray, sharpness: float, weights: np.ndarray | None = None
    ) -> Kernel:
        """With these weights of the qubits, and an entry of about exp(−sharpness) for two typical rows."""
        return self

    def between(self, expectations: np.ndarray) -> np.ndarray:
        """The matrix of rows that were measured singly."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """By the names of their options. None is one that is still open."""
        return asdict(self)

    def mitigation(self, options: MeasureOptions) -> Mitigation:
        """Raises InputError for a method that it cannot use."""
        written = options.mitigation or self.default_mitigation
        methods = parse_mitigations(written)
        if others := sorted(methods - set(self.mitigations)):
            raise InputError(
                f"{others[0]} does not apply to the {self.name} kernel; "
                f"choose none, or any of {','.join(self.mitigations)}"
            )
        return Mitigation(written, "readout" in methods, "rescale" in methods, options.folds, options.zne_fit)

    def native_cost(self, feature_map: FeatureMap, device: Device) -> NativeCost:
        """Of U(x) on the best tile."""
        program = self.programs(feature_map, device)[0]
        return native_cost(program, device, choose_tiles(device, program.shape, 1)[0])

    def to_json(self) -> dict[str, Any]:
        return {"kernel": self.name, **self.settings()}
