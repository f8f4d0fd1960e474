"""What a Gram matrix says of a kernel, by itself and beside the labels or a classical kernel.

Every matrix here is symmetric, and is first scaled to a trace of its number of rows, as in Huang et al.
"""

import numpy as np
from scipy.linalg import eigvalsh

# Huang et al.'s λ. It keeps eigenvalues that are only rounding or shot noise from ruling the inverses.
REGULARISATION = 0.01
_RIDGES, _NEGLIGIBLE = (0.1, 0.05, 0.025, 0.01, 1e-3, 1e-4, 1e-5), 0.045
_ROUNDING = 1e-12


class Spectrum:
    def __init__(self, gram: np.ndarray) -> None:
        self.gram = gram * len(gram) / (gram.trace() or 1.0)
        values, vectors = np.linalg.eigh(self.gram)
        self.values, self._vectors = values[::-1].clip(0), vectors[:, ::-1]

    @property
    def effective_rank(self) -> float:
        """The exponential of the eigenvalues' entropy."""
        shares = self.values[self.values > _ROUNDING] / self.values.sum()
        return float(np.exp(-(shares * np.log(shares)).sum()))

    def concentration(self) -> dict[str, float]:
        """The entries off the diagonal."""
        entries = self.gram[np.triu_indices(len(self.gram), 1)]
        return {"mean": float(entries.mean()), "deviation": float(entries.std())}

    def alignment(self, targets: np.ndarray) -> float:
        """Cortes et al.'s centred alignment with Y·Yᵀ, for `targets` Y as (rows, columns)."""
        gram = self.gram - self.gram.mean(axis=0) - self.gram.mean(axis=1)[:, None] + self.gram.mean()
        centred = targets - targets.mean(axis=0)
        size = np.linalg.norm(gram) * np.linalg.norm(centred.T @ centred)
        return float((centred * (gram @ centred)).sum() / size) if size > _ROUNDING else 0.0

    def complexity(self, targets: np.ndarray) -> dict[str, float]:
        """s = yᵀ √K (K + λ)⁻² √K y and the error √(λ² yᵀ (K + λ)⁻² y / N), as means over the columns y."""
        weights = (self._vectors.T @ targets / (self.values + REGULARISATION)[:, None]) ** 2
        return {
            "model_complexity": float((self.values @ weights).mean()),
            "training_error": float(REGULARISATION * np.sqrt(weights.mean())),
        }

    def geometric_difference(self, classical: "Spectrum") -> dict[str, float]:
        """g = √‖√K √C (C + λ)⁻² √C √K‖ from the classical kernel C to this one, K.

        A ridge makes g small by giving up what C cannot fit. So λ is the largest at which that part,
        λ √‖√K (C + λ)⁻² √K‖, is negligible, or else the smallest.
        """
        root = classical._vectors.T @ (self._vectors * np.sqrt(self.values))
        for ridge in _RIDGES:
            inverted = root / (classical.values + ridge)[:, None]
            if (unfitted := ridge * _norm(inverted)) <= _NEGLIGIBLE:
                break
        value = _norm(np.sqrt(classical.values)[:, None] * inverted)
        return {"value": value, "regularisation": ridge, "training_error": unfitted}


def _norm(matrix: np.ndarray) -> float:
    """The spectral norm. One eigenvalue is found sooner than all the singular values."""
    last = len(matrix) - 1
    return float(np.sqrt(max(eigvalsh(matrix.T @ matrix, subset_by_index=(last, last))[0], 0)))
