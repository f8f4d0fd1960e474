"""Beam search over circuits, after Torabian and Krems (arXiv:2203.13848)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qkhw.options import DEFAULT_QUBITS
from qkhw.search.batch import Asking, Batch
from qkhw.search.edits import edit_children
from qkhw.search.layers import encoding_map, layer_children
from qkhw.search.problem import EDITS_PER_STEP, FEWEST_EDITS, Problem
from qkhw.search.refining import refine
from qkhw.search.score import Score, criterion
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
    # Each circuit with the score whose settings it takes over, if any.
    wanted: list[tuple[Circuit, Score | None]] = [(circuit, None) for circuit in circuits]
    lowest, stalled = np.inf, 0
    for step in range(settings.L + 1):
        if step:
            wanted = _children(problem, beam, rng)
        candidates = [each.candidate.scored_like(like) if like else each.candidate for each, like in wanted]
        scores = yield Batch(step, settings.L, candidates)
        scored = [(circuit, score) for (circuit, _), score in zip(wanted, scores, strict=True)]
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


def _children(
    problem: Problem, beam: list[Scored], rng: np.random.Generator
) -> list[tuple[Circuit, Score | None]]:
    """Each with its parent's score, whose settings it is scored at unless shots are spent on it."""
    children: list[tuple[Circuit, Score | None]] = []
    edits = _WIDE_EDITS_PER_STEP if problem.is_wide else EDITS_PER_STEP
    count = -(-problem.allowance(edits, least=FEWEST_EDITS) // len(beam))
    is_by_layers, rescale = problem.options.bic.steps == "layers", problem.options.scaling == "auto"
    for parent, score in beam:
        own: Sequence[Circuit]
        if isinstance(parent, Spread):
            own = spread_children(parent, count, rng)
        elif is_by_layers:
            own = layer_children(parent, rng)
        else:
            own = edit_children(parent, problem.X, count, rng, rescale=rescale)
        children += [(child, None if problem.measures_all else score) for child in own]
    if is_by_layers:
        # Many differ only by gates that matter once a rotation follows: let chance break those ties.
        return [children[at] for at in rng.permutation(len(children))]
    return children + [(parent, None) for parent, _ in beam]


def _narrow(problem: Problem) -> Problem | None:
    """With few features, maps of a qubit for each join a wide search, and are changed gate by gate."""
    fits = problem.features <= min(problem.qubits, DEFAULT_QUBITS)
    return replace(problem, qubits=problem.features) if fits else None


def _distinct(ranked: Iterable[Scored]) -> list[Scored]:
    firsts: dict[object, Scored] = {}
    for ansatz, score in ranked:
        firsts.setdefault(ansatz.candidate.key, (ansatz, score))
    return list(firsts.values())
