"""Genetic search over circuits, after Chen and Chern (2022)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qkhw.maps import FeatureMap, Gate
from qkhw.search.ansatz import Ansatz, Slot
from qkhw.search.batch import Asking, Batch
from qkhw.search.candidate import Candidate
from qkhw.search.genes import angle_chromosome, breed, decode
from qkhw.search.pareto import pareto_order
from qkhw.search.problem import Problem
from qkhw.search.pruning import prune
from qkhw.search.refining import refine
from qkhw.search.score import Score, criterion
from qkhw.search.spread import Spread
from qkhw.search.spread_steps import blank_chromosome, decode_spread, spread_starts
from qkhw.search.starts import angle_map, angle_starts, entangling_tails, followed_by

_USUAL_GENERATIONS, _WIDE_GENERATIONS = 50, 10
_MEASURED_GENERATIONS = 8
_TRIES_FOR_A_NEW_KERNEL = 5


class _Individual(NamedTuple):
    bits: np.ndarray
    candidate: Candidate


def genetic_search(problem: Problem) -> Asking[None]:
    settings, rng = problem.options.ga, problem.rng("ga")
    generations = settings.generations or problem.allowance(
        _WIDE_GENERATIONS if problem.is_wide else _USUAL_GENERATIONS, least=2
    )
    if problem.measures_all and not settings.generations:
        generations = min(generations, _MEASURED_GENERATIONS)
    last_step = generations + 2  # Pruning and refining are the last.
    genome = yield from (_spread_genome if problem.is_wide else _gate_genome)(problem, last_step)
    breeder = _Breeder(problem, genome, rng)

    def fitness(score: Score) -> float:
        return criterion(problem.options, "ga", score)

    population = breeder.founders()
    lowest, stalled = np.inf, 0
    for generation in range(1, generations + 1):
        # On shots, survivors are measured again so that luck does not persist.
        candidates = [individual.candidate for individual in population]
        scores = yield Batch(generation, last_step, candidates, afresh=problem.measures_all)
        fittest, score = min(zip(population, scores, strict=True), key=lambda scored: fitness(scored[1]))
        lowest, stalled = (fitness(score), 0) if fitness(score) < lowest else (lowest, stalled + 1)
        if stalled == settings.patience:
            break
        if settings.fitness == "pareto":
            order = pareto_order([(np.inf if s.ruined else s.cost, -s.metric("accuracy")) for s in scores])
        else:
            order = np.argsort([fitness(s) for s in scores], kind="stable").tolist()
        population = breeder.next_generation([population[at] for at in order[: settings.parents]])
    if isinstance(genome, _SpreadGenome):
        yield from refine(problem, [decode_spread(fittest.bits, genome.start)], "ga", generation + 1)
        return
    winner = fittest.candidate
    if settings.prune:
        winner = yield from prune(problem, (winner, score), genome.propose, generation + 1)
    yield from refine(problem, [genome.tunable(winner)], "ga", generation + 2)


class _GateGenome:
    """A gene for each gate. All chromosomes take the scaling of `start`, and the settings of its score.

    If the search must entangle, the gates of `tail` follow those of every chromosome.
    """

    def __init__(self, problem: Problem, start: Ansatz, score: Score | None, tail: tuple[Gate, ...]) -> None:
        self._problem, self._start, self._tail = problem, start, tail
        self._template = _by_ga(start.candidate, score)
        genes = problem.options.ga.genes or problem.features + 2 * problem.qubits
        self.standard = angle_chromosome(genes, problem.qubits, problem.features)
        self._given_gates: set[Gate] = set()
        if problem.options.ga.start == "standard":
            self._given_gates.update(problem.kernel.simplified(self._decoded(self.standard)).gates)

    def candidate(self, bits: np.ndarray) -> Candidate:
        return self.propose(self._decoded(bits))

    def tunable(self, candidate: Candidate) -> Ansatz:
        """With a factor on each rotation that the founder lacks. It is charged as the candidate is."""
        slots = tuple(
            Slot(gate, 1.0 if gate.depends_on_data and gate not in self._given_gates else None)
            for gate in candidate.feature_map.gates
        )
        added = sum(slot.theta is not None for slot in slots)
        return replace(self._start, slots=slots, other_angles=candidate.angles - added)

    def _decoded(self, bits: np.ndarray) -> FeatureMap:
        return followed_by(decode(bits, self._problem.qubits, self._problem.features), self._tail)

    def propose(self, feature_map: FeatureMap) -> Candidate:
        """Every rotation that differs from the founder's counts as a fitted angle."""
        simplified = self._problem.kernel.simplified(feature_map)
        rotations = {gate for gate in simplified.gates if gate.depends_on_data}
        given = {gate for gate in self._given_gates if gate.depends_on_data}
        changed = max(len(rotations - given), len(given - rotations))
        return replace(self._template, feature_map=simplified, angles=self._template.angles + changed)


