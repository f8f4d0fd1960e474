"""One kernel's head within a model."""

from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from qkhw.kernels import Gram, GramRequest
from qkhw.search import Candidate
from qkhw.stored import Indices, Matrix, NotNegative, Positive, array_of, by_hand, read, require, written
from qkhw.tasks import Head, Task

_COUNTS_IN_AN_ENTRY = 8


class Member(NamedTuple):
    candidate: Candidate
    head: Annotated[Head, by_hand(lambda head: head)]  # read beforehand, as the kind that the task names
    columns: Matrix  # the training rows that a new row is compared with, unscaled
    weight: NotNegative
    shots: Positive  # the mean for one of a new row's entries
    noise: NotNegative = 0.0  # the standard error of such an entry that the head is made for
    # Those of the columns, if their `Gram` had any.
    expectations: Annotated[np.ndarray, array_of(float, 3)] | None = None
    landmarks: Indices | None = None  # the columns that a new row is paired with, if not all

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
        return written(self)

    @staticmethod
    def from_json(stored: dict[str, Any], task: Task) -> "Member":
        member: Member = read(Member, stored | {"head": task.head.from_json(stored["head"])})
        candidate, head, columns, *_, expectations, landmarks = member
        feature_map = candidate.feature_map
        require(
            columns.shape == (len(head.weights), feature_map.features),
            "its weights, training rows and circuit do not fit together",
        )
        candidate.kernel.check(feature_map)
        require(
            candidate.kernel.describes(feature_map, expectations)
            and (expectations is None or len(expectations) == len(columns)),
            "its expectation values do not fit its kernel",
        )
        require(
            (landmarks is not None) == (candidate.kernel.measures_pairs and expectations is not None)
            and (landmarks is None or 0 <= landmarks.min() <= landmarks.max() < len(columns)),
            "its landmarks do not fit its training rows",
        )
        return member
