"""From the winners' Gram matrices to a model, and its outputs for the test rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from qkhw.kernels import Gram, Meter
from qkhw.kernels.repair import noise_floor
from qkhw.options import MeasureOptions
from qkhw.runs.budgeting import ShotPlan
from qkhw.runs.columns import Columns, choose_columns
from qkhw.runs.inputs import Inputs
from qkhw.runs.member import Member
from qkhw.runs.model import Model, Predictions
from qkhw.runs.scoring import known_grams
from qkhw.search import Candidate, Score, ScoredCandidate
from qkhw.tasks import Noise, Task, Training


class Trained(NamedTuple):
    model: Model
    score: Score  # the best member's
    gram: Gram  # its matrix over the training and validation rows
    test: Predictions


def train_and_test(
    inputs: Inputs, meter: Meter, ranking: Sequence[ScoredCandidate], plan: ShotPlan
) -> Trained:
    spec, winners = inputs.spec, ranking[: inputs.spec.ensemble]
    candidates = [each.candidate for each in winners]
    grams = known_grams(
        inputs, meter, "train", plan.tiles, candidates, [plan.suited_to(each).shots for each in candidates]
    )
    best_gram, weights = next(grams), model_weights([each.score for each in winners])
    is_plain = spec.has_plain_head
    training = inputs.known.training(spec.refit, spec.C)
    members = tuple(
        fit_member(inputs.task, training, candidate, gram, float(weight), plan.suited_to(candidate), is_plain)
        for candidate, gram, weight in zip(candidates, chain([best_gram], grams), weights, strict=True)
    )
    measuring = spec.model_dump(include=set(MeasureOptions.model_fields)) | {
        "tiles": plan.tiles,
        "budget": None,
    }
    options = MeasureOptions.model_validate(measuring)
    model = Model(
        inputs.task, members, inputs.data.preprocessor, options, inputs.snapshot, training, is_plain
    )
    test = inputs.tested_on(plan.test_rows).data.test
    return Trained(model, winners[0].score, best_gram, model.predict(test.X, meter, "test"))


def model_weights(scores: Sequence[Score]) -> np.ndarray:
    """Each model's probability by BIC (Torabian and Krems, equation 12)."""
    return softmax([-member.bic / 2 for member in scores])


def fit_member(
    task: Task,
    training: Training,
    candidate: Candidate,
    gram: Gram,
    weight: float,
    plan: ShotPlan,
    is_plain: bool = False,
) -> Member:
    """The training rows come first in `gram`."""
    gram = gram.first(rows := len(training.y))
    kernel, is_noisy = candidate.kernel, bool(gram.errors.any())
    repair, errs_by_entry = kernel.repaired(gram), is_noisy and gram.expectations is None
    head = task.fit(repair.matrix, training, errs_by_entry, is_plain)
    weights = repair.projected(head.weights)
    variance_of_a_shot = np.mean(gram.errors**2) * gram.shots if is_noisy else 0.0
    if plan.uniform and errs_by_entry:
        columns = Columns(np.arange(rows), weights, plan.new_row_shots)
    else:
        trained_on, shots = replace(gram, values=repair.matrix), plan.new_row_shots
        columns = choose_columns(kernel, trained_on, weights, shots, variance_of_a_shot / shots, plan.uniform)

    def variance() -> float:
        return float(kernel.decision_variances(gram, weights, gram.expectations).mean()) if is_noisy else 0.0

    noise = Noise(noise_floor(gram.errors) if errs_by_entry else 0.0, variance)
    kept, fitted = columns.kept, candidate.fitted_numbers
    head = task.on_columns(head, repair.matrix, training, kept, columns.weights, noise, fitted)
    error = float(np.sqrt(variance_of_a_shot / columns.shots))
    return Member(
        candidate,
        head,
        training.X[kept],
        weight,
        columns.shots,
        error,
        columns.expectations,
        columns.landmarks,
    )
