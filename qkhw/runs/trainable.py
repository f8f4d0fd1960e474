"""Fitting a fixed map's own weights by gradients, on the backend's model and so without a shot."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, log, pi
from typing import NamedTuple

import numpy as np

from qkhw.data import Scaling
from qkhw.errors import InputError
from qkhw.kernels import Gram, GramRequest, Kernel, Progress
from qkhw.kernels.repair import noise_floor
from qkhw.maps import FeatureMap
from qkhw.runs.scoring import Scorer
from qkhw.search import Candidate, Problem, fixed_candidates
from qkhw.tasks.relevance import likelihood_slopes
from qkhw.tasks.rows import taken

_MOST_ROWS = 200
_RANDOM_STARTS, _DESCENTS, _ITERATIONS = 32, 3, 40
# The weights after so many iterations compete too, since the last ones can fit the training rows' noise.
_EARLY_STOPS = (3, 10)
_ROWS_FOR_A_WEIGHT = 10
_STEP = 1e-6
_FIRST_RIDGE, _LEAST_RIDGE, _MOST_RIDGE = 0.1, 1e-8, 100.0
_UNUSABLE = 1e12


def trained_candidates(
    problem: Problem, feature_map: FeatureMap, scorer: Scorer, progress: Progress
) -> list[Candidate]:
    """The map under the weights that were reached on the training rows, the best first."""
    if not problem.kernel.can_simulate(feature_map):
        raise InputError(
            "weights are trained on a simulation, and this map is out of its reach; "
            "use a shallower or narrower map, or give its weights values"
        )
    rng, count = problem.rng("trainable"), len(feature_map.weights)
    templates = fixed_candidates(problem, feature_map)
    draws = ceil(_RANDOM_STARTS * problem.options.effort / len(templates) / 2)
    # Weights are mostly angles or factors.
    firsts = [
        np.full(count, 0.1),
        np.ones(count),
        *rng.uniform(-pi, pi, (draws, count)),
        *rng.uniform(0, 2, (draws, count)),
    ]
    starts = [
        start
        for template in templates
        for first in firsts
        if (start := _Likelihood(template, scorer).start(first))
    ]
    if not starts:
        raise InputError(
            "the feature map gives an angle that is not a finite number for some rows; scale them"
        )
    starts.sort(key=lambda start: start.loss)
    # A circuit is often written for the features as they are, which may show only once it is trained.
    as_written = [start for start in starts if start.likelihood.scaling.name == "none"][:1]
    chosen = {
        id(start): start for start in (*starts[: ceil(_DESCENTS * problem.options.effort)], *as_written)
    }
    reached: list[Candidate] = []
    for done, start in enumerate(chosen.values()):
        progress("weights", done, len(chosen))
        reached += [each.holding_rows(problem.X) for each in start.likelihood.descend(start.point)]
    progress("weights", len(chosen), len(chosen))
    if count * _ROWS_FOR_A_WEIGHT <= scorer.known.train:  # too few to fit noise, so all rows may judge them
        return sorted(dict.fromkeys(reached), key=lambda each: scorer.on_model(each).loss)
    rows = len(scorer.known.y[scorer.known.validation])
    return sorted(dict.fromkeys(reached), key=lambda each: scorer.on_model(each).loss_on_last(rows))


class _Start(NamedTuple):
    likelihood: "_Likelihood"
    point: np.ndarray
    loss: float


class _Likelihood:
    """A Gaussian process's, of the training labels.

    A point holds the logarithms of the ridge and of a factor on an open kernel's γ, and then the weights.
    They are simulated as features that all rows share, so the map is compiled once.
    """

    def __init__(self, template: Candidate, scorer: Scorer) -> None:
        known, self._device = scorer.known, scorer.device
        training = known.among(np.arange(len(known)) < known.train)
        rows = np.intersect1d(np.flatnonzero(training.sample(_MOST_ROWS)), training.distinct[0])
        self._targets, self._row_weights = scorer.task.targets(
            training.y[rows], taken(training.sample_weight, rows)
        )
        self._template, self._rows = template, template.inputs(training.X[rows])
        self._kernel: Kernel = template.kernel
        self._shots = self._device and self._kernel.shots_for(
            template.feature_map, self._device, len(self._rows)
        )
        self._floor = 0.0

    @property
    def scaling(self) -> Scaling:
        return self._template.scaling

    def start(self, weights: np.ndarray) -> _Start | None:
        """Fixes what stays as it is while the weights move. None if they give no angles."""
        try:
            gram = self._gram(weights)
        except InputError:
            return None
        if self._kernel.is_open and gram.expectations is not None:
            self._kernel = self._kernel.settled(gram.expectations, 1.0)
        elif gram.expectation_errors is None:  # what lies below the noise is of no use on the device
            self._floor = noise_floor(gram.errors) if self._kernel.measures_pairs else 0.0
        else:  # a draw of such noise has no slope, and on average it acts as this ridge
            self._floor, self._device = len(self._rows) * float(np.mean(gram.expectation_errors**2)), None
        point = np.array([log(_FIRST_RIDGE), 0.0, *weights])
        return _Start(self, point, self._loss(point, self._matrix(point))[0])

    def descend(self, point: np.ndarray) -> Iterator[Candidate]:
        from scipy.optimize import minimize

        path = [point]
        sharpness = (-5.0, 5.0) if self._template.kernel.is_open else (0.0, 0.0)
        bounds = [(log(_LEAST_RIDGE), log(_MOST_RIDGE)), sharpness, *[(None, None)] * (len(point) - 2)]
        options = {"maxiter": _ITERATIONS, "ftol": 1e-5}
        minimize(
            self._with_gradient,
            point,
            jac=True,
            bounds=bounds,
            callback=lambda x: path.append(x.copy()),
            options=options,
        )
        for at in dict.fromkeys(min(stop, len(path) - 1) for stop in (len(path), *_EARLY_STOPS)):
            yield self._bound(path[at][2:].tolist())

    def _bound(self, weights: list[float]) -> Candidate:
        feature_map, weights = self._template.feature_map, [float(f"{each:.6g}") for each in weights]
        return replace(
            self._template,
            feature_map=self._template.kernel.simplified(feature_map.bound(weights)),
            angles=len(weights),
            trained=tuple(zip(feature_map.weights, weights, strict=True)),
        )

    def _with_gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The slope in each entry is analytic. The entries' own come from differences of the simulation."""
        gradient = np.zeros(len(point))
        try:
            matrix = self._matrix(point)
            loss, slopes = self._loss(point, matrix)
            gradient[0] = slopes.diagonal() @ (np.exp(point[0]) / self._row_weights)
            for at in range(1 if self._template.kernel.is_open else 2, len(point)):
                moved = point + _STEP * (np.arange(len(point)) == at)
                gradient[at] = np.vdot(slopes, self._matrix(moved) - matrix) / _STEP
        except InputError:  # such as the logarithm of a weight that has gone below 0
            return _UNUSABLE, gradient
        return loss, gradient

    def _loss(self, point: np.ndarray, matrix: np.ndarray) -> tuple[float, np.ndarray]:
        return likelihood_slopes(matrix, self._floor + np.exp(point[0]) / self._row_weights, self._targets)

    def _matrix(self, point: np.ndarray) -> np.ndarray:
        values = self._gram(point[2:]).values
        return values ** np.exp(point[1]) if point[1] else values

    def _gram(self, weights: np.ndarray) -> Gram:
        rows = np.hstack([self._rows, np.tile(weights, (len(self._rows), 1))])
        request = GramRequest(self._kernel, self._template.feature_map, rows)
        if self._device is None:
            return self._kernel.exact(request)
        return self._kernel.forecast(request, self._device).gram(self._shots or 1)
