"""The searches for a feature map. They only propose.

Nothing here sees a label or a Gram matrix: `explore` asks for candidates to be scored and is told.
"""

from qkhw.search.candidate import Candidate, Handicap
from qkhw.search.driver import StopSearch, explore
from qkhw.search.exploration import Exploration, ScoredCandidate, Step, contest
from qkhw.search.fixed import fixed_candidates
from qkhw.search.problem import Problem, fee_for_steps
from qkhw.search.score import Score, criterion
from qkhw.search.starts import covariant_map

__all__ = [
    "Candidate",
    "Exploration",
    "Handicap",
    "Problem",
    "Score",
    "ScoredCandidate",
    "Step",
    "StopSearch",
    "contest",
    "covariant_map",
    "criterion",
    "explore",
    "fee_for_steps",
    "fixed_candidates",
]
