"""Beam search over circuits, after Torabian and Krems (arXiv:2203.13848)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qkhw.options import DEFAULT_QUBITS
from qkhw.search.ansatz import Ansatz
from qkhw.search.batch import Asking, Batch
from qkhw.search.edits import edit_children
from qkhw.search.layers import encoding_map, layer_children
from qkhw.search.problem import EDITS_PER_STEP, FEWEST_EDITS, Problem
from qkhw.search.refining import refine
from qkhw.search.score import criterion
from qkhw.search.spread import Spread
from qkhw.search.spread_steps import spread_children, spread_starts
from qkhw.search.starts import standard_starts, starts_of
from qkhw.search.tuning import Circuit, Scored, tune

_WIDE_EDITS_PER_STEP = 60
_PATIENCE = 2
_REFINED = 2


def compositional_search(problem: Problem) -> Asking[None]:
    settings, rng = problem.options.bic, problem.rng("bic")
    published = settings.steps == "layers"

    def batch(step: int, circuits: Sequence[Circuit]) -> Batch:
        return Batch(step, settings.L, [ansatz.candidate for ansatz in circuits])

    def loss(scored: Scored) -> float:
        return criterion(problem.options, "bic", scored[1])

    circuits: Sequence[Circuit]
    if problem.is_wide:
        circuits = [
            *spread_starts(problem),
            *(standard_starts(narrow) if (narrow := _narrow(problem)) else ()),
        ]
    elif published:
        circuits = starts_of(problem, encoding_map(problem.qubits, problem.features))
    else:
        circuits = standard_starts(problem)
    beam: list[Scored] = []
    lowest, stalled = np.inf, 0
    for step in range(settings.L + 1):
        if step:
            circuits = _children(problem, beam, rng)
        scored = list(zip(circuits, (yield batch(step, circuits)), strict=True))
        # The published beam must grow by a layer; the default one may keep a parent.
        ranked = sorted(scored if published else beam + scored, key=loss)
        beam = (_distinct(ranked) if settings.distinct else ranked)[: settings.K]
        beam[: settings.M] = yield from tune(problem, beam[: settings.M], partial(batch, step), rng)
        if settings.tune_winner:
            yield from tune(problem, beam[:1], partial(batch, step), rng)

        best = min(map(loss, beam))
        lowest, stalled = (best, 0) if best < lowest else (lowest, stalled + 1)
        if stalled == _PATIENCE and not published:
            break
    yield from refine(problem, [circuit for circuit, _ in beam[:_REFINED]], "bic", step + 1)


def _children(problem: Problem, beam: list[Scored], rng: np.random.Generator) -> Sequence[Circuit]:
    # A child is scored at its parent's C, which is several times quicker than trying them all.
    # A wide map's best C moves too much with its γ to be handed down.
    parents = [
        replace(circuit, C=score.C) if isinstance(circuit, Ansatz) and not problem.measures_all else circuit
        for circuit, score in beam
    ]
    children: list[Circuit] = []
    if problem.options.bic.steps == "layers":
        children += [
            child for each in parents if isinstance(each, Ansatz) for child in layer_children(each, rng)
        ]
        # Many differ only by gates that matter once a rotation follows: let chance break those ties.
        return [children[at] for at in rng.permutation(len(children))]

    edits = _WIDE_EDITS_PER_STEP if problem.is_wide else EDITS_PER_STEP
    count, rescale = (
        -(-problem.allowance(edits, least=FEWEST_EDITS) // len(parents)),
        problem.options.scaling == "auto",
    )
    for parent in parents:
        if isinstance(parent, Spread):
            children += spread_children(parent, count, rng)
        else:
            children += edit_children(parent, problem.X, count, rng, rescale=rescale)
    return children + [replace(each, C=None) if isinstance(each, Ansatz) else each for each in parents]


def _narrow(problem: Problem) -> Problem | None:
    """With few features, maps of a qubit for each join a wide search, and are changed gate by gate."""
    fits = problem.features <= min(problem.qubits, DEFAULT_QUBITS)
    return replace(problem, qubits=problem.features) if fits else None


def _distinct(ranked: Iterable[Scored]) -> list[Scored]:
    firsts: dict[object, Scored] = {}
    for ansatz, score in ranked:
        firsts.setdefault(ansatz.candidate.key, (ansatz, score))
    return list(firsts.values())
