"""Gram matrices from sQUlearn on Qulacs, through its public interface."""

import numpy as np
from squlearn import Executor
from squlearn.encoding_circuit import QiskitEncodingCircuit
from squlearn.kernel import FidelityKernel


def exact_gram(circuit, rows):
    return np.asarray(FidelityKernel(QiskitEncodingCircuit(circuit), Executor("qulacs")).evaluate(rows))
