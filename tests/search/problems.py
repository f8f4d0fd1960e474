"""Small problems, and an evaluator that answers from exact kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.datasets import make_moons

from qkhw.kernels import Gram
from qkhw.kernels.fidelity import Fidelity, exact_gram
from qkhw.options import SearchOptions
from qkhw.runs.scoring import Scorer
from qkhw.search import Problem
from qkhw.tasks import KnownRows
from qkhw.tasks.classification import Classification


@dataclass(frozen=True, eq=False)
class Labelled(Problem):
    """A problem with the labels that a search never sees."""

    y: np.ndarray = None

    @cached_property
    def known(self):
        return KnownRows(self.X, self.y, self.train, self.seed)


def problem_of(X, y, *, seed=0, measures_all=False, train=None, qubits=None, options=None, **settings):
    sizes, options = (train or len(y) // 2, qubits or X.shape[1]), options or SearchOptions(**settings)
    return Labelled(X, *sizes, options, seed, Fidelity(), "balanced_accuracy", measures_all, y=y)


def moons_problem(rows=80, **settings):
    return problem_of(*make_moons(rows, noise=0.2, random_state=0), **settings)


def gram_of(problem, candidate):
    return exact_gram(candidate.feature_map, candidate.inputs(problem.X))


def score(problem, candidate, gram, device=None):
    task = Classification(tuple(map(str, range(problem.y.max() + 1))))
    return (
        Scorer(problem.options, task, problem.known, device)
        .on_gram(candidate, None if gram is None else Gram.noiseless(gram))
        .score
    )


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
