"""Chen and Chern's chromosomes: six bits a gene, three for the gate and three for its angle."""

from math import pi

import numpy as np

from qkhw.maps import Angle, FeatureMap, Gate

_GATES = {0b000: "h", 0b001: "cx", 0b101: "rx", 0b110: "ry", 0b111: "rz"}
_NO_GATE = (0, 1, 1)
_RY, _RX = (1, 1, 0), (1, 0, 1)
_NEAREST_TO_ONE = (1, 0, 1)  # 3π/8


def decode(bits: np.ndarray, qubits: int, features: int) -> FeatureMap:
    """Gene i acts on qubit i mod `qubits`; the rotations take the features in turn."""
    gates, rotations = [], 0
    for at, (kind, size) in enumerate((bits.reshape(-1, 2, 3) @ (4, 2, 1)).tolist()):
        name, qubit = _GATES.get(kind), at % qubits
        if name == "h":
            gates.append(Gate(name, (qubit,)))
        elif name == "cx":
            if qubits > 1:
                gates.append(Gate(name, (qubit, (qubit + 1) % qubits)))
        elif name:
            gates.append(Gate(name, (qubit,), Angle.feature(rotations % features) * ((8 - size) * pi / 8)))
            rotations += 1
    return FeatureMap(qubits, features, tuple(gates))


def angle_chromosome(genes: int, qubits: int, features: int) -> np.ndarray:
    """The chromosome closest to the angle map: one rotation for each feature, and then no gates."""
    kinds = [(_RY, _RX)[at // qubits % 2] if at < features else _NO_GATE for at in range(genes)]
    return np.array([kind + _NEAREST_TO_ONE for kind in kinds]).ravel()


def breed(first: np.ndarray, second: np.ndarray, flips: int, rng: np.random.Generator) -> np.ndarray:
    """One-point crossover, then `flips` random bits turned over."""
    cut = rng.integers(1, len(first))
    child = np.concatenate([first[:cut], second[cut:]])
    child[rng.permutation(len(child))[:flips]] ^= 1
    return child
