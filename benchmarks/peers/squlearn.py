"""Gram matrices from sQUlearn on Qulacs, through its public interface."""

import numpy as np
from squlearn import Executor
from squlearn.encoding_circuit import QiskitEncodingCircuit
from squlearn.kernel import FidelityKernel, ProjectedQuantumKernel


def exact_gram(circuit, rows):
    return np.asarray(FidelityKernel(QiskitEncodingCircuit(circuit), Executor("qulacs")).evaluate(rows))


def projected_gram(circuit, rows):
    kernel = ProjectedQuantumKernel(QiskitEncodingCircuit(circuit), Executor("qulacs"), gamma=1.0)
    return np.asarray(kernel.evaluate(rows))
