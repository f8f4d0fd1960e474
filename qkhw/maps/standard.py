"""The Z and ZZ feature maps of Havlíček et al., with Qiskit's conventions."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from math import pi
from typing import Literal

from qkhw.maps.angle import Angle
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.gate import Gate


def z_map(features: int, reps: int = 2) -> FeatureMap:
    return _repeated(features, reps, ())


def zz_map(features: int, reps: int = 2, entanglement: Literal["full", "linear"] = "full") -> FeatureMap:
    qubits = range(features)
    return _repeated(
        features, reps, list(combinations(qubits, 2) if entanglement == "full" else pairwise(qubits))
    )


def _repeated(features: int, reps: int, pairs: Sequence[tuple[int, int]]) -> FeatureMap:
    x = [Angle.feature(index) for index in range(features)]
    block = (
        *(Gate("h", (qubit,)) for qubit in range(features)),
        *(Gate("rz", (qubit,), 2 * x[qubit]) for qubit in range(features)),
        *(Gate("rzz", (a, b), 2 * (pi - x[a]) * (pi - x[b])) for a, b in pairs),
    )
    return FeatureMap(features, features, block * reps)
