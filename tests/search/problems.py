"""Small problems, and an evaluator that answers from exact kernels."""

import numpy as np
from sklearn.datasets import make_moons

from qkhw.search import Problem, SearchOptions, score
from qkhw.simulate import exact_gram


def problem_of(X, y, *, seed=0, frugal=False, on_device=False, **options):
    return Problem(X, y, len(y) // 2, X.shape[1], SearchOptions(**options), seed, on_device, frugal)


def moons_problem(rows=80, **settings):
    return problem_of(*make_moons(rows, noise=0.2, random_state=0), **settings)


def gram_of(problem, candidate):
    return exact_gram(candidate.feature_map, candidate.inputs(problem.X))


class ExactEvaluator:
    def __init__(self, problem):
        self.problem, self.batches = problem, []

    def __call__(self, candidates):
        self.batches.append(list(candidates))
        return [score(self.problem, one, gram_of(self.problem, one)) for one in candidates]


def qiskit_gram(circuit_for_row, X):
    from qiskit.quantum_info import Statevector

    states = np.array([Statevector(circuit_for_row(row)).data for row in X])
    return np.abs(states.conj() @ states.T) ** 2
