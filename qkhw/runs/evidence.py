"""All that a result says of a trained model beside its cost: what it is worth, and why."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qkhw.runs.ablation import ablation, is_entangled
from qkhw.runs.baselines import standing
from qkhw.runs.diagnosis import Diagnosis
from qkhw.runs.inputs import Inputs
from qkhw.search import ScoredCandidate
from qkhw.threads import one_blas_thread

RIVAL_OUTPUTS, PREDICTIONS_OF = "rival_outputs", "predictions_of_"


class Evidence(NamedTuple):
    figures: dict[str, Any]  # keys of a result
    arrays: dict[str, np.ndarray]  # each baseline's predictions, and the outputs of the best


def evidence(
    inputs: Inputs,
    ranking: Sequence[ScoredCandidate],
    outputs: np.ndarray,
    trained_on: Callable[[], np.ndarray],
) -> Evidence:
    """From the model's `outputs` for the test rows, and the matrix that its best member was `trained_on`."""
    predictions, winners = inputs.task.predictions(outputs), ranking[: inputs.spec.ensemble]
    with one_blas_thread():
        beside = standing(inputs, predictions)
        diagnosis = Diagnosis.of(inputs, winners[0].candidate, trained_on, beside.figures["baselines"])
        figures = {
            "test": metrics_on_test_rows(inputs, outputs),
            **beside.figures,
            "closed_form": not any(is_entangled(each.candidate, inputs) for each in winners),
            "ablation": ablation(inputs, ranking, outputs),
            "diagnostics": diagnosis.to_json(),
        }
    arrays = {PREDICTIONS_OF + kind: each for kind, each in beside.predictions.items()}
    return Evidence(figures, arrays | {RIVAL_OUTPUTS: beside.rival_outputs})


def metrics_on_test_rows(inputs: Inputs, outputs: np.ndarray) -> dict[str, Any]:
    task, test = inputs.task, inputs.data.test
    return task.test_metrics(test.y, outputs, test.groups)
