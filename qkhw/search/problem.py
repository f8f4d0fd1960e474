"""The rows and settings that a search is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qkhw.search.heldout import distinct_rows, group_codes
from qkhw.search.options import SearchOptions

_FULL_EFFORT_ROWS = 200
_FRUGAL_BATCH = 24


@dataclass(frozen=True, eq=False)
class Problem:
    """`X` holds `train` training rows and then the validation rows, unscaled; `y` their class codes."""

    X: np.ndarray
    y: np.ndarray
    train: int
    qubits: int
    options: SearchOptions
    seed: int
    on_device: bool
    # Every candidate costs device time.
    frugal: bool = False
    # Equal for rows that must not be used to predict each other. By default there are none.
    groups: np.ndarray | None = None

    @property
    def features(self) -> int:
        return self.X.shape[1]

    @cached_property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        return distinct_rows(self.X)

    @cached_property
    def group_codes(self) -> np.ndarray:
        return group_codes(self.groups, len(self.y))

    def rng(self, purpose: str) -> np.random.Generator:
        """An independent stream for each purpose, so that one search never shifts the other's draws."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def allowance(self, usual: int, least: int) -> int:
        """How many tries to spend where a problem of the usual size gets `usual`.

        Few rows cannot tell many candidates apart, and many rows make each one slow.
        """
        size = len(self.y) / _FULL_EFFORT_ROWS
        tries = usual * min(size**2, 1 / size)
        if self.frugal:
            tries = min(tries, _FRUGAL_BATCH)
        return max(least, round(tries * self.options.effort))
