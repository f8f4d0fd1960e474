"""Run the searches side by side, with one request for scores at a time between them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from qkhw.search.batch import Batch
from qkhw.search.candidate import Candidate
from qkhw.search.compositional import compositional_search
from qkhw.search.exploration import (
    Exploration,
    ScoredCandidate,
    Step,
    best_at_each_cost,
    choose_finalists,
    trade_off,
)
from qkhw.search.genetic import genetic_search
from qkhw.search.problem import Problem
from qkhw.search.score import Score, criterion

Evaluate = Callable[[Sequence[Candidate]], list[Score]]
Progress = Callable[[str, int, int], None]

_SEARCHES = {"bic": compositional_search, "ga": genetic_search}


class StopSearch(Exception):
    """Raised by `evaluate` to end the searches with what they have."""


def explore(problem: Problem, evaluate: Evaluate, progress: Progress | None = None) -> Exploration:
    """Run the searches that the options name. The result follows from the seed and the scores told."""
    chosen = problem.options.search
    searches = {name: search(problem) for name, search in _SEARCHES.items() if chosen in (name, "both")}
    batches = {name: next(search) for name, search in searches.items()}
    first_guess = next(iter(batches.values())).candidates[0]
    board = _Scoreboard(problem)
    while batches:
        try:
            told = board.score(batches, evaluate)
        except StopSearch:
            break
        for name, scores in told.items():
            done, total = batches[name].step, batches[name].last_step
            try:
                batches[name] = searches[name].send(scores)
            except StopIteration:
                del batches[name]
                done = total
            if progress:
                progress(name, done, total)
    return board.summary(first_guess)


class _Scoreboard:
    """Every score told so far, so that no candidate is scored twice by accident."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._known: dict[Hashable, ScoredCandidate] = {}
        self._entered: set[Hashable] = set()  # those that may become finalists
        self._history: dict[tuple[str, int], Step] = {}
        self._scored = 0

    def score(self, batches: dict[str, Batch], evaluate: Evaluate) -> dict[str, list[Score]]:
        identities = {name: list(map(_identity, batch.candidates)) for name, batch in batches.items()}
        wanted: dict[Hashable, Candidate] = {}
        for name, batch in batches.items():
            for identity, candidate in zip(identities[name], batch.candidates, strict=True):
                if not candidate.feature_map.depends_on_data:  # A constant kernel is not worth a shot.
                    self._known[identity] = ScoredCandidate(
                        candidate, Score.of_ruin(float(candidate.feature_map.gate_cost))
                    )
                elif batch.afresh or identity not in self._known:
                    wanted.setdefault(identity, candidate)
        if wanted:
            scores = evaluate(list(wanted.values()))
            for (identity, candidate), told in zip(wanted.items(), scores, strict=True):
                self._known[identity] = ScoredCandidate(candidate, told)
            self._scored += len(wanted)

        answers = {name: [self._known[identity].score for identity in identities[name]] for name in batches}
        for name, batch in batches.items():
            if not (batch.is_a_check or batch.candidates[0].is_trial):
                self._entered.update(identities[name])
                self._record(name, batch, answers[name], len(wanted.keys() & identities[name]))
        return answers

    def summary(self, first_guess: Candidate) -> Exploration:
        history = tuple(self._history[key] for key in sorted(self._history))
        usable = (each for key, each in self._known.items() if key in self._entered and not each.score.ruined)
        ranked = sorted(usable, key=lambda scored: scored.score.loss)
        finalists = choose_finalists(ranked, self._problem.options.ensemble) if ranked else (first_guess,)
        # The best metric among hundreds is mostly luck. The papers show it; the default goes by loss.
        is_as_published = self._problem.options.scoring == "holdout" or not ranked
        earned = ranked if is_as_published else best_at_each_cost(ranked, self._problem.headline)
        return Exploration(
            finalists, history, trade_off(earned, self._problem.headline), self._scored, tuple(ranked[:1])
        )

    def _record(self, search: str, batch: Batch, scores: list[Score], scored: int) -> None:
        def loss(told: Score) -> float:
            return criterion(self._problem.options, search, told, with_fee=True)

        candidate, best = min(zip(batch.candidates, scores, strict=True), key=lambda pair: loss(pair[1]))
        step = Step(search, batch.step, candidate, best, scored)
        if earlier := self._history.get((search, batch.step)):
            step = replace(
                min(earlier, step, key=lambda one: loss(one.score)), scored=earlier.scored + scored
            )
        # A step that has not paid its fee is no progress.
        before = self._history.get((search, batch.step - 1))
        if before and step.score.fee and loss(before.score) < loss(step.score):
            step = replace(step, candidate=before.candidate, score=before.score)
        self._history[search, batch.step] = step


def _identity(candidate: Candidate) -> Hashable:
    """All that a score depends on."""
    fitted = candidate.angles, candidate.handicap, candidate.is_weighed
    return (
        candidate.key,
        candidate.C,
        candidate.sharpness,
        candidate.variant,
        fitted,
        candidate.feature_map.gate_cost,
        candidate.is_trial,
    )
