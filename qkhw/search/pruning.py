"""Drop the gates that a circuit does not need."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

from qkhw.maps import FeatureMap
from qkhw.search.batch import Asking, Batch
from qkhw.search.candidate import Candidate
from qkhw.search.problem import Problem, fee_for_steps
from qkhw.search.score import Score, criterion

_MOST_PAIRS = 300


def prune(
    problem: Problem, best: tuple[Candidate, Score], propose: Callable[[FeatureMap], Candidate], step: int
) -> Asking[Candidate]:
    """Drop the gate whose loss helps the fitness most, until none does; then try pairs of gates."""

    def fitness(scored: tuple[Candidate, Score]) -> float:
        return criterion(problem.options, "ga", scored[1])

    together = 1
    while smaller := list(map(propose, _without(best[0].feature_map, together))):
        # A map that has not left its start would have to pay a fee and two angles to lose two gates.
        is_hopeless = (
            bool(fee_for_steps(problem.options, len(problem.X))) and problem.options.ga.fitness == "bic"
        )
        is_hopeless &= not best[0].angles
        if together > 1 and (is_hopeless or problem.measures_all or len(smaller) > _MOST_PAIRS):
            break
        # The unpruned circuit goes along, so that the step's record is not a rejected one.
        _, *scores = yield Batch(step, step, [best[0], *smaller])
        challenger = min(zip(smaller, scores, strict=True), key=fitness)
        if fitness(challenger) < fitness(best):
            best, together = challenger, 1
        elif together == 1:
            together = 2
        else:
            break
    return best[0]


def _without(circuit: FeatureMap, count: int) -> Iterator[FeatureMap]:
    for dropped in combinations(range(len(circuit.gates)), count):
        yield replace(
            circuit, gates=tuple(gate for at, gate in enumerate(circuit.gates) if at not in dropped)
        )
