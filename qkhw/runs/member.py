"""One kernel's head within a model."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qkhw.kernels import Gram, GramRequest
from qkhw.search import Candidate
from qkhw.stored import number, numbers, require
from qkhw.tasks import Head, Task

_FIGURES = ("weight", "shots", "noise")
_QUBITS_IN_AN_ENTRY = 8


class Member(NamedTuple):
    candidate: Candidate
    head: Head
    columns: np.ndarray  # the training rows that a new row is compared with, unscaled
    weight: float
    shots: float  # the mean for one of a new row's entries
    noise: float = 0.0  # the standard error of such an entry that the head is made for
    expectations: np.ndarray | None = None  # of the columns, if the kernel measures rows singly

    @property
    def numbers_for_a_row(self) -> int:
        """About how many are in memory for each new row."""
        qubits = self.candidate.feature_map.qubits
        if self.candidate.kernel.measures_pairs:  # an entry has a count for each qubit
            return len(self.columns) * -(-qubits // _QUBITS_IN_AN_ENTRY)
        return max(len(self.columns), qubits)

    def request(self, X: np.ndarray, shots: int = 0) -> GramRequest:
        """For new rows against the columns."""
        return self.candidate.request(X, self.columns, shots)._replace(column_expectations=self.expectations)

    def outputs(self, gram: Gram) -> np.ndarray:
        """For the rows of a `request`."""
        variances = partial(
            self.candidate.kernel.decision_variances, gram, self.head.weights, self.expectations
        )
        return self.head.outputs_under_noise(gram.values, variances)

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "candidate": self.candidate.to_json(),
            "head": self.head.to_json(),
            "columns": self.columns.tolist(),
            "expectations": None if self.expectations is None else self.expectations.tolist(),
        }

    @staticmethod
    def from_json(stored: dict[str, Any], task: Task) -> "Member":
        candidate, head = Candidate.from_json(stored["candidate"]), task.head.from_json(stored["head"])
        columns, feature_map = numbers(stored["columns"], 2), candidate.feature_map
        weight, shots, noise = (number(stored[name]) for name in _FIGURES)
        require(
            columns.shape == (len(head.weights), feature_map.features),
            "its weights, training rows and circuit do not fit together",
        )
        require(min(weight, noise) >= 0 and shots > 0, "a member's weight, shots or noise is out of range")
        candidate.kernel.check(feature_map)
        expectations = None if stored["expectations"] is None else numbers(stored["expectations"], 3)
        shape = None
        if not candidate.kernel.measures_pairs:
            shape = (len(columns), feature_map.qubits, len(candidate.kernel.value_names))
        require(getattr(expectations, "shape", None) == shape, "its expectation values do not fit its kernel")
        return Member(candidate, head, columns, weight, shots, noise, expectations)
