"""What the rest of qkhw asks of a task. A Gram matrix here is positive semidefinite and rows × rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from qkhw.data import Labels, Prepared
from qkhw.errors import InputError
from qkhw.options import SearchOptions
from qkhw.stored import Matrix, Positive, Stored, Vector, require
from qkhw.tasks.baselines import Baseline
from qkhw.tasks.differences import Difference
from qkhw.tasks.ridge import BLOCK_ROWS
from qkhw.tasks.rows import KnownRows, Training, or_ones, stratified_parts


def single_numbers(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Without the counts, lists and settings among them."""
    return {name: value for name, value in metrics.items() if isinstance(value, float)}


class Validation(NamedTuple):
    """How well a kernel predicts rows that its head was not fitted to."""

    nll: float  # the negative log likelihood of their labels
    C: float
    # For each row that was judged, which are the last ones: what it adds to a held-out likelihood,
    losses: np.ndarray
    predicted: np.ndarray  # and its prediction,
    outputs: np.ndarray  # and the first of a head's `outputs` for it
    metrics: dict[str, float]  # on the validation rows; the task's headline is among them
    variant: int | None = None  # which did best, if the task tries several kinds of head


class Noise(NamedTuple):
    """What shots did to a training matrix."""

    floor: float = 0.0  # the largest eigenvalue that they could have made
    variance: Callable[[], float] = float  # finds the mean that they added to a training row's decision


@dataclass(frozen=True, eq=False)
class Head(Stored):
    """A model that is linear in a row's kernel values, so that its weights can be thinned against noise.

    Attributes:
        weights: Of shape (columns, heads).
        intercepts: Of shape (heads,).
        C: The inverse strength of the regularisation.
    """

    weights: Matrix
    intercepts: Vector
    C: Positive

    def decisions(self, kernel_rows: np.ndarray) -> np.ndarray:
        """From (rows, columns) to (rows, heads)."""
        return kernel_rows @ self.weights + self.intercepts

    def outputs(self, kernel_rows: np.ndarray) -> np.ndarray:
        """As (rows, the task's `width`). An ensemble's are the weighted mean of its members'."""
        return self.decisions(kernel_rows)

    def outputs_under_noise(self, kernel_rows: np.ndarray, variances: Callable[[], np.ndarray]) -> np.ndarray:
        """The same for measured rows, whose shots add those `variances` to the decisions."""
        return self.outputs(kernel_rows)

    def check_whole(self) -> None:
        require(
            self.weights.shape[1] == len(self.intercepts), "its weights and intercepts do not fit together"
        )


