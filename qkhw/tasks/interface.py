"""What the rest of qkhw asks of a task. A Gram matrix here is positive semidefinite and rows × rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from qkhw.data import Labels, Prepared
from qkhw.errors import InputError
from qkhw.options import SearchOptions
from qkhw.stored import number, numbers, require
from qkhw.tasks.rows import KnownRows, Training, stratified_parts


class Validation(NamedTuple):
    """How well a kernel predicts rows that its head was not fitted to."""

    nll: float  # the negative log likelihood of their labels
    rows: int  # that `nll` sums over
    C: float
    metrics: dict[str, float]  # on the validation rows; the task's headline is among them


@dataclass(frozen=True, eq=False)
class Head:
    """A model that is linear in a row's kernel values, so that its weights can be thinned against noise.

    Attributes:
        weights: Of shape (columns, heads).
        intercepts: Of shape (heads,).
        C: The inverse strength of the regularisation. A subclass's further fields are positive numbers too.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    C: float

    def decisions(self, kernel_rows: np.ndarray) -> np.ndarray:
        """From (rows, columns) to (rows, heads)."""
        return kernel_rows @ self.weights + self.intercepts

    def outputs(self, kernel_rows: np.ndarray) -> np.ndarray:
        """As (rows, the task's `width`). An ensemble's are the weighted mean of its members'."""
        return self.decisions(kernel_rows)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"weights": self.weights.tolist(), "intercepts": self.intercepts.tolist()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        weights, intercepts = numbers(stored["weights"], 2), numbers(stored["intercepts"], 1)
        settings = {name: number(stored[name]) for name in list(cls.__dataclass_fields__)[2:]}
        require(weights.shape[1] == len(intercepts), "its weights and intercepts do not fit together")
        require(min(settings.values()) > 0, f"its {' or '.join(settings)} is not positive")
        return cls(weights, intercepts, **settings)


@dataclass(frozen=True)
class Task(ABC):
    """A kind of prediction. Its fields are what it knows of one table's labels, and are saved with a model.

    Attributes:
        name: Its value of the option `task`.
        labelling: How the label column is read, and the rows are split.
        head: The class that reads back what `fit` returns.
        learner: What the heads and the baselines are, for people.
        headline: The metric that stands for the whole. It is 1 for perfect predictions, and 0.01 is a point.
            Both `validate` and `metrics` give it. No metric may be called loss, bic, cost or C.
        headline_name: The same for people.
        looks_twice: Whether the new rows of most `doubt` should get more shots than the others.
        study_metrics: The test metrics that a study follows beside the headline.
    """

    name: ClassVar[str]
    labelling: ClassVar[type[Labels]]
    head: ClassVar[type[Head]] = Head
    learner: ClassVar[str]
    headline: ClassVar[str]
    headline_name: ClassVar[str]
    looks_twice: ClassVar[bool] = False
    study_metrics: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, data: Prepared) -> Self:
        return cls()

    @classmethod
    def check(cls, options: SearchOptions) -> None:
        """Raises InputError for options that make no sense for it: by default, the papers' ways to score."""
        chosen = {
            "scoring": options.scoring,
            "bic.select": options.bic.select,
            "ga.fitness": options.ga.fitness,
        }
        for key, value in chosen.items():
            if value not in ("loo", "bic"):
                raise InputError(f"{key} = {value!r} scores classes, so it cannot go with a {cls.name}")

    @property
    def width(self) -> int:
        """How many outputs a row has."""
        return 1

    @abstractmethod
    def validate(
        self, gram: np.ndarray, known: KnownRows, *, C: float | None, is_noisy: bool, by_holdout: bool
    ) -> Validation:
        """Score a matrix over `known`, quickly: a search calls this thousands of times.

        Args:
            C: None tries a grid, which stops lower if the matrix `is_noisy`.
            by_holdout: Fit to the training rows alone, instead of predicting each row from all the others.
        """

    @abstractmethod
    def fit(self, gram: np.ndarray, training: Training, is_noisy: bool = False) -> Head:
        """The final head. `training.C`, if None, is tuned on these rows."""

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """From (rows, width) to one value for each row, of the kind that `y` holds."""

    def targets(self, y: np.ndarray) -> np.ndarray:
        """The labels as columns of numbers that a feature can correlate with, as (rows, columns)."""
        return y[:, None].astype(float)

    def doubt(self, outputs: np.ndarray) -> np.ndarray:
        """For each row, a number that is higher if more shots are likelier to change its prediction."""
        return np.zeros(len(outputs))

    @abstractmethod
    def metrics(
        self, y: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        """The `test` of a result, as JSON, with its `rows`. Rows of one group are not independent."""

    @abstractmethod
    def baseline(
        self,
        kind: str,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        seed: int,
        groups: np.ndarray | None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """The predictions for X_test of a classical kernel tuned on X and y, and the settings chosen."""

    def shown(self, y: np.ndarray) -> list[Any]:
        """Labels or predictions as a table holds them."""
        return y.tolist()

    def details(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """More columns for exported predictions and for `--probabilities`, by their headings."""
        return {}

    def note_on_details(self, outputs: np.ndarray) -> tuple[str, int]:
        """What their reader must know, with `{rows}` for the rows concerned, and the number of those."""
        return "", 0

    def sample(self, training: Training, most: int) -> np.ndarray:
        """A mask of about `most` rows that stand for all of them."""
        return stratified_parts(training.y, -(-len(training.y) // most), training.seed) == 0

    @abstractmethod
    def heads_to_try(self, gram: np.ndarray, training: Training, own: Head) -> Iterator[Head]:
        """For a refit: heads on all the rows, some of which noise harms less than it does `own`."""

    @abstractmethod
    def loss_to_noise(
        self,
        head: Head,
        reference: np.ndarray,
        decisions: np.ndarray,
        spread: np.ndarray,
        y: np.ndarray | None,
    ) -> float:
        """In the headline metric, what is lost by these decisions with normal errors of size `spread`.

        `decisions` and `spread` are as `head.decisions` gives them. `reference` holds a head's `outputs`
        without noise, which are a steadier truth than the labels `y`.
        """

    def calibrated(self, head: Head, gram: np.ndarray, training: Training | None, variance: float) -> Head:
        """One of `heads_to_try` made ready for use, with this variance on its decisions."""
        return head

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, **vars(self)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Raises ValueError if it is damaged."""
        return cls()

    def check_fits(self, head: Head, y: np.ndarray | None) -> None:
        """Raises ValueError unless a loaded head, and its training labels, belong to this task."""
        require(len(head.intercepts) == self.width, "its task does not fit its weights")
