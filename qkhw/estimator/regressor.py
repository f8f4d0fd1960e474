"""The whole pipeline as a scikit-learn regressor."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import validate_data

from qkhw.data.targets import wild_labels
from qkhw.data.wording import listing
from qkhw.errors import InputError
from qkhw.estimator.base import QuantumKernelEstimator
from qkhw.tasks.regression import Regression


class QuantumKernelRegressor(RegressorMixin, QuantumKernelEstimator):
    """Searches for a quantum kernel, or takes `feature_map`, and fits a Gaussian process to it.

    Its parameters and attributes are those of `QuantumKernelEstimator`.
    """

    _task_name = Regression.name

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search and train, on up to 100 training and 100 validation rows unless told otherwise.

        Args:
            X: Finite numbers of shape (rows, features). It warns if rows are left out.
            y: Numbers of shape (rows,).
            sample_weight: Divides each row's ridge. A row of weight 0 is dropped.

        Raises:
            InputError: For a parameter or data that cannot be used.
            Paused: If the budget is missing or too small. Nothing is lost; fit again to go on.
        """
        rows, labels = validate_data(
            self, self._with_numbered_groups(X), y, dtype=np.float64, ensure_min_samples=2
        )
        try:
            numbers = labels.astype(float)
        except (TypeError, ValueError):
            raise InputError("y must hold numbers; for classes, use QuantumKernelSVC") from None
        assert_all_finite(numbers, input_name="y")
        weighted = self._weighted(rows, numbers, sample_weight)
        codes, others = wild_labels(weighted.y, weighted.y)
        notes = {
            "Dropped the rows whose label is a code for missing": np.sort(weighted.positions[codes]),
            "Some labels lie far from all the others, and will dominate the fit": np.sort(
                weighted.positions[others]
            ),
        }
        told = [
            f"{note}: {listing((f'y[{row}] = {numbers[row]:g}' for row in at), 4)}."
            for note, at in notes.items()
            if len(at)
        ]
        for note in told:
            warnings.warn(note, stacklevel=2)
        self._adopt(self._fit(weighted.take(np.delete(np.arange(len(weighted.y)), codes))))
        self.notes_ = (*told, *self.notes_)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The predictions, as (rows,).

        With `return_std`, also the standard deviation of each row's label round its prediction. That holds
        the labels' own scatter, the model's doubt and shot noise; ± 1.645 of it is the 90% interval.
        """
        means, variances = self._outputs(X).T.copy()
        return (means, np.sqrt(variances)) if return_std else means
