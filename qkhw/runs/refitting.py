"""Fitting a model again for the noise that its new rows will meet.

A head fitted without noise can lean on differences between entries that no affordable number of shots
resolves. The exact kernel of the training rows is free, so the weights can be chosen again for the noise.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from qkhw.backends import describe_backend
from qkhw.devices import Device
from qkhw.errors import InputError
from qkhw.kernels import Kernel
from qkhw.kernels.repair import noise_floor
from qkhw.options import MeasureOptions
from qkhw.runs.columns import Columns, choose_columns
from qkhw.runs.member import Member
from qkhw.runs.model import Model
from qkhw.tasks import Head, Noise
from qkhw.threads import one_blas_thread

# Multiples of the shots that a run on a device gives a new row.
_MULTIPLES = (1, 2, 4, 8, 16)
# In the task's headline metric: a forecast loss that is not worth more shots, and one that is not worth any.
_SMALL_LOSS, _TOO_MUCH_LOSS = 0.01, 0.05
_NOISE_AS_BEFORE = 1.25
_LEAST_ERROR = 0.003  # what mitigation leaves of an entry's, however many the shots
# Every column costs shots for each new row, and thousands would add little under noise.
_MOST_ROWS = 600


class Predictor:
    """A model, and the options to measure it with. Changes of None leave its own."""

    def __init__(self, trained: Model, **changes: Any) -> None:
        self._before, self.model = trained.options, trained.measured_with(**changes)
        self.model.options.check_limits()
        self._kernel = trained.members[0].candidate.kernel
        self._mitigation = self._kernel.mitigation(self.model.options)
        self._fitted: dict[str, Model] = {}

    def on(self, device: Device | None, tell: Callable[[str], None]) -> Model:
        """The model to use there. Raises InputError if the noise would ruin its predictions."""
        if (key := device.fingerprint if device else "") not in self._fitted:
            with one_blas_thread():
                self._fitted[key] = self._suited(device, tell)
        return self._fitted[key]

    def _suited(self, device: Device | None, tell: Callable[[str], None]) -> Model:
        model, before, now = self.model, self._before, self.model.options
        is_alike = self._mitigation.corrects_like(self._kernel.mitigation(before))
        is_alike = is_alike and before.backend == now.backend
        if is_alike and before.shots == now.shots:
            return model
        is_alike = is_alike or (
            _restores_signal(self._kernel, before) and _restores_signal(self._kernel, now)
        )
        if device is None and is_alike:
            return model
        if not all(member.candidate.can_simulate for member in model.members):
            # A model from a device was at least fitted to some noise.
            if device and describe_backend(before.backend).exact and not now.shots:
                raise InputError(
                    f"nothing was sent: this map is too deep to forecast what {now.backend} would do to the "
                    "model; train it there, or give --shots to measure it regardless"
                )
            return model
        refits = [_Refit(model, member, device) for member in model.members]
        if is_alike and all(each.is_noise_as_before() for each in refits):
            return model

        fits = [each.best_fit() for each in refits]
        loss, best = sum(fit.loss * fit.member.weight for fit in fits), fits[0].member
        verdict = (
            f"is forecast to lose {100 * loss:.1f} points of {model.task.headline_name} on {now.backend}"
        )
        if device and loss > _TOO_MUCH_LOSS and not now.shots:
            again = "" if model.training else "export or fit it again so that it can be refitted, "
            raise InputError(
                f"nothing was sent: at best this model {verdict}; {again}train it there, "
                "or give --shots to measure it regardless"
            )
        if device:
            start = "Refitted for the noise, and with" if model.training else "With"
            paired = len(best.columns if best.landmarks is None else best.landmarks)
            each = f"each of {paired:,} entries" if self._kernel.measures_pairs else "each circuit of"
            tell(f"{start} {best.shots:,.0f} shots on {each} a row, the model {verdict}.")
        return replace(model, members=tuple(fit.member for fit in fits))


def _restores_signal(kernel: Kernel, options: MeasureOptions) -> bool:
    return describe_backend(options.backend).exact or kernel.mitigation(options).restores_signal


class _Fit(NamedTuple):
    member: Member
    loss: float
    variance: float  # of a decision
    whole: Head  # the member's, on all the rows
    kept: np.ndarray  # those that are its columns


class _Refit:
    """What noise would do to one member's predictions for its own training rows, under other heads."""

    def __init__(self, model: Model, member: Member, device: Device | None) -> None:
        self._task, self._member, self._options, self._device = model.task, member, model.options, device
        self._kernel, training, self._is_plain = member.candidate.kernel, model.training, model.is_plain
        self._training = training and training.take(model.task.sample(training, _MOST_ROWS))
        self._rows = self._training.X if self._training else member.columns
        wanted = member.candidate.request(self._rows)
        self._forecast = self._kernel.forecast(wanted, device) if device else None
        mitigation = self._kernel.mitigation(model.options)
        self._gram = self._forecast.mean(mitigation) if self._forecast else self._kernel.exact(wanted)
        self._reference = member.head.outputs(self._kernel.exact(member.request(self._rows)).values)

    def is_noise_as_before(self) -> bool:
        assert self._device
        forecast = self._kernel.forecast(self._member.request(self._rows), self._device)
        errors = forecast.gram(self._options.shots or self._member.shots).errors
        return bool(np.sqrt(np.mean(errors**2) + _LEAST_ERROR**2) <= _NOISE_AS_BEFORE * self._member.noise)

    def best_fit(self) -> _Fit:
        """With the fewest shots that lose little, or little more than the most would."""
        own, training = self._member.head, self._training
        # Without the rows' labels, there is only the member's own head.
        heads = (
            list(self._task.heads_to_try(self._gram.values, training, own, self._is_plain))
            if training
            else [own]
        )
        feature_map, device = self._member.candidate.feature_map, self._device
        in_a_run = (
            self._kernel.shots_for(feature_map, device, len(self._rows)) if device else self._member.shots
        )
        automatic = [in_a_run * self._kernel.new_row_share * multiple for multiple in _MULTIPLES]
        fits: list[_Fit] = []
        for shots in [self._options.shots] if self._options.shots else automatic:
            fits.append(min((self._fit(head, shots) for head in heads), key=lambda fit: fit.loss))
            if fits[-1].loss <= _SMALL_LOSS:
                break
        least = fits[-1].loss
        bearable = least + _SMALL_LOSS if _SMALL_LOSS < least < _TOO_MUCH_LOSS - _SMALL_LOSS else least
        member, loss, variance, whole, kept = next(fit for fit in fits if fit.loss <= bearable)
        head = member.head
        if training:
            noise = Noise()
            if self._forecast and self._gram.expectations is None:
                noise = Noise(noise_floor(self._forecast.gram(member.shots).errors))
            head = self._task.on_columns(
                whole, self._gram.values, training, kept, head.weights, noise, member.candidate.fitted_numbers
            )
        head = self._task.under_noise(head, variance)
        return _Fit(member._replace(head=head), loss, variance, whole, kept)

    def _fit(self, head: Head, shots: float) -> _Fit:
        values, whole = self._gram.values, head
        columns = Columns(np.arange(len(values)), head.weights, shots, self._gram.expectations)
        if self._forecast and (self._training or columns.expectations is not None):
            variance = np.mean(self._forecast.gram(shots).errors ** 2) + _LEAST_ERROR**2
            columns = choose_columns(
                self._kernel, self._gram, head.weights, shots, variance, bool(self._options.shots)
            )
        kept, weights, head = columns.kept, columns.weights, replace(head, weights=columns.weights)
        decisions = head.decisions(values[:, kept])
        variances = np.zeros_like(decisions)
        if self._forecast:
            on_every_row = np.zeros((len(values), weights.shape[1]))
            on_every_row[kept] = weights
            if columns.expectations is None:
                variances = self._forecast.squared_error(on_every_row, columns.shots)
                variances += _LEAST_ERROR**2 * (weights**2).sum(axis=0)
            else:
                variances = self._forecast.squared_error(on_every_row, shots)
        labels = self._training.y if self._training else None
        loss = self._task.loss_to_noise(head, self._reference, decisions, np.sqrt(variances), labels)
        member = self._member._replace(
            head=head,
            columns=self._rows[kept],
            shots=columns.shots,
            expectations=columns.expectations,
            landmarks=columns.landmarks,
        )
        return _Fit(member, max(loss, 0.0), float(variances.mean()), whole, kept)
