"""qiskit-machine-learning's exact kernel, in a file of its own so that its process imports nothing else."""

from qiskit_machine_learning.kernels import FidelityStatevectorKernel


def exact_gram(circuit, rows, columns=None):
    return FidelityStatevectorKernel(feature_map=circuit, enforce_psd=False).evaluate(rows, columns)
