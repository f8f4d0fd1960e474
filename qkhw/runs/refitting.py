"""Fitting a model again for the noise that its new rows will meet.

An SVM fitted without noise can lean on differences between entries that no affordable number of shots
resolves. The exact kernel of the training rows is free, so the weights can be chosen again for the noise.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels.allocation import thinned
from qkhw.kernels.forecast import forecast_errors, forecast_raw
from qkhw.kernels.meters import typical_survival
from qkhw.runs.effort import NEW_ROW_SHARE, SEARCH_SHOTS
from qkhw.runs.measure_options import MeasureOptions
from qkhw.runs.member import Member, Training
from qkhw.runs.model import Model
from qkhw.search import Classifier
from qkhw.search.heldout import C_GRID
from qkhw.search.platt import balanced_weights, class_scores
from qkhw.search.svm import fit_heads, stratified_parts
from qkhw.simulate import can_simulate, exact_gram

# Multiples of the shots that a run on a device gives a new row.
_EFFORTS = (1, 2, 4, 8)
# In balanced accuracy: a forecast loss that is not worth more shots, and one that is not worth any.
_SMALL_LOSS, _TOO_MUCH_LOSS = 0.01, 0.05
_NOISE_AS_BEFORE = 1.25
_LEAST_ERROR = 0.003  # what mitigation leaves, however many the shots
_DRAWS, _MOST_ROWS = 100, 600


class Predictor:
    """A model, and the options to measure it with. Changes of None leave its own."""

    def __init__(self, trained: Model, **changes: Any) -> None:
        self._before, self.model = trained.options, trained.measured_with(**changes)
        self.model.options.check_limits()
        self._fitted: dict[str, Model] = {}

    def on(self, device: Device | None, tell: Callable[[str], None]) -> Model:
        """The model to use there. Raises InputError if the noise would ruin its predictions."""
        if (key := device.fingerprint if device else "") not in self._fitted:
            with threadpool_limits(1, "blas"):
                self._fitted[key] = self._suited(device, tell)
        return self._fitted[key]

    def _suited(self, device: Device | None, tell: Callable[[str], None]) -> Model:
        model, before, now = self.model, self._before, self.model.options
        if (before.backend, before.shots, before.methods) == (now.backend, now.shots, now.methods):
            return model
        are_alike = _restores_signal(before) and _restores_signal(now)
        if device is None and are_alike:
            return model
        # Only a model from a device can be too wide to simulate, and that one was fitted to noise.
        if not all(can_simulate(member.candidate.feature_map) for member in model.members):
            return model
        forecasts = [_Forecast(member, model.training, now, device) for member in model.members]
        if are_alike and all(each.is_noise_as_before() for each in forecasts):
            return model

        fits = [each.best_fit() for each in forecasts]
        loss, best = sum(fit.loss * fit.member.weight for fit in fits), fits[0].member
        verdict = f"is forecast to lose {100 * loss:.1f} points of balanced accuracy on {now.backend}"
        if device and loss > _TOO_MUCH_LOSS and not now.shots:
            again = "" if model.training else "export or fit it again so that it can be refitted, "
            raise InputError(
                f"nothing was sent: at best this model {verdict}; {again}train it there, "
                "or give --shots to measure it regardless"
            )
        if device:
            tell(
                f"{'Refitted for the noise, and with' if model.training else 'With'} {best.shots:,.0f} shots "
                f"on each of {len(best.columns):,} entries a row, the model {verdict}."
            )
        return replace(model, members=tuple(fit.member for fit in fits))


def _restores_signal(options: MeasureOptions) -> bool:
    return options.backend == "exact" or options.corrections.restores_signal


class _Fit(NamedTuple):
    member: Member
    loss: float


class _Forecast:
    """What noise would do to one member's predictions for its own training rows.

    The loss is judged by the member's own noise-free probabilities, which are steadier than the labels.
    """

    def __init__(
        self, member: Member, training: Training | None, options: MeasureOptions, device: Device | None
    ) -> None:
        self._member, self._options = member, options
        self._training = training and _few_rows_of(training)
        self._rows = self._training.X if self._training else member.columns
        self._noise = typical_survival(member.candidate.feature_map, device) if device else None
        self._gram = self._values(self._rows)
        self._chances = member.probabilities(self._exact(member.columns))
        self._row_weights = balanced_weights(
            self._training.y if self._training else self._chances.argmax(axis=1)
        )

    def is_noise_as_before(self) -> bool:
        errors = self._errors(self._exact(self._member.columns), self._options.shots or self._member.shots)
        return bool(np.sqrt(np.mean(errors**2)) <= _NOISE_AS_BEFORE * self._member.noise)

    def best_fit(self) -> _Fit:
        """With the fewest shots that lose little, or little more than the most would."""
        given, weights = self._options.shots, list(self._weights_to_try())
        fits: list[_Fit] = []
        for shots in [given] if given else [SEARCH_SHOTS * NEW_ROW_SHARE * each for each in _EFFORTS]:
            fits.append(min((self._fit(each, shots) for each in weights), key=lambda fit: fit.loss))
            if fits[-1].loss <= _SMALL_LOSS:
                break
        least = fits[-1].loss
        bearable = least + _SMALL_LOSS if _SMALL_LOSS < least < _TOO_MUCH_LOSS - _SMALL_LOSS else least
        return self._calibrated(next(fit for fit in fits if fit.loss <= bearable))

    def _weights_to_try(self) -> Iterator[Classifier]:
        """Over all the rows. Without their labels, there are only the member's own."""
        own, training = self._member.classifier, self._training
        if training is None:
            yield own
            return
        for C in [training.C] if training.C else [C for C in C_GRID if max(own.C, 10) >= C]:
            yield Classifier(*fit_heads(self._gram, training.y, self._chances.shape[1], C), C, own.slope)

    def _fit(self, classifier: Classifier, shots: float) -> _Fit:
        columns, values = self._rows, self._gram
        if self._training and self._noise:
            variance = np.mean(self._errors(values, shots) ** 2)
            kept, weights = thinned(values, classifier.weights, variance, keep_all=bool(self._options.shots))
            classifier, shots = replace(classifier, weights=weights), shots * len(columns) / len(kept)
            columns, values = columns[kept], values[:, kept]
        decisions = classifier.decisions(values)
        spread = np.sqrt(self._errors(values, shots) ** 2 @ classifier.weights**2)
        draws = np.random.default_rng(0).normal(size=(_DRAWS, *decisions.shape))
        labels = np.array([class_scores(decisions + spread * draw).argmax(axis=0) for draw in draws])
        chosen = self._chances[np.arange(len(self._rows)), labels].mean(axis=0)
        loss = np.average(self._chances.max(axis=1) - chosen, weights=self._row_weights)
        return _Fit(
            self._member._replace(classifier=classifier, columns=columns, shots=shots), max(float(loss), 0.0)
        )

    def _calibrated(self, fit: _Fit) -> _Fit:
        """With the slope that cross-validation gives the chosen C, less what the noise takes from it."""
        member, classifier = fit.member, fit.member.classifier
        slope = (
            self._training.classifier(self._gram, classifier.C).slope if self._training else classifier.slope
        )
        errors = self._errors(self._values(member.columns), member.shots)
        variance = np.mean(errors**2 @ classifier.weights**2)
        slope /= np.sqrt(1 + np.pi / 8 * slope**2 * variance)  # the probit approximation
        return fit._replace(member=member._replace(classifier=replace(classifier, slope=float(slope))))

    def _exact(self, columns: np.ndarray) -> np.ndarray:
        candidate = self._member.candidate
        return exact_gram(candidate.feature_map, candidate.inputs(self._rows), candidate.inputs(columns))

    def _values(self, columns: np.ndarray) -> np.ndarray:
        """The rows against these columns, as the mitigation will leave them on average."""
        exact = self._exact(columns)
        return (
            forecast_raw(exact, *self._noise)
            if self._noise and not _restores_signal(self._options)
            else exact
        )

    def _errors(self, values: np.ndarray, shots: float) -> np.ndarray:
        if self._noise is None:
            return np.zeros_like(values)
        return np.hypot(forecast_errors(values, *self._noise, shots), _LEAST_ERROR)


def _few_rows_of(training: Training) -> Training:
    """Every column costs shots for each new row, and thousands would add little under noise."""
    rows = stratified_parts(training.y, -(-len(training.y) // _MOST_ROWS), training.seed) == 0
    rows[np.unique(training.y, return_index=True)[1]] = True
    return training._replace(X=training.X[rows], y=training.y[rows], groups=training.groups[rows])
