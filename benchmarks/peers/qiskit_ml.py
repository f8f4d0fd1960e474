"""Gram matrices from qiskit-machine-learning, through its public interface."""

import numpy as np
from qiskit.primitives import StatevectorSampler
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeFez
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel
from qiskit_machine_learning.state_fidelities import ComputeUncompute


def exact_gram(circuit, rows, columns=None):
    return FidelityStatevectorKernel(feature_map=circuit, enforce_psd=False).evaluate(rows, columns)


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
