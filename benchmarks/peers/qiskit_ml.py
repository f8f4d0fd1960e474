"""Gram matrices from qiskit-machine-learning, through its public interface."""

import numpy as np
from qiskit.primitives import StatevectorSampler
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeFez
from qiskit_machine_learning.kernels import (
    FidelityQuantumKernel,
    TrainableFidelityQuantumKernel,
    TrainableFidelityStatevectorKernel,
)
from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
from qiskit_machine_learning.optimizers import SPSA
from qiskit_machine_learning.state_fidelities import ComputeUncompute
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.svm import SVC

from benchmarks.peers.qiskit_ml_exact import exact_gram


def noisy_gram(circuit, rows, shots):
    device = FakeFez()
    sampler = SamplerV2.from_backend(device, default_shots=shots)
    compiler = generate_preset_pass_manager(optimization_level=1, backend=device, seed_transpiler=0)
    fidelity = ComputeUncompute(sampler, pass_manager=compiler)
    return FidelityQuantumKernel(feature_map=circuit, fidelity=fidelity, enforce_psd=False).evaluate(rows)


def local_gram(circuit, rows, shots):
    """Sampled without noise: the first half of the rows against the second, in that order only."""
    fidelity = ComputeUncompute(
        StatevectorSampler(default_shots=shots, seed=np.random.default_rng(0)), local=True
    )
    kernel = FidelityQuantumKernel(feature_map=circuit, fidelity=fidelity, enforce_psd=False)
    return kernel.evaluate(rows[: len(rows) // 2], rows[len(rows) // 2 :])


def trained_classifier(circuit, weights, X, y, kind, iterations, seed):
    """With the settings of IBM's tutorial. Returns a function that scores test rows, on state vectors."""
    algorithm_globals.random_seed = seed
    trainable = {
        "sampled": TrainableFidelityQuantumKernel,
        "statevector": TrainableFidelityStatevectorKernel,
    }[kind]
    kernel = trainable(feature_map=circuit, training_parameters=weights)
    optimizer = SPSA(maxiter=iterations, learning_rate=0.05, perturbation=0.05)
    found = QuantumKernelTrainer(kernel, "svc_loss", optimizer, [0.1] * len(weights)).fit(X, y)
    machine = SVC(kernel="precomputed").fit(found.quantum_kernel.evaluate(X), y)
    bound = circuit.assign_parameters(found.optimal_parameters)
    return lambda X_test, y_test: machine.score(exact_gram(bound, X_test, X), y_test)
