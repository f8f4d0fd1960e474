"""The fidelity kernel, measured by the overlap circuit U†(x′)·U(x)."""

from qkhw.kernels.fidelity.kernel import Fidelity
from qkhw.kernels.fidelity.overlap import exact_gram, overlap_program

__all__ = ["Fidelity", "exact_gram", "overlap_program"]
