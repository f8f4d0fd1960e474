"""Standard maps and the input scalings to try them under."""

from dataclasses import replace
from itertools import pairwise
from math import pi

import numpy as np

from qkhw.data import Scaling
from qkhw.maps import Angle, FeatureMap, Gate, z_map, zz_map
from qkhw.search.ansatz import Ansatz, two_digits
from qkhw.search.candidate import Candidate
from qkhw.search.problem import Problem

# The root-mean-square length of the scaled, centred rows. The likeliest comes first.
_SPREADS = (1.4, 2.0, 1.0, 0.5, 4.0)
# Beyond this the angles wrap round, which suits few data sets and can look good by chance.
_WIDEST_SMOOTH_SPREAD = 2.0
_USUAL_SCALINGS = [
    ("none", 1.0),
    ("unit", 1.0),
    ("standard", 0.25),
    ("pi", 1.0),
    ("unit", 0.25),
    ("two_pi", 1.0),
]
# Beyond this, coupling every pair of qubits is deeper than any device can bear.
_WIDEST_FULL_ZZ = 4


def angle_map(qubits: int, features: int) -> FeatureMap:
    """One rotation for each feature. At small angles its kernel is close to an RBF kernel."""
    gates = (
        Gate(("ry", "rx")[feature // qubits % 2], (feature % qubits,), Angle.feature(feature))
        for feature in range(features)
    )
    return FeatureMap(qubits, features, tuple(gates))


def covariant_map(qubits: int, edges: list[tuple[int, int]] | None = None) -> FeatureMap:
    """Glick et al.'s map of two features a qubit, on the graph state of `edges` (by default a line)."""
    gates = [Gate("ry", (qubit,), Angle.constant(pi / 2)) for qubit in range(qubits)]
    gates += [Gate("cz", edge) for edge in edges or pairwise(range(qubits))]
    for qubit in range(qubits):
        gates.append(Gate("rz", (qubit,), Angle.feature(2 * qubit + 1) * -2.0))
        gates.append(Gate("rx", (qubit,), Angle.feature(2 * qubit) * -2.0))
    return FeatureMap(qubits, 2 * qubits, tuple(gates))


def fixed_candidates(problem: Problem, feature_map: FeatureMap) -> list[Candidate]:
    """The user's own map under each scaling that is worth trying."""
    return [replace(ansatz.candidate, search="none") for ansatz in starts_of(problem, feature_map)]


def starts_of(problem: Problem, feature_map: FeatureMap) -> list[Ansatz]:
    choices = _USUAL_SCALINGS if problem.options.scaling == "auto" else [(problem.options.scaling, 1.0)]
    return [
        Ansatz.of(problem.kernel, feature_map, _fit(problem, name), bandwidth) for name, bandwidth in choices
    ]


def angle_starts(problem: Problem) -> list[Ansatz]:
    """The angle map over a range of bandwidths, with the features weighed in three ways."""
    feature_map = angle_map(problem.qubits, problem.features)
    if problem.options.scaling != "auto":
        return starts_of(problem, feature_map)
    circuits = []
    for name in ("standard", "unit", "none"):
        scaling = _fit(problem, name)
        spread = float(np.sqrt(scaling.apply(problem.X).var(axis=0).sum())) or 1.0
        for wanted in _SPREADS[: problem.allowance(50, least=2)]:
            ansatz = Ansatz.of(problem.kernel, feature_map, scaling, two_digits(wanted / spread))
            circuits.append(replace(ansatz, scale_is_fitted=wanted > _WIDEST_SMOOTH_SPREAD))
    return circuits


def standard_starts(problem: Problem) -> list[Ansatz]:
    """The angle map, and the Z and ZZ maps, which have to beat it by the price of a fitted angle."""
    circuits, width = angle_starts(problem), problem.features
    if width > problem.qubits:
        return circuits
    maps = [z_map(width, 2)]
    if width > 1:
        maps += [
            zz_map(width, 2, "full" if width <= _WIDEST_FULL_ZZ else "linear"),
            zz_map(width, 1, "linear"),
        ]
    scalings = 3 if problem.measures_all else problem.allowance(50, least=1)
    for feature_map in maps:
        starts = starts_of(problem, replace(feature_map, qubits=problem.qubits))[:scalings]
        circuits += [replace(ansatz, scale_is_fitted=True) for ansatz in starts]
    return circuits


def _fit(problem: Problem, name: str) -> Scaling:
    return Scaling.fit(name, problem.X[: problem.train])
