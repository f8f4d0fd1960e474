"""The projected kernel of Huang et al. (arXiv:2011.01938), from each qubit's ⟨X⟩, ⟨Y⟩ and ⟨Z⟩."""

from qkhw.kernels.projected.kernel import Projected

__all__ = ["Projected"]
