"""The rows and settings that a search is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from qkhw.data import Scaling
from qkhw.kernels import Kernel
from qkhw.maps.layering import Edge
from qkhw.options import SearchOptions
from qkhw.search.candidate import Handicap

_FULL_EFFORT_ROWS = 200
_MEASURED_BATCH = 24
EDITS_PER_STEP, FEWEST_EDITS = 300, 6
_FEE = 5.5
_MOSTLY = 0.75


@dataclass(frozen=True, eq=False)
class Problem:
    """`X` holds `train` training rows and then the validation rows, unscaled."""

    X: np.ndarray
    train: int
    qubits: int
    options: SearchOptions
    seed: int
    kernel: Kernel
    headline: str  # the metric that is traded off against cost
    measures_all: bool = False  # every candidate costs device time
    # For a search among wide maps, of at most `qubits`: the chip's couplers among so many qubits.
    couplers_of: Callable[[int], Sequence[Edge]] | None = None
    # Principal components come with sizes that mean something, and are best left at those.
    has_components: bool = False
    # Scalings that weigh each feature by what the labels say of it.
    weighted_scalings: Sequence[tuple[Scaling, Handicap]] = ()

    @cached_property
    def scaling_prices(self) -> Mapping[str, float]:
        """The scalings that a search chooses among, the likeliest first, and what each must win by in BIC."""
        if self.has_components:
            return {"none": 0.0, "standard": 4.0, "rank": 5.0}
        # Standardising a 0/1 column blows up its rare value.
        if np.mean([len(np.unique(column)) <= 2 for column in self.X.T]) > _MOSTLY:
            return {"unit": 0.0, "standard": 3.0, "rank": 5.0}
        return {"standard": 0.0, "rank": 1.0, "robust": 2.0, "unit": 3.0, "none": 12.0}

    @property
    def usual_scalings(self) -> tuple[str, ...]:
        """Those that a search tries more thoroughly than the others."""
        return tuple(name for name, price in self.scaling_prices.items() if price <= 1)

    @property
    def is_wide(self) -> bool:
        return self.couplers_of is not None

    def couplers(self, qubits: int) -> Sequence[Edge]:
        return self.couplers_of(qubits) if self.couplers_of else ()

    @cached_property
    def varying(self) -> list[int]:
        """The features that are worth a qubit."""
        return np.flatnonzero(np.ptp(self.X, axis=0)).tolist()

    @property
    def features(self) -> int:
        return self.X.shape[1]

    def rng(self, purpose: str) -> np.random.Generator:
        """An independent stream for each purpose, so that one search never shifts the other's draws."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def allowance(self, usual: int, least: int) -> int:
        """How many tries to spend where a problem of the usual size gets `usual`."""
        tries = usual * _share_of_tries(len(self.X))
        if self.measures_all:
            tries = min(tries, _MEASURED_BATCH)
        return max(least, round(tries * self.options.effort))


def fee_for_steps(options: SearchOptions, rows: int) -> float:
    """In BIC, what all the steps from a starting map must gain together, beyond the price of their angles.

    A run of lucky steps gains about this much at most on shuffled labels, and more where more are tried.
    """
    if options.scoring == "holdout" or options.is_published:
        return 0.0
    return _FEE * log(max(EDITS_PER_STEP * _share_of_tries(rows) * options.effort, FEWEST_EDITS))


def _share_of_tries(rows: int) -> float:
    """Few rows cannot tell many candidates apart, and many rows make each one slow."""
    size = rows / _FULL_EFFORT_ROWS
    return min(size**2, 1 / size)
