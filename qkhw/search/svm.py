"""Class-balanced support vector machines on a precomputed kernel, and their cross-validation."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from qkhw.search.platt import balanced_weights, head_targets


def fit_heads(gram: np.ndarray, y: np.ndarray, classes: int, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights (rows × heads) and intercepts (heads) with decisions = kernel rows @ weights + intercepts."""
    targets = head_targets(y, classes)
    weights, intercepts = np.zeros(targets.shape), np.zeros(targets.shape[1])
    row_weights = balanced_weights(y)
    for head, target in enumerate(targets.T):
        if target.min() == target.max():  # A fold can lack a rare class.
            intercepts[head] = target[0]
            continue
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(kernel="precomputed", C=C, random_state=0).fit(gram, target > 0, row_weights)
        weights[machine.support_, head] = machine.dual_coef_[0]
        intercepts[head] = machine.intercept_[0]
    return weights, intercepts


def stratified_parts(y: np.ndarray, parts: int, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """The part that each row falls in. Unlike scikit-learn's splitters, this takes classes of any size."""
    if groups is not None:
        _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
        part = np.empty(len(y), dtype=int)
        part[np.sort(firsts)] = stratified_parts(y[np.sort(firsts)], parts, seed)
        return part[firsts][group_of]
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    part = np.empty(len(y), dtype=int)
    part[order] = np.arange(len(y)) % parts
    return part


def cross_validated_decisions(
    gram: np.ndarray, y: np.ndarray, classes: int, C: float, fold_of: np.ndarray
) -> np.ndarray:
    """Each row's decision values (rows × heads) from an SVM that did not see its fold."""
    decisions = np.zeros_like(head_targets(y, classes))
    for fold in np.unique(fold_of) if fold_of.any() else ():
        held = fold_of == fold
        columns = gram[:, ~held]
        weights, intercepts = fit_heads(columns[~held], y[~held], classes, C)
        decisions[held] = columns[held] @ weights + intercepts
    return decisions
