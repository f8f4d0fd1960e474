"""Fewer features for fewer qubits, chosen on training rows."""

from dataclasses import dataclass

import numpy as np

from qkhw.data.scaling import Scaling
from qkhw.stored import Floats, Index

_SHARE_OF_LOSS = 0.35


@dataclass(frozen=True)
class Reduction:
    """Keeps some columns, or projects onto principal components; by default it changes nothing."""

    kept: tuple[Index, ...] | None = None
    centre: Floats = ()
    components: tuple[Floats, ...] = ()

    def apply(self, full: np.ndarray) -> np.ndarray:
        if self.components:
            # Unlike a BLAS product, this gives a row the same bits in any batch, so cached entries match.
            centred = np.ascontiguousarray(full - self.centre)
            return np.column_stack([(centred * component).sum(axis=1) for component in self.components])
        return full if self.kept is None else np.ascontiguousarray(full[:, self.kept])

    def takes(self, width: int) -> bool:
        if self.components or self.centre:
            return bool(self.components) and {len(self.centre), *map(len, self.components)} == {width}
        return self.kept is None or (bool(self.kept) and all(at < width for at in self.kept))

    def names(self, full_names: tuple[str, ...]) -> tuple[str, ...]:
        if self.components:
            return tuple(f"PC{number + 1}" for number in range(len(self.components)))
        return full_names if self.kept is None else tuple(full_names[at] for at in self.kept)


def fit_reduction(
    method: str, X: np.ndarray, bands: np.ndarray, count: int, seed: int, groups: np.ndarray | None = None
) -> Reduction:
    """Reduce to `count` features by `select`, `pca`, or whichever cross-validates better (`auto`).

    Features are judged by how well they tell the `bands` of `Labels` apart.
    """
    if method == "auto":
        # One row of each group, so that no fold is judged on another's patients.
        rows = slice(None) if groups is None else np.sort(np.unique(groups, return_index=True)[1])
        method = _better_method(X[rows], bands[rows], count, seed)
    standard = Scaling.fit("standard", X)
    if method == "select":
        from sklearn.ensemble import ExtraTreesClassifier

        # Trees also notice features that matter only together, which one-at-a-time tests miss.
        forest = ExtraTreesClassifier(100, class_weight="balanced", random_state=seed)
        ranking = np.argsort(-forest.fit(standard.apply(X), bands).feature_importances_, kind="stable")
        return Reduction(kept=tuple(sorted(ranking[:count].tolist())))
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):  # constant columns have no variance to share out
        pca = PCA(max(1, min(count, len(X) - 1)), svd_solver="full").fit(standard.apply(X))
    components = (pca.components_ * standard.factor).tolist()
    return Reduction(centre=standard.offset, components=tuple(map(tuple, components)))


def _better_method(X: np.ndarray, bands: np.ndarray, count: int, seed: int) -> str:
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import SVC

    fold_count = 3
    band_rows = np.bincount(bands)
    common = band_rows[bands] >= fold_count
    X, bands = X[common], bands[common]
    if len(set(bands)) < 2 or len(bands) <= 2 * count:
        return "select"

    def balanced_accuracy(method: str) -> float:
        correct = np.zeros(len(bands))
        for fit, held_out in StratifiedKFold(fold_count, shuffle=True, random_state=seed).split(X, bands):
            reduced = fit_reduction(method, X[fit], bands[fit], count, seed).apply(X)
            # Standardising components would blow the faint ones up, and a search leaves them as they are.
            scaled = reduced if method == "pca" else Scaling.fit("standard", reduced[fit]).apply(reduced)
            model = SVC(class_weight="balanced").fit(scaled[fit], bands[fit])
            correct[held_out] = model.predict(scaled[held_out]) == bands[held_out]
        return float((correct / band_rows[bands]).sum()) / len(set(bands))

    selected = balanced_accuracy("select")
    # The comparison is noisy, so components that lose next to nothing get the benefit of the doubt.
    margin = 2 * np.sqrt(selected * (1 - selected) / len(bands)) * _are_redundant(X, count)
    return (
        "pca" if balanced_accuracy("pca") + margin > selected else "select"
    )  # a tie keeps the user's columns


def _are_redundant(X: np.ndarray, count: int) -> bool:
    """Whether components would lose far less of the columns' variance than dropping columns does."""
    variances = np.linalg.svd(Scaling.fit("standard", X).apply(X), compute_uv=False) ** 2
    return bool(variances[count:].sum() < _SHARE_OF_LOSS * (1 - count / X.shape[1]) * variances.sum())
