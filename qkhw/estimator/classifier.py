"""The whole pipeline as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from qkhw.errors import InputError
from qkhw.estimator.base import QuantumKernelEstimator
from qkhw.estimator.parameters import constructor
from qkhw.estimator.weights import Weighted, checked_weights
from qkhw.runs.model import Model
from qkhw.tasks.classification import Classification
from qkhw.tasks.classification.platt import balanced_weights


class QuantumKernelSVC(ClassifierMixin, QuantumKernelEstimator):
    """Searches for a quantum kernel, or takes `feature_map`, and fits a class-balanced SVM to it.

    Its parameters and attributes are those of `QuantumKernelEstimator`, and `classes_` holds the labels.

    Args:
        class_weight: "balanced", the default; None, for every row alike; or a dict from labels to factors.
    """

    _task_name = Classification.name

    __init__ = constructor(class_weight="balanced")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search and train, on up to 100 training and 100 validation rows unless told otherwise.

        Args:
            X: Finite numbers of shape (rows, features). It warns if rows are left out.
            y: Labels of shape (rows,).
            sample_weight: Multiplies each row's C, as in `SVC`. A row of weight 0 is dropped.

        Raises:
            InputError: For a parameter or data that cannot be used.
            Paused: If the budget is missing or too small. Nothing is lost; fit again to go on.
        """
        rows, labels = validate_data(self, self._with_numbered_groups(X), y, dtype=np.float64)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        weighted = _by_class(self._weighted(rows, codes, sample_weight), classes, self.class_weight)
        present, codes = np.unique(weighted.y, return_inverse=True)
        if len(present) < 2:
            whose = "y has" if len(classes) < 2 else "the weights leave"
            raise InputError(f"{whose} only one class, and a classifier needs two or more")
        model, classes = self._fit(weighted._replace(y=codes)), classes[present]
        assert isinstance(model.task, Classification)
        task = model.task.with_labels(classes)
        if self.class_weight != "balanced":  # then there is no balancing for the probabilities to undo
            task = replace(task, class_counts=None)
        self._adopt(replace(model, task=task))
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Rows × `classes_`, for classes as common as in the `y` of `fit`, times the weights given."""
        outputs = self._outputs(X)
        return self._task.probabilities(outputs)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """By default the classes that favour balanced accuracy, which need not be the most probable."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two equally common classes the log odds of the second; for more, each one's log probability."""
        logarithms = np.log(self._outputs(X).clip(np.finfo(float).tiny))
        return logarithms[:, 1] - logarithms[:, 0] if len(self.classes_) == 2 else logarithms

    def _adopt(self, model: Model) -> None:
        assert isinstance(model.task, Classification)
        super()._adopt(model)
        self._task, self.classes_ = model.task, model.task.labels


def _by_class(rows: Weighted, classes: np.ndarray, class_weight: Any) -> Weighted:
    """The rows' labels are positions in `classes`. The task's own balance is divided out, unless wanted."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return rows
    if not isinstance(class_weight, Mapping | None):
        raise InputError(f"class_weight must be 'balanced', None or a dict, not {class_weight!r}")
    given, labels = class_weight or {}, classes.tolist()
    # A fold may lack a class that is named, but then all of its own must be.
    if (unknown := [each for each in given if each not in labels]) and any(
        each not in given for each in labels
    ):
        raise InputError(f"class_weight names {unknown[0]!r}, which is no class of y")
    factors = checked_weights([given.get(label, 1.0) for label in labels], "class_weight", len(labels))[
        rows.y
    ]
    rows = rows._replace(weights=rows.weights * factors).take(factors > 0)
    return rows._replace(weights=rows.weights / balanced_weights(rows.y))
