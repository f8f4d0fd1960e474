"""Weights for features or qubits from the labels, and how far they flatter the rows they were fitted to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qkhw.data import Scaling
from qkhw.search import Handicap
from qkhw.tasks import KnownRows, Task, Validation
from qkhw.tasks.relevance import Relevance, relevance
from qkhw.tasks.rows import stratified_parts

# Of a matrix over some rows, at the C that is given by name or else at the best.
Validate = Callable[..., Validation]

_FEWEST_GROUPS, _MOST_ROWS = 40, 400
_FOLDS = 4
_PRICE_OF_WEIGHTS = 3.0  # in BIC, beside what the folds show
# So few numbers cannot follow the noise in the labels, and need no folds.
_FEW_EFFECTS = 2


class Weighing(NamedTuple):
    weights: np.ndarray
    sharpness: float
    handicap: Handicap


def can_weigh(known: KnownRows) -> bool:
    return known.group_codes.max() + 1 >= _FEWEST_GROUPS


def weighing(
    values: np.ndarray, effects: np.ndarray, task: Task, known: KnownRows, validate: Validate
) -> Weighing:
    """`values` and `effects` are as `relevance` takes them. Of many rows, a sample is used.

    Each fold of the rows is judged under weights that were fitted without it. The handicap is how much worse
    that turns out than the weights' own score.
    """
    sample = known.sample(_MOST_ROWS)
    values, few = values[sample], known.among(sample)
    targets, row_weights = task.targets(few.y, few.sample_weight)
    is_distinct = np.isin(np.arange(len(few)), few.distinct[0])

    def fitted(rows: np.ndarray) -> Relevance:
        return relevance(values[rows], effects, targets[rows], row_weights[rows])

    own = fitted(is_distinct)
    fold_of = stratified_parts(few.y, _FOLDS, few.seed, few.group_codes)
    if effects.shape[1] <= _FEW_EFFECTS and len(effects) > _FEW_EFFECTS:
        return Weighing(*own, Handicap())
    seen = validate(_gaussian(values, own), few)
    losses, predicted = seen.losses.copy(), seen.predicted.copy()
    for held in (fold_of == fold for fold in np.unique(fold_of)):
        others = is_distinct & ~held
        weights = fitted(others).weights if others.any() else np.ones(len(effects))
        unseen = validate(
            _gaussian(values, own._replace(weights=weights)), few, C=seen.C, variant=seen.variant
        )
        losses[held], predicted[held] = unseen.losses[held], unseen.predicted[held]
    flattery = 2 * max(float(losses.sum() - seen.losses.sum()), 0.0)
    honest, share = task.validation_metrics(few, predicted), len(few) / len(known) * bool(flattery)
    metrics = tuple((name, (seen.metrics[name] - honest[name]) * share) for name in honest)
    return Weighing(*own, Handicap(flattery + _PRICE_OF_WEIGHTS, metrics))


def weighted_scalings(
    names: Sequence[str], task: Task, known: KnownRows, validate: Validate
) -> list[tuple[Scaling, Handicap]]:
    """One rotation for each feature is close to a Gaussian kernel, so that kernel's weights suit it."""
    features, found = known.X.shape[1], []
    for name in names if features > 1 and can_weigh(known) else ():
        scaling, effects = (
            Scaling.fit(name, known.X),
            task.spread_of_weights * np.eye(features),
        )
        weights, _, handicap = weighing(scaling.apply(known.X)[:, :, None], effects, task, known, validate)
        factors = np.array([float(f"{each:.2g}") for each in np.sqrt(weights)])
        found.append((scaling.weighted(factors), handicap))
    return found


def _gaussian(values: np.ndarray, found: Relevance) -> np.ndarray:
    from sklearn.metrics.pairwise import rbf_kernel

    flat = (values * np.sqrt(found.weights)[:, None]).reshape(len(values), -1)
    flat -= flat.mean(axis=0)
    return rbf_kernel(flat, gamma=found.sharpness / max(2 * flat.var(axis=0).sum(), 1e-12))