@dataclass(frozen=True)
class Task(Stored, ABC):
    """A kind of prediction. Its fields are what it knows of one table's labels, and are saved with a model.

    Attributes:
        name: Its value of the option `task`.
        labelling: How the label column is read, and the rows are split.
        head: The class that reads back what `fit` returns.
        learner: What the heads and the baselines with a kernel are, for people.
        baselines: The kinds that every run is compared with.
        headline: The metric that stands for the whole. It is 1 for perfect predictions, and 0.01 is a point.
            Both `validate` and `metrics` give it. No metric may be called loss, bic, cost or C.
        headline_name: The same for people.
        widest_difference: The most that two models' headlines can differ by.
        looks_twice: Whether the new rows of most `doubt` should get more shots than the others.
        details_name: What its `details` are, as the flag of `predict` that asks for them.
        study_metrics: The test metrics that a study follows beside the headline.
        spread_of_weights: How far the logarithms of the features' weights are expected to differ.
        rows_at_once: The `block_rows` for finalists, since more rows can want another kernel.
    """

    name: ClassVar[str]
    labelling: ClassVar[type[Labels]]
    head: ClassVar[type[Head]] = Head
    learner: ClassVar[str]
    baselines: ClassVar[tuple[str, ...]]
    headline: ClassVar[str]
    headline_name: ClassVar[str]
    widest_difference: ClassVar[float] = np.inf
    looks_twice: ClassVar[bool] = False
    details_name: ClassVar[str | None] = None
    study_metrics: ClassVar[tuple[str, ...]] = ()
    spread_of_weights: ClassVar[float] = 1.0
    rows_at_once: ClassVar[int] = BLOCK_ROWS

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
        self,
        gram: np.ndarray,
        known: KnownRows,
        *,
        C: float | None,
        is_noisy: bool,
        by_holdout: bool,
        block_rows: int = BLOCK_ROWS,
        variant: int | None = None,
    ) -> Validation:
        """Score a matrix over `known`, quickly: a search calls this thousands of times.

        Args:
            C: None tries a grid, which stops lower if the matrix `is_noisy`.
            by_holdout: Fit to the training rows alone, instead of predicting each row from all the others.
            block_rows: More rows are scored in blocks of about so many.
            variant: That of an earlier `Validation`, to try no other.
        """

    @abstractmethod
    def validation_metrics(self, known: KnownRows, predicted: np.ndarray) -> dict[str, float]:
        """A `Validation`'s metrics, from its predictions."""

    @abstractmethod
    def fit(
        self, gram: np.ndarray, training: Training, is_noisy: bool = False, is_plain: bool = False
    ) -> Head:
        """The final head: the textbook's if it `is_plain`. `training.C`, if None, is tuned on these rows."""

    def described(self, is_plain: bool) -> str:
        """What `fit` gives, in the words of a paper."""
        return self.learner

    def on_columns(
        self,
        head: Head,
        gram: np.ndarray,
        training: Training,
        columns: np.ndarray,
        weights: np.ndarray,
        noise: Noise,
        fitted: int = 0,
    ) -> Head:
        """A head of all the rows of `gram`, made to work on some columns with these weights.

        `fitted` is how many numbers of the kernel were fitted to those rows.
        """
        return replace(head, weights=weights)

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        """From (rows, width) to one value for each row, of the kind that `y` holds."""

    def targets(
        self, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The labels as columns of numbers of about unit size, (rows, columns), and each row's weight."""
        return (y - y.mean())[:, None] / (y.std() or 1.0), or_ones(sample_weight, len(y))

    def doubt(self, outputs: np.ndarray) -> np.ndarray:
        """For each row, a number that is higher if more shots are likelier to change its prediction."""
        return np.zeros(len(outputs))

    @abstractmethod
    def metrics(
        self, y: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        """The `test` of a result, as JSON, with its `rows`. Rows of one group are not independent."""

    def test_metrics(
        self, y: np.ndarray, outputs: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        """`metrics` of a model's outputs, with any that bare predictions do not allow."""
        return self.metrics(y, self.predictions(outputs), groups)

    @abstractmethod
    def baseline(self, kind: str, training: Training, X_test: np.ndarray) -> Baseline:
        """One of its `baselines`, or a classical kernel, tuned on `training` alone."""

    def baseline_metrics(self, y: np.ndarray, outputs: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
        """`metrics` of a baseline's outputs, with any others that those allow."""
        return self.metrics(y, self.predictions(outputs), groups)

    @abstractmethod
    def compared(self, y: np.ndarray, own: np.ndarray, other: np.ndarray, groups: np.ndarray) -> Difference:
        """The headline metric of `own` predictions less that of the `other`, for the same test rows."""

    def shown(self, y: np.ndarray) -> list[Any]:
        """Labels or predictions as a table holds them."""
        return y.tolist()

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """As (rows, classes), if the labels have classes."""
        return outputs

    def details(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """More columns for exported predictions and for `predict`, by their headings."""
        return {}

    def note_on_details(self, outputs: np.ndarray) -> tuple[str, int]:
        """What their reader must know, with `{rows}` for the rows concerned, and the number of those."""
        return "", 0

    def sample(self, training: Training, most: int) -> np.ndarray:
        """A mask of about `most` rows that stand for all of them."""
        return stratified_parts(training.y, -(-len(training.y) // most), training.seed) == 0

    @abstractmethod
    def heads_to_try(
        self, gram: np.ndarray, training: Training, own: Head, is_plain: bool = False
    ) -> Iterator[Head]:
        """For a refit: heads on all the rows, some of which noise harms less than it does `own`.

        They are the textbook's if that `is_plain`.
        """

    @abstractmethod
    def loss_against(self, reference: np.ndarray, predictions: np.ndarray, y: np.ndarray | None) -> float:
        """In the headline metric, what these predictions lose if the `reference` outputs are right.

        Several sets of predictions may be stacked along a first axis.
        """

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

    def under_noise(self, head: Head, variance: float) -> Head:
        """A head that was fitted without shot noise, made ready for this variance on its decisions."""
        return head

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, **super().to_json()}

    def check_fits(self, head: Head, y: np.ndarray | None) -> None:
        """Raises ValueError unless a loaded head, and its training labels, belong to this task."""
        require(len(head.intercepts) == 1, "its task does not fit its weights")
