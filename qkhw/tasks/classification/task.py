"""Classification behind the interface of all tasks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from qkhw.data import Classes, Prepared
from qkhw.errors import InputError
from qkhw.options import SearchOptions
from qkhw.stored import Count, require
from qkhw.tasks.baselines import Baseline
from qkhw.tasks.classification.classifier import Classifier, averaged, fit_classifier
from qkhw.tasks.classification.margins import KINDS, MARGIN_C_GRID, machines
from qkhw.tasks.classification.metrics import accuracy_report, confusion, f1, recalls
from qkhw.tasks.classification.platt import (
    balanced_weights,
    class_pairs,
    class_scores,
    head_targets,
    log_softmax,
)
from qkhw.tasks.classification.scores import calibration, ranking
from qkhw.tasks.classification.validation import C_GRID, holdout
from qkhw.tasks.differences import Difference, paired_difference
from qkhw.tasks.interface import Head, Task, Validation
from qkhw.tasks.ridge import BLOCK_ROWS, best_over_C
from qkhw.tasks.rows import KnownRows, Training

# A larger C leans on small eigenvalues, which a hundred shots do not resolve.
_LARGEST_C_UNDER_NOISE = 30.0
_MOST_ROWS_FOR_EVERY_C = 600
_DRAWS = 100


@dataclass(frozen=True)
class Classification(Task):
    """A row's outputs are its classes' probabilities, as if the classes were equally common."""

    classes: tuple[str, ...]
    class_counts: tuple[Count, ...] | None = None  # in the whole table; None leaves outputs as probabilities
    label_type: str = "str"  # the NumPy type that `classes` had in Python

    name = "classification"
    labelling = Classes
    head = Classifier
    learner = "SVM"
    baselines = ("rbf", "laplace", "logistic", "forest", "boosting")
    headline, headline_name = "balanced_accuracy", "balanced accuracy"
    widest_difference = 1.0
    looks_twice = True
    spread_of_weights = 0.6
    details_name = "probabilities"
    study_metrics = ("lowest_class_accuracy",)

    @classmethod
    def of(cls, data: Prepared) -> Self:
        return cls(data.classes, data.class_counts)

    @classmethod
    def check(cls, options: SearchOptions) -> None:
        """Every option suits it."""

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def labels(self) -> np.ndarray:
        """The classes as they were in Python."""
        names = np.array(self.classes)
        return names == "True" if self.label_type == "bool" else names.astype(self.label_type)

    def with_labels(self, labels: np.ndarray) -> Self:
        label_type = "str" if labels.dtype.kind == "U" else labels.dtype.name
        return replace(self, classes=tuple(map(str, labels)), label_type=label_type)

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
        if by_holdout and known.train < len(known):
            score = partial(
                holdout,
                gram,
                known.y,
                self.width,
                train=known.train,
                seed=known.seed,
                sample_weight=known.sample_weight,
            )
            best = best_over_C(score, [C] if C else _below_the_noise(C_GRID, is_noisy))
            losses, judged = best.losses, np.arange(len(best.losses))
        else:
            gram, y, groups = known.without_copies(gram)
            grid = [C] if C else _below_the_noise(MARGIN_C_GRID, is_noisy)
            tried = machines(
                gram,
                y,
                self.width,
                groups,
                grid,
                block_rows,
                kinds=KINDS if variant is None else [variant],
                sample_weight=known.distinct_weights,
            )
            *_, best, variant = min(tried, key=lambda each: each.judged.nll)
            losses, judged = known.shared_among_copies(best.losses), known.distinct[1]
        predicted, outputs = best.predicted[judged], np.exp(log_softmax(best.slope * best.scores)).T[judged]
        metrics = self.validation_metrics(known, predicted)
        return Validation(best.nll, best.C, losses, predicted, outputs, metrics, variant)

    def validation_metrics(self, known: KnownRows, predicted: np.ndarray) -> dict[str, float]:
        truth = known.y[known.validation]
        counts = confusion(truth, predicted[-len(truth) :], self.width)
        return {
            "accuracy": float(counts.trace() / len(truth)),
            "balanced_accuracy": float(recalls(counts).mean()),
            "f1": f1(counts),
        }

    def fit(
        self, gram: np.ndarray, training: Training, is_noisy: bool = False, is_plain: bool = False
    ) -> Classifier:
        _, y, groups, C, seed, sample_weight = training
        if len(np.unique(y)) < 2:
            raise InputError("A classifier needs training rows of at least two classes.")
        if C or is_plain:
            return fit_classifier(gram, y, C=C, seed=seed, groups=groups, sample_weight=sample_weight)
        grid, is_cheap = _below_the_noise(MARGIN_C_GRID, is_noisy), len(y) <= _MOST_ROWS_FOR_EVERY_C
        tried = machines(gram, y, self.width, groups, grid, len(y), is_cheap, sample_weight=sample_weight)
        return averaged(list(tried), y, self.width, sample_weight)

    def described(self, is_plain: bool) -> str:
        return "a class-balanced SVM" if is_plain else "an average of class-balanced SVMs with squared losses"

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)

    def targets(
        self, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        return head_targets(y, self.width), balanced_weights(y, sample_weight)

    def doubt(self, outputs: np.ndarray) -> np.ndarray:
        """The log odds of the second likeliest class against the first."""
        runner_up, best = np.log(np.sort(outputs, axis=1)[:, -2:].clip(1e-300)).T
        return runner_up - best

    def metrics(
        self, y: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        return accuracy_report(y, predictions, self.width, groups)

    def test_metrics(
        self, y: np.ndarray, outputs: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        chances = self.probabilities(outputs)
        return super().test_metrics(y, outputs, groups) | ranking(y, chances) | calibration(y, chances)

    def baseline(self, kind: str, training: Training, X_test: np.ndarray) -> Baseline:
        from qkhw.tasks.classification.baselines import baseline

        return baseline(kind, training, X_test)

    def baseline_metrics(self, y: np.ndarray, outputs: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
        return super().baseline_metrics(y, outputs, groups) | ranking(y, outputs)

    def compared(self, y: np.ndarray, own: np.ndarray, other: np.ndarray, groups: np.ndarray) -> Difference:
        _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        worth = 1 / (len(sizes) * sizes)  # of a row of each class
        gains = worth[codes] * ((own == y).astype(int) - (other == y))
        # Bonett and Price add one disagreement each way. Here the classes share those two.
        return paired_difference(gains, y, groups, (2 * worth**2 / len(sizes)).tolist())._replace(
            widest=self.widest_difference
        )

    def shown(self, y: np.ndarray) -> list[Any]:
        return [self.classes[code] for code in y]

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """For classes as common as in the training table."""
        weighted = outputs * (self.class_counts or 1)
        return weighted / weighted.sum(axis=1, keepdims=True)

    def details(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        columns = zip(self.classes, self.probabilities(outputs).round(6).T, strict=True)
        return {f"probability of {name}": column for name, column in columns}

    def note_on_details(self, outputs: np.ndarray) -> tuple[str, int]:
        overruled = self.predictions(outputs) != self.probabilities(outputs).argmax(axis=1)
        note = (
            "Probabilities are for classes as common as in the training table. Predictions favour "
            "balanced accuracy, so they name a rarer class than the most probable one in {rows}."
        )
        return note, int(overruled.sum())

    def sample(self, training: Training, most: int) -> np.ndarray:
        rows = super().sample(training, most)
        rows[np.unique(training.y, return_index=True)[1]] = True  # no class may go missing
        return rows

    def heads_to_try(
        self, gram: np.ndarray, training: Training, own: Head, is_plain: bool = False
    ) -> Iterator[Head]:
        _, y, groups, given, _, sample_weight = training
        largest = max(own.C, _LARGEST_C_UNDER_NOISE)
        grid = [C for C in (C_GRID if is_plain else MARGIN_C_GRID) if largest >= C]
        if given or is_plain:
            for C in [given] if given else grid:
                yield self.fit(gram, training._replace(C=C))
            return
        tried = list(
            machines(gram, y, self.width, groups, grid, len(gram), True, sample_weight=sample_weight)
        )
        for most in grid:
            yield averaged([each for each in tried if most >= each.judged.C], y, self.width, sample_weight)

    def loss_to_noise(
        self,
        head: Head,
        reference: np.ndarray,
        decisions: np.ndarray,
        spread: np.ndarray,
        y: np.ndarray | None,
    ) -> float:
        assert isinstance(head, Classifier)
        draws = np.random.default_rng(0).normal(size=(_DRAWS, *decisions.shape))
        labels = np.array(
            [class_scores(decisions + spread * draw, head.by_pairs).argmax(axis=0) for draw in draws]
        )
        return self.loss_against(reference, labels, y)

    def loss_against(self, reference: np.ndarray, predictions: np.ndarray, y: np.ndarray | None) -> float:
        chosen = reference[np.arange(len(reference)), np.atleast_2d(predictions)].mean(axis=0)
        weights = balanced_weights(self.predictions(reference) if y is None else y)
        return float(np.average(reference.max(axis=1) - chosen, weights=weights))

    def under_noise(self, head: Head, variance: float) -> Head:
        """With a slope that is less by what the noise takes from it, in the probit approximation."""
        assert isinstance(head, Classifier)
        return replace(head, slope=float(head.slope / np.sqrt(1 + np.pi / 8 * head.slope**2 * variance)))

    def check_whole(self) -> None:
        classes, counts = len(self.classes), self.class_counts
        require(counts is None or len(counts) == classes, "a class count is damaged")
        require(len(set(self.labels)) == classes > 1, "it needs two or more different classes")

    def check_fits(self, head: Head, y: np.ndarray | None) -> None:
        assert isinstance(head, Classifier)
        heads = len(class_pairs(self.width)) if head.by_pairs or self.width == 2 else self.width
        require(len(head.intercepts) == heads, "its classes do not fit its weights")
        fits = y is None or (y.dtype.kind == "i" and set(y) == set(range(self.width)))
        require(fits, "its training rows do not fit its classes")


def _below_the_noise(grid: Iterable[float], is_noisy: bool) -> list[float]:
    return [C for C in grid if C <= _LARGEST_C_UNDER_NOISE or not is_noisy]
