"""The local fidelity kernel: the overlap circuit, with each qubit read by itself."""

from qkhw.kernels.local.kernel import Local

__all__ = ["Local"]