class _SpreadGenome(NamedTuple):
    """Genes for how a wide map differs from the best start."""

    start: Spread
    score: Score | None
    standard: np.ndarray

    def candidate(self, bits: np.ndarray) -> Candidate:
        return _by_ga(decode_spread(bits, self.start).candidate, self.score)


_Genome = _GateGenome | _SpreadGenome


def _by_ga(candidate: Candidate, like: Score | None = None) -> Candidate:
    return replace(candidate.scored_like(like) if like else candidate, search="ga")


def _gate_genome(problem: Problem, last_step: int) -> Asking[_Genome]:
    tail = entangling_tails(problem)[0] if problem.options.entangled else ()
    starts = angle_starts(problem, followed_by(angle_map(problem.qubits, problem.features), tail))
    if problem.options.ga.start == "random" and problem.options.scaling != "auto":
        return _GateGenome(problem, starts[0], None, tail)
    scores = yield Batch(0, last_step, [_by_ga(start.candidate) for start in starts])
    best, score = min(zip(starts, scores, strict=True), key=lambda scored: scored[1].bic)
    return _GateGenome(problem, best, None if problem.measures_all else score, tail)


def _spread_genome(problem: Problem, last_step: int) -> Asking[_Genome]:
    starts = spread_starts(problem)
    scores = yield Batch(0, last_step, [_by_ga(start.candidate) for start in starts])
    best, score = min(zip(starts, scores, strict=True), key=lambda scored: scored[1].bic)
    return _SpreadGenome(best, None if problem.measures_all else score, blank_chromosome())


class _Breeder:
    def __init__(self, problem: Problem, genome: _Genome, rng: np.random.Generator) -> None:
        self._settings, self._genome, self._rng = problem.options.ga, genome, rng
        self._seen: set[object] = set()

    def founders(self) -> list[_Individual]:
        if self._settings.start == "standard":
            return self.next_generation([self._individual(self._genome.standard)])
        chromosomes = self._rng.integers(2, size=(self._settings.population, len(self._genome.standard)))
        return [self._individual(bits) for bits in chromosomes]

    def next_generation(self, parents: list[_Individual]) -> list[_Individual]:
        return parents + [self._child(parents) for _ in range(self._settings.population - len(parents))]

    def _child(self, parents: list[_Individual]) -> _Individual:
        """Most flips change only gates without effect, so breed again if the kernel is a known one."""
        for _ in range(_TRIES_FOR_A_NEW_KERNEL):
            first, second = (parents[at].bits for at in self._rng.integers(len(parents), size=2))
            known = len(self._seen)
            child = self._individual(breed(first, second, self._settings.flips, self._rng))
            if len(self._seen) > known or not self._settings.distinct:
                break
        return child

    def _individual(self, bits: np.ndarray) -> _Individual:
        candidate = self._genome.candidate(bits)
        self._seen.add(candidate.key)
        return _Individual(bits, candidate)
