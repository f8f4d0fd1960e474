"""Making a measured training matrix positive semidefinite."""

from typing import NamedTuple

import numpy as np

_FIRST_RANK = 64
_ROWS_PER_RANK = 8


class Repaired(NamedTuple):
    matrix: np.ndarray
    basis: np.ndarray | None  # the eigenvectors kept; None if the matrix was left as it is

    def projected(self, weights: np.ndarray) -> np.ndarray:
        """Weights that treat a new row's kernel values as the training rows' were treated."""
        return weights if self.basis is None else self.basis @ (self.basis.T @ weights)


def noise_floor(errors: np.ndarray) -> float:
    """The largest eigenvalue that independent errors of this size would have by themselves."""
    return 2 * float(np.sqrt(len(errors) * np.mean(errors**2)))


def eigenpairs(matrix: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """In rising order. Of a large matrix, only those above `floor` and a few more, in quadratic time."""
    rank = _FIRST_RANK
    while floor > 0 and rank * _ROWS_PER_RANK < len(matrix):
        from sklearn.utils.extmath import randomized_range_finder

        basis = randomized_range_finder(matrix, size=rank, n_iter=2, random_state=0)
        eigenvalues, eigenvectors = np.linalg.eigh(basis.T @ matrix @ basis)
        if eigenvalues[rank // 4] < floor:  # the smallest that are found are inaccurate
            return eigenvalues, basis @ eigenvectors
        rank *= 2
    return np.linalg.eigh(matrix)


def repaired(gram: np.ndarray, floor: float = 0.0) -> Repaired:
    """The matrix less its eigenvalues below `floor`; at 0, the nearest positive semidefinite matrix."""
    eigenvalues, eigenvectors = eigenpairs(gram, floor)
    kept = eigenvalues > min(floor, eigenvalues[-1] / 2)
    if np.count_nonzero(kept) == len(gram):
        return Repaired(gram, None)
    factor = eigenvectors[:, kept] * np.sqrt(eigenvalues[kept])
    return Repaired(factor @ factor.T, eigenvectors[:, kept])


def denoised(gram: np.ndarray, errors: np.ndarray) -> Repaired:
    """Cut at the noise floor. A matrix without errors is exact and needs no repair."""
    return repaired(gram, noise_floor(errors)) if errors.any() else Repaired(gram, None)
