"""Classification behind the interface of all tasks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from qkhw.data import Classes, Prepared
from qkhw.options import SearchOptions
from qkhw.stored import numbers, require
from qkhw.tasks.classification.baselines import baseline
from qkhw.tasks.classification.classifier import Classifier, fit_classifier
from qkhw.tasks.classification.metrics import accuracy_report, confusion, f1, recalls
from qkhw.tasks.classification.platt import balanced_weights, class_scores
from qkhw.tasks.classification.svm import fit_heads
from qkhw.tasks.classification.validation import C_GRID, holdout, leave_one_out
from qkhw.tasks.interface import Head, Task, Validation
from qkhw.tasks.ridge import best_over_C
from qkhw.tasks.rows import KnownRows, Training

# A larger C leans on small eigenvalues, which a hundred shots do not resolve.
_LARGEST_C_UNDER_NOISE = 10.0
_DRAWS = 100


@dataclass(frozen=True)
class Classification(Task):
    """A row's outputs are its classes' probabilities, as if the classes were equally common."""

    classes: tuple[str, ...]
    class_counts: tuple[int, ...] | None = None  # in the whole table; a model of format 1 lacks them
    label_type: str = "str"  # the NumPy type that `classes` had in Python

    name = "classification"
    labelling = Classes
    head = Classifier
    learner = "SVM"
    headline, headline_name = "balanced_accuracy", "balanced accuracy"
    looks_twice = True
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
        self, gram: np.ndarray, known: KnownRows, *, C: float | None, is_noisy: bool, by_holdout: bool
    ) -> Validation:
        grid = [C] if C else [each for each in C_GRID if each <= _LARGEST_C_UNDER_NOISE or not is_noisy]
        if by_holdout and known.train < len(known):
            best = best_over_C(
                partial(holdout, gram, known.y, self.width, train=known.train, seed=known.seed), grid
            )
            predicted = best.predicted
        else:
            gram, y, groups = known.without_copies(gram)
            best = best_over_C(partial(leave_one_out, gram, y, self.width, groups), grid)
            predicted = best.predicted[known.distinct[1]]
        truth = known.y[known.validation]
        counts = confusion(truth, predicted[-len(truth) :], self.width)
        metrics = {
            "accuracy": float(counts.trace() / len(truth)),
            "balanced_accuracy": float(recalls(counts).mean()),
            "f1": f1(counts),
        }
        return Validation(best.nll, len(predicted), best.C, metrics)

    def fit(self, gram: np.ndarray, training: Training, is_noisy: bool = False) -> Classifier:
        return fit_classifier(gram, training.y, C=training.C, seed=training.seed, groups=training.groups)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.width)[y]

    def doubt(self, outputs: np.ndarray) -> np.ndarray:
        """The log odds of the second likeliest class against the first."""
        runner_up, best = np.log(np.sort(outputs, axis=1)[:, -2:].clip(1e-300)).T
        return runner_up - best

    def metrics(
        self, y: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        return accuracy_report(y, predictions, self.width, groups)

    def baseline(
        self,
        kind: str,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        seed: int,
        groups: np.ndarray | None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        return baseline(kind, X, y, X_test, seed, groups)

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

    def heads_to_try(self, gram: np.ndarray, training: Training, own: Head) -> Iterator[Head]:
        for C in (
            [training.C] if training.C else [C for C in C_GRID if max(own.C, _LARGEST_C_UNDER_NOISE) >= C]
        ):
            weights, intercepts = fit_heads(gram, training.y, self.width, C)
            yield replace(own, weights=weights, intercepts=intercepts, C=C)

    def loss_to_noise(
        self,
        head: Head,
        reference: np.ndarray,
        decisions: np.ndarray,
        spread: np.ndarray,
        y: np.ndarray | None,
    ) -> float:
        draws = np.random.default_rng(0).normal(size=(_DRAWS, *decisions.shape))
        labels = np.array([class_scores(decisions + spread * draw).argmax(axis=0) for draw in draws])
        chosen = reference[np.arange(len(reference)), labels].mean(axis=0)
        weights = balanced_weights(self.predictions(reference) if y is None else y)
        return float(np.average(reference.max(axis=1) - chosen, weights=weights))

    def calibrated(self, head: Head, gram: np.ndarray, training: Training | None, variance: float) -> Head:
        """With the slope that cross-validation gives the head's C, less what the noise takes from it."""
        assert isinstance(head, Classifier)
        slope = self.fit(gram, training._replace(C=head.C)).slope if training else head.slope
        slope /= np.sqrt(1 + np.pi / 8 * slope**2 * variance)  # the probit approximation
        return replace(head, slope=float(slope))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        classes, counts = stored["classes"], stored["class_counts"]
        require(isinstance(classes, list | tuple), "it is incomplete")
        require(all(isinstance(name, str) for name in classes), "a class has no name")
        if counts is not None:
            counts = tuple(numbers(counts, 1).astype(int).tolist())
            require(len(counts) == len(classes) and min(counts) > 0, "a class count is damaged")
        task = cls(tuple(classes), counts, np.dtype(stored["label_type"]).name)
        require(len(set(task.labels)) == len(classes) > 1, "it needs two or more different classes")
        return task

    def check_fits(self, head: Head, y: np.ndarray | None) -> None:
        require(
            len(head.intercepts) == (1 if self.width == 2 else self.width),
            "its classes do not fit its weights",
        )
        fits = y is None or (y.dtype.kind == "i" and set(y) == set(range(self.width)))
        require(fits, "its training rows do not fit its classes")
