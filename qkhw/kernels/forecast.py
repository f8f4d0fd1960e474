"""What a device would make of a kernel, told from its exact values before any shot is bought."""

import math

import numpy as np

from qkhw.kernels.repair import eigenpairs, noise_floor

# Below this share of the signal, rescaling cannot be trusted: real noise is not uniform.
LEAST_SURVIVAL = 0.2


def _signal(survival: float, qubits: int) -> float:
    mixed = 0.5**qubits
    return max(survival - mixed, 1e-3) / max(1 - mixed, 0.5)


def forecast_raw(exact: np.ndarray, survival: float, qubits: int) -> np.ndarray:
    """The shares of all-zero shots, if noise mixed the state and left `survival` on the diagonal."""
    mixed = 0.5**qubits
    return (mixed + _signal(survival, qubits) * (exact - mixed)).clip(0, 1)


def forecast_errors(exact: np.ndarray, survival: float, qubits: int, shots: float) -> np.ndarray:
    """Their standard errors, after rescaling."""
    read = forecast_raw(exact, survival, qubits)
    return np.sqrt((read * (1 - read) + 0.5 / shots) / shots) / _signal(survival, qubits)


def contrast(gram: np.ndarray) -> float:
    """The largest eigenvalue of what tells rows apart: the entries between distinct rows, less their mean."""
    between = ~np.isclose(gram, 1.0, rtol=0, atol=1e-12)
    if not between.any():
        return 0.0
    return float(eigenpairs(np.where(between, gram - gram[between].mean(), 0), np.inf)[0][-1])


def shots_to_resolve(exact: np.ndarray, survival: float, qubits: int) -> float:
    """The fewest shots, as a power of two, at which the kernel's contrast clears the noise floor."""
    strength = contrast(exact)
    powers = (2**exponent for exponent in range(3, 21))
    return next(
        (n for n in powers if noise_floor(forecast_errors(exact, survival, qubits, n)) < strength), math.inf
    )
