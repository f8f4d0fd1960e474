"""Drop the gates that a circuit does not need."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from qkhw.maps import FeatureMap
from qkhw.search.batch import Asking, Batch
from qkhw.search.candidate import Candidate
from qkhw.search.problem import Problem
from qkhw.search.scoring import Score, criterion

_MOST_PAIRS = 300


def with_map(candidate: Candidate, feature_map: FeatureMap) -> Candidate:
    """The candidate with another genetic circuit, in which every rotation has an angle of its own."""
    simplified = feature_map.simplified
    angles = sum(gate.angle is not None for gate in simplified.gates)
    return replace(candidate, feature_map=simplified, angles=angles)


def prune(problem: Problem, candidate: Candidate, score: Score, step: int) -> Asking[None]:
    """Drop the gate whose loss helps the fitness most, until none does; then try pairs of gates."""

    def fitness(scored: tuple[Candidate, Score]) -> float:
        return criterion(problem.options, "ga", scored[1])

    best, together = (candidate, score), 1
    while smaller := list(_without(best[0], together)):
        if together > 1 and (problem.frugal or len(smaller) > _MOST_PAIRS):
            return
        challenger = min(zip(smaller, (yield Batch(step, step, smaller)), strict=True), key=fitness)
        if fitness(challenger) < fitness(best):
            best, together = challenger, 1
        elif together == 1:
            together = 2
        else:
            return


def _without(candidate: Candidate, count: int) -> Iterator[Candidate]:
    circuit = candidate.feature_map
    for dropped in combinations(range(len(circuit.gates)), count):
        gates = tuple(gate for at, gate in enumerate(circuit.gates) if at not in dropped)
        yield with_map(candidate, FeatureMap(circuit.qubits, circuit.features, gates))
