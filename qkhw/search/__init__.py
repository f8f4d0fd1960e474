"""The searches for a feature map, and the classifier that is fitted to its kernel.

Nothing here knows where a Gram matrix comes from: `explore` asks for candidates to be scored and is told.
"""

from qkhw.search.baselines import baseline
from qkhw.search.candidate import Candidate
from qkhw.search.classifier import Classifier, fit_classifier
from qkhw.search.exploration import Exploration, ScoredCandidate, Step
from qkhw.search.lockstep import StopSearch, explore
from qkhw.search.metrics import accuracy_report
from qkhw.search.options import BicOptions, GaOptions, SearchOptions
from qkhw.search.problem import Problem
from qkhw.search.scoring import Score, model_weights, score
from qkhw.search.starts import covariant_map, fixed_candidate

__all__ = [
    "BicOptions",
    "Candidate",
    "Classifier",
    "Exploration",
    "GaOptions",
    "Problem",
    "Score",
    "ScoredCandidate",
    "SearchOptions",
    "Step",
    "StopSearch",
    "accuracy_report",
    "baseline",
    "covariant_map",
    "explore",
    "fit_classifier",
    "fixed_candidate",
    "model_weights",
    "score",
]
