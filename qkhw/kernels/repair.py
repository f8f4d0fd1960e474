"""Making a measured training matrix positive semidefinite."""

from typing import NamedTuple

import numpy as np


class Repaired(NamedTuple):
    matrix: np.ndarray
    basis: np.ndarray | None  # the eigenvectors kept; None if the matrix was left as it is

    def projected(self, weights: np.ndarray) -> np.ndarray:
        """Weights that treat a new row's kernel values as the training rows' were treated."""
        return weights if self.basis is None else self.basis @ (self.basis.T @ weights)


def noise_floor(errors: np.ndarray) -> float:
    """The largest eigenvalue that independent errors of this size would have by themselves."""
    return 2 * float(np.sqrt(len(errors) * np.mean(errors**2)))


def repaired(gram: np.ndarray, floor: float = 0.0) -> Repaired:
    """The matrix less its eigenvalues below `floor`; at 0, the nearest positive semidefinite matrix."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    kept = eigenvalues > min(floor, eigenvalues[-1] / 2)
    if kept.all():
        return Repaired(gram, None)
    factor = eigenvectors[:, kept] * np.sqrt(eigenvalues[kept])
    return Repaired(factor @ factor.T, eigenvectors[:, kept])


def denoised(gram: np.ndarray, errors: np.ndarray) -> Repaired:
    """Cut at the noise floor. A matrix without errors is exact and needs no repair."""
    return repaired(gram, noise_floor(errors)) if errors.any() else Repaired(gram, None)
