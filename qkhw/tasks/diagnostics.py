"""What a Gram matrix says of a kernel, by itself and beside the labels or a classical kernel.

Every matrix here is symmetric, and is first scaled to a trace of its number of rows, as in Huang et al.
"""

from functools import cached_property

import numpy as np

# Huang et al.'s λ. It keeps eigenvalues that are only rounding or shot noise from ruling the inverses.
REGULARISATION = 0.01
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

    def complexity(self, targets: np.ndarray) -> float:
        """s = yᵀ √K (K + λ)⁻² √K y, as a mean over the columns y of `targets`."""
        return float(((self._inverse_root.T @ targets) ** 2).sum(axis=0).mean())

    def geometric_difference(self, classical: "Spectrum") -> float:
        """g = √‖√K √C (C + λ)⁻² √C √K‖, where K is this kernel and C the classical one."""
        root = self._vectors * np.sqrt(self.values)
        return float(np.linalg.norm(classical._inverse_root.T @ root, 2))

    @cached_property
    def _inverse_root(self) -> np.ndarray:
        """R with R·Rᵀ = √K (K + λ)⁻² √K."""
        return self._vectors * np.sqrt(self.values) / (self.values + REGULARISATION)
