"""Standard maps and the input scalings to try them under."""

from dataclasses import replace
from itertools import pairwise
from math import log, pi

import numpy as np

from qkhw.data import Scaling
from qkhw.maps import Angle, FeatureMap, Gate, z_map, zz_map
from qkhw.search.ansatz import Ansatz, two_digits
from qkhw.search.candidate import Handicap
from qkhw.search.problem import Problem

# The root-mean-square length of the scaled, centred rows. The likeliest comes first.
_SPREADS = (1.4, 2.0, 0.7, 1.0, 0.35, 3.0, 4.5)
_SPREADS_OF_RARE_SCALINGS = 3
# Beyond this the angles wrap round, which suits few data sets and can look good by chance.
_WIDEST_SMOOTH_SPREAD, _PRICE_OF_WRAPPING = 2.0, 6.0
_PRICE_OF_ANOTHER_MAP = 2.5  # times ln N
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


def covariant_map(
    qubits: int, edges: list[tuple[int, int]] | None = None, is_free: bool = False
) -> FeatureMap:
    """Glick et al.'s map of two features a qubit, on the graph state of `edges` (by default a line).

    Its first angle θ is π/2, unless it `is_free`. Then it is a weight to be trained.
    """
    theta = Angle.feature(2 * qubits) if is_free else Angle.constant(pi / 2)
    gates = [Gate("ry", (qubit,), theta) for qubit in range(qubits)]
    gates += [Gate("cz", edge) for edge in edges or pairwise(range(qubits))]
    for qubit in range(qubits):
        gates.append(Gate("rz", (qubit,), Angle.feature(2 * qubit + 1) * -2.0))
        gates.append(Gate("rx", (qubit,), Angle.feature(2 * qubit) * -2.0))
    return FeatureMap(qubits, 2 * qubits + is_free, tuple(gates), ("θ",) * is_free)


def scalings_of(problem: Problem) -> list[tuple[Scaling, Handicap]]:
    """Those that a search chooses among, the likeliest first."""
    if problem.options.scaling != "auto":
        return [(_fit(problem, problem.options.scaling), Handicap())]
    prices = problem.scaling_prices
    names = problem.usual_scalings if problem.measures_all else prices
    plain = [(Scaling.fit(name, problem.X), Handicap(prices[name])) for name in names]
    return [*plain, *problem.weighted_scalings]


def starts_of(problem: Problem, feature_map: FeatureMap) -> list[Ansatz]:
    choices = _USUAL_SCALINGS if problem.options.scaling == "auto" else [(problem.options.scaling, 1.0)]
    return [
        Ansatz.of(problem.kernel, feature_map, _fit(problem, name), bandwidth) for name, bandwidth in choices
    ]


def angle_starts(problem: Problem, feature_map: FeatureMap | None = None) -> list[Ansatz]:
    """The angle map, or one like it, over a range of bandwidths under each scaling."""
    feature_map = feature_map or angle_map(problem.qubits, problem.features)
    if problem.options.scaling != "auto":
        return starts_of(problem, feature_map)
    circuits = []
    for scaling, handicap in scalings_of(problem):
        spread = float(np.sqrt(scaling.apply(problem.X).var(axis=0).sum())) or 1.0
        spreads = _SPREADS[
            : None if scaling.name.endswith(problem.usual_scalings) else _SPREADS_OF_RARE_SCALINGS
        ]
        for wanted in spreads[: problem.allowance(50, least=2)]:
            ansatz = Ansatz.of(problem.kernel, feature_map, scaling, two_digits(wanted / spread))
            price = _PRICE_OF_WRAPPING * (wanted > _WIDEST_SMOOTH_SPREAD)
            circuits.append(replace(ansatz, handicap=handicap.plus(price)))
    return circuits


def entangling_tails(problem: Problem) -> list[tuple[Gate, ...]]:
    """Gates to follow the angle map, so that a search which must entangle has somewhere to start."""
    pairs, x = (
        list(pairwise(range(problem.qubits))),
        [Angle.feature(q % problem.features) for q in range(problem.qubits)],
    )
    products = tuple(Gate("rxx", (a, b), 2.0 * x[a] * x[b]) for a, b in pairs)
    again = tuple(Gate("ry", (qubit,), angle) for qubit, angle in enumerate(x))
    return [products, (*(Gate("cx", pair) for pair in pairs), *again, Gate("rz", (0,), x[0]))]


def followed_by(feature_map: FeatureMap, tail: tuple[Gate, ...]) -> FeatureMap:
    return replace(feature_map, gates=feature_map.gates + tail)


def standard_starts(problem: Problem) -> list[Ansatz]:
    """The angle map, and the Z and ZZ maps, which have to beat it by a margin."""
    width, plain = problem.features, angle_map(problem.qubits, problem.features)
    tails = entangling_tails(problem) if problem.options.entangled else [()]
    circuits = [each for tail in tails for each in angle_starts(problem, followed_by(plain, tail))]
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
        circuits += [
            replace(ansatz, handicap=Handicap(_PRICE_OF_ANOTHER_MAP * log(len(problem.X))))
            for ansatz in starts
        ]
    return circuits


def _fit(problem: Problem, name: str) -> Scaling:
    return Scaling.fit(name, problem.X[: problem.train])
