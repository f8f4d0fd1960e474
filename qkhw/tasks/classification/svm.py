"""Class-balanced support vector machines on a precomputed kernel, and their cross-validation."""

import numpy as np

from qkhw.tasks.classification.platt import balanced_weights, head_targets
from qkhw.tasks.rows import taken


def fit_heads(
    gram: np.ndarray, y: np.ndarray, classes: int, C: float, sample_weight: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (rows × heads) and intercepts (heads) with decisions = kernel rows @ weights + intercepts."""
    from sklearn import config_context
    from sklearn.svm import SVC

    targets = head_targets(y, classes)
    weights, intercepts = np.zeros(targets.shape), np.zeros(targets.shape[1])
    row_weights = balanced_weights(y, sample_weight)
    for head, target in enumerate(targets.T):
        if target.min() == target.max():  # A fold can lack a rare class.
            intercepts[head] = target[0]
            continue
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(kernel="precomputed", C=C, random_state=0).fit(gram, target > 0, row_weights)
        weights[machine.support_, head] = machine.dual_coef_[0]
        intercepts[head] = machine.intercept_[0]
    return weights, intercepts


def cross_validated_decisions(
    gram: np.ndarray,
    y: np.ndarray,
    classes: int,
    C: float,
    fold_of: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's decision values (rows × heads) from an SVM that did not see its fold."""
    decisions = np.zeros_like(head_targets(y, classes))
    for fold in np.unique(fold_of) if fold_of.any() else ():
        held = fold_of == fold
        columns = gram[:, ~held]
        weights, intercepts = fit_heads(columns[~held], y[~held], classes, C, taken(sample_weight, ~held))
        decisions[held] = columns[held] @ weights + intercepts
    return decisions
