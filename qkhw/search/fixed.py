"""The candidates for a map that the user gives."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qkhw.data import Scaling
from qkhw.errors import InputError
from qkhw.maps import FeatureMap, angle_table
from qkhw.maps.domain import are_defined
from qkhw.maps.inner_ranges import inner_ranges, is_broken_among
from qkhw.search.ansatz import Ansatz
from qkhw.search.candidate import Candidate, Handicap
from qkhw.search.problem import Problem
from qkhw.search.starts import starts_of

# A fixed map is also tried under these, which must win by that much.
_BENT_SCALINGS, _PRICE_OF_BENDING = [("rank", 0.25), ("robust", 0.25)], 6.0
_SHARES_OF_DOMAIN = (0.9, 0.5, 0.2)
_MARGIN, _SOME_WEIGHT, _ROUNDING = 0.05, 0.7, 1e-9


def fixed_candidates(problem: Problem, feature_map: FeatureMap) -> list[Candidate]:
    """The user's own map under each scaling that is worth trying.

    Raises InputError if none keeps the rows in the map's domain, unless other weights still might.
    """
    simplified = problem.kernel.simplified(feature_map)
    usual = [
        Candidate(
            problem.kernel, simplified, each.scaling.times(each.bandwidth), "none", handicap=each.handicap
        )
        for each in _usual_starts(problem, feature_map)
    ]
    try:
        bound = (
            simplified.bound([_SOME_WEIGHT] * len(simplified.weights)) if simplified.weights else simplified
        )
    except InputError:
        return usual
    candidates = list(usual)
    if problem.options.scaling == "auto" and any(
        is_broken_among(bound, each.inputs(problem.X)) for each in usual
    ):
        candidates += [replace(usual[0], scaling=each) for each in _into_domain(bound, problem.X)]
    # The validation rows are as new to a scaling that was chosen by name and fitted without them.
    X = problem.X[: None if problem.options.scaling in ("auto", "none") else problem.train]
    usable = [each for each in candidates if _keeps_rows(replace(each, feature_map=bound), X)]
    # A scaling should bear new rows a little beyond these too, unless the circuit was written for the rows.
    reach = np.ptp(X, axis=0) * _MARGIN
    beyond = np.vstack([X - reach, X + reach])
    roomy = [each for each in usable if are_defined(bound.data_angles, each.inputs(beyond)).all()]
    usable = [each for each in usable if not roomy or each in roomy or each.scaling.name == "none"]
    if simplified.weights:
        return usable or usual
    if not usable:
        angle_table(simplified.data_angles, usual[0].inputs(X))  # which tells of the first row at fault
    return [each.holding_rows(problem.X) for each in usable]


def _usual_starts(problem: Problem, feature_map: FeatureMap) -> Iterator[Ansatz]:
    yield from starts_of(problem, feature_map)
    # Without a simulation every scaling has to be measured. Only a linear map can be exported with bends.
    if (
        problem.options.scaling == "auto"
        and feature_map.is_linear
        and problem.kernel.can_simulate(feature_map)
    ):
        for name, bandwidth in _BENT_SCALINGS:
            bent = Ansatz.of(
                problem.kernel, feature_map, Scaling.fit(name, problem.X[: problem.train]), bandwidth
            )
            yield replace(bent, handicap=Handicap(_PRICE_OF_BENDING))


def _into_domain(feature_map: FeatureMap, X: np.ndarray) -> Iterator[Scaling]:
    if ranges := inner_ranges(feature_map):
        low, high = ranges
        for share in _SHARES_OF_DOMAIN if (low < high).all() else ():
            margin = (1 - share) / 2 * (high - low)
            yield Scaling.onto(f"{share:g}×domain", X, low + margin, high - margin)


def _keeps_rows(candidate: Candidate, X: np.ndarray) -> bool:
    """Whether they have angles, apart from any that rounding has put just over the domain's edge."""
    held = candidate.holding_rows(X).inputs(X)
    is_unmoved = np.allclose(held, candidate.inputs(X), rtol=0, atol=_ROUNDING)
    return is_unmoved and bool(are_defined(candidate.feature_map.data_angles, held).all())
