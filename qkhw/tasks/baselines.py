"""What all baselines share, and those that need no kernel: a linear model, a forest and boosting."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from qkhw.data import Scaling
from qkhw.tasks.rows import Training, distinct_rows, group_codes, stratified_parts

FOLDS = 5
# A forest is tuned on fewer trees than it gets in the end. Boosting's are shared among the classes.
TREES, TREES_TO_TUNE, BOOSTED_TREES = 200, 25, 150
_TUNING_ROWS, _ROWS_AT_ONCE = 600, 50_000
_FEATURES_AT_A_SPLIT = 16
_HEAD_START_OF_A_USUAL_FOREST = 0.02  # its deep trees suffer most from being few
_FEWEST_STAGES, _STAGES_TIMES_RATE, _FASTEST_RATE = 10, 15.0, 0.3

Settings = dict[str, Any]


class Baseline(NamedTuple):
    outputs: np.ndarray  # for the test rows, as the task's `predictions` takes them
    settings: Settings
    validation: float  # the headline metric by cross-validation on the known rows, at those settings


def tuning_rows(training: Training) -> Training:
    """An even sample without copies."""
    distinct, _ = distinct_rows(training.X)
    parts = stratified_parts(training.y[distinct], -(-len(distinct) // _TUNING_ROWS), training.seed)
    sample = training.take(distinct[parts == 0])
    return sample._replace(groups=group_codes(sample.groups, len(sample.y)))


def folds_of(rows: Training, repeat: int = 0) -> np.ndarray:
    """Each row's fold. Every baseline gets the same, so that their scores can be compared."""
    return stratified_parts(rows.y, FOLDS, rows.seed + repeat, rows.groups)


@dataclass(frozen=True, eq=False)
class Tuner:
    """Tunes scikit-learn's estimators on standardised features, and tests them.

    Attributes:
        score: The headline metric, from labels and predictions.
        weights: The rows' weights, from their labels.
        outputs: From a fitted estimator and rows.
    """

    training: Training
    X_test: np.ndarray
    score: Callable[[np.ndarray, np.ndarray], float]
    weights: Callable[[np.ndarray], np.ndarray]
    outputs: Callable[[Any, np.ndarray], np.ndarray]

    @property
    def few_features(self) -> int:
        return isqrt(self.training.X.shape[1])

    @property
    def many_features(self) -> int:
        """All of them, unless that would be slow."""
        return min(self.training.X.shape[1], max(_FEATURES_AT_A_SPLIT, self.few_features))

    def linear(self, model: Callable[..., Any], grid: Sequence[Settings]) -> Baseline:
        return self._tested(model, *self._best(model, grid))

    def forest(self, model: Callable[..., Any], shapes: Sequence[tuple[int, int]]) -> Baseline:
        """`shapes` are the features tried at a split and the fewest rows in a leaf, the usual ones first."""
        grid = [
            {"n_estimators": TREES_TO_TUNE, "max_features": features, "min_samples_leaf": rows}
            for features, rows in shapes
        ]
        settings, score = self._best(model, grid, _HEAD_START_OF_A_USUAL_FOREST)
        return self._tested(model, settings | {"n_estimators": TREES}, score)

    def boosting(self, model: Callable[..., Any], trees_in_a_stage: int = 1) -> Baseline:
        """One fit holds every smaller number of stages, so that is what is tuned."""
        stages = max(BOOSTED_TREES // trees_in_a_stage, _FEWEST_STAGES)
        rate = round(min(_STAGES_TIMES_RATE / stages, _FASTEST_RATE), 3)
        settings = {"n_estimators": stages, "learning_rate": rate, "max_features": self.many_features}
        staged = np.tile(self._sample.y[:1], (stages, len(self._sample.y)))
        for held, fitted in self._fitted_without_each_fold(model, settings):
            staged[:, held] = np.reshape(list(fitted.staged_predict(self._sample.X[held])), (stages, -1))
        # The best of many noisy scores is mostly luck, so only a few are tried. The most stages win a tie.
        tried = [max(stages // divisor, 1) for divisor in (1, 2, 4, 8)]
        scores = [self.score(self._sample.y, staged[each - 1]) for each in tried]
        return self._tested(model, settings | {"n_estimators": tried[int(np.argmax(scores))]}, max(scores))

    @cached_property
    def _scaling(self) -> Scaling:
        """Trees need it too: they round to single precision."""
        return Scaling.fit("standard", self.training.X)

    @cached_property
    def _sample(self) -> Training:
        sample = tuning_rows(self.training)
        return sample._replace(X=self._scaling.apply(sample.X))

    def _best(
        self, model: Callable[..., Any], grid: Sequence[Settings], head_start: float = 0.0
    ) -> tuple[Settings, float]:
        scores = []
        for settings in grid:
            predictions = np.full_like(self._sample.y, self._sample.y[0])
            for held, fitted in self._fitted_without_each_fold(model, settings):
                predictions[held] = fitted.predict(self._sample.X[held])
            scores.append(self.score(self._sample.y, predictions))
        best = int(np.argmax([scores[0] + head_start, *scores[1:]]))
        return grid[best], scores[best]

    def _fitted_without_each_fold(
        self, model: Callable[..., Any], settings: Settings
    ) -> Iterator[tuple[np.ndarray, Any]]:
        rows, fold_of = self._sample, folds_of(self._sample)
        for held in (fold_of == fold for fold in np.unique(fold_of)):
            if len(set(rows.y[~held])) > 1:
                yield held, self._fitted(model, settings, rows.X[~held], rows.y[~held])

    def _fitted(self, model: Callable[..., Any], settings: Settings, X: np.ndarray, y: np.ndarray) -> Any:
        with warnings.catch_warnings(action="ignore"):  # of slow convergence, at a C that then loses
            return model(**settings, random_state=self.training.seed).fit(X, y, self.weights(y))

    def _tested(self, model: Callable[..., Any], settings: Settings, score: float) -> Baseline:
        fitted = self._fitted(model, settings, self._scaling.apply(self.training.X), self.training.y)
        chunks = np.array_split(self.X_test, -(-len(self.X_test) // _ROWS_AT_ONCE))
        outputs = [self.outputs(fitted, self._scaling.apply(chunk)) for chunk in chunks]
        return Baseline(np.concatenate(outputs), settings, score)
