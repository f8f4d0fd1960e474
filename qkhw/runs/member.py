"""One kernel's head within a model."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qkhw.kernels import Gram, GramRequest
from qkhw.search import Candidate
from qkhw.stored import number, numbers, require
from qkhw.tasks import Head, Task

_FIGURES = ("weight", "shots", "noise")
_COUNTS_IN_AN_ENTRY = 8


class Member(NamedTuple):
    candidate: Candidate
    head: Head
    columns: np.ndarray  # the training rows that a new row is compared with, unscaled
    weight: float
    shots: float  # the mean for one of a new row's entries
    noise: float = 0.0  # the standard error of such an entry that the head is made for
    expectations: np.ndarray | None = None  # of the columns, if their `Gram` had any
    landmarks: np.ndarray | None = None  # the columns that a new row is paired with, if not all

    @property
    def numbers_for_a_row(self) -> int:
        """About how many are in memory for each new row."""
        kernel, columns = self.candidate.kernel, len(self.columns)
        paired = columns if self.landmarks is None else len(self.landmarks)
        counts = kernel.counts_for_a_row(self.candidate.feature_map, paired)
        is_pair_by_pair = kernel.measures_pairs and self.landmarks is None
        return max(-(-max(counts, columns) // _COUNTS_IN_AN_ENTRY), columns * is_pair_by_pair)

    def request(self, X: np.ndarray, shots: int = 0) -> GramRequest:
        """For new rows against the columns."""
        request = self.candidate.request(X, self.columns, shots)
        return request._replace(column_expectations=self.expectations, landmarks=self.landmarks)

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
            "landmarks": None if self.landmarks is None else self.landmarks.tolist(),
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
        require(
            candidate.kernel.describes(feature_map, expectations)
            and (expectations is None or len(expectations) == len(columns)),
            "its expectation values do not fit its kernel",
        )
        landmarks = None if stored["landmarks"] is None else numbers(stored["landmarks"], 1).astype(int)
        require(
            (landmarks is not None) == (candidate.kernel.measures_pairs and expectations is not None)
            and (landmarks is None or 0 <= landmarks.min() <= landmarks.max() < len(columns)),
            "its landmarks do not fit its training rows",
        )
        return Member(candidate, head, columns, weight, shots, noise, expectations, landmarks)
