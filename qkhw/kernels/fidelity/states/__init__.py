"""The fidelity kernel from each row's state, which is measured once in Pauli bases and reconstructed."""

from qkhw.kernels.fidelity.states.kernel import FidelityOfStates

__all__ = ["FidelityOfStates"]
