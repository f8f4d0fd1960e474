"""The candidates for a map that the user gives."""

from dataclasses import replace

import numpy as np

from qkhw.data import Scaling
from qkhw.errors import InputError
from qkhw.maps import FeatureMap, angle_table
from qkhw.search.ansatz import Ansatz
from qkhw.search.candidate import Candidate, Handicap
from qkhw.search.problem import Problem
from qkhw.search.starts import starts_of

# A fixed map is also tried under these, which must win by that much.
_BENT_SCALINGS, _PRICE_OF_BENDING = [("rank", 0.25), ("robust", 0.25)], 6.0
_MARGIN, _SOME_WEIGHT = 0.05, 0.7


def fixed_candidates(problem: Problem, feature_map: FeatureMap) -> list[Candidate]:
    """The user's own map under each scaling that is worth trying."""
    circuits = starts_of(problem, feature_map)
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
            circuits.append(replace(bent, handicap=Handicap(_PRICE_OF_BENDING)))
    simplified = problem.kernel.simplified(feature_map)
    # A logarithm or a root may bear only some scalings, and should bear new rows a little beyond these too.
    reach = np.ptp(problem.X, axis=0) * _MARGIN
    for rows in (np.vstack([problem.X - reach, problem.X + reach]), problem.X):
        if usable := [
            each
            for each in circuits
            if _gives_angles(simplified, each.scaling.times(each.bandwidth).apply(rows))
        ]:
            circuits = usable
            break
    return [
        Candidate(
            problem.kernel, simplified, each.scaling.times(each.bandwidth), "none", handicap=each.handicap
        )
        for each in circuits
    ]


def _gives_angles(feature_map: FeatureMap, rows: np.ndarray) -> bool:
    weights = np.full((len(rows), len(feature_map.weights)), _SOME_WEIGHT)
    try:
        angle_table(feature_map.data_angles, np.hstack([rows, weights]))
    except InputError:
        return False
    return True
