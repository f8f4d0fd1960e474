"""A model beside the classical baselines, on the same test rows."""

from typing import Any, NamedTuple

import numpy as np

from qkhw.runs.inputs import Inputs
from qkhw.tasks import Baseline


class Standing(NamedTuple):
    figures: dict[str, Any]  # a result's `baselines` and `comparison`
    predictions: dict[str, np.ndarray]  # by kind of baseline
    rival_outputs: np.ndarray  # of the one that it is compared with


def standing(inputs: Inputs, predictions: np.ndarray) -> Standing:
    """The rival is the baseline with the best cross-validated score, so the test rows do not choose it."""
    task, test = inputs.task, inputs.data.test
    reports, answers, best = {}, {}, None
    for kind in dict.fromkeys((*task.baselines, *inputs.spec.baselines)):
        found = fitted_baseline(kind, inputs)
        reports[kind], answers[kind] = baseline_report(found, inputs), task.predictions(found.outputs)
        if best is None or found.validation > best[1].validation:
            best = kind, found
    assert best
    against, rival = best
    difference = task.compared(test.y, predictions, answers[against], test.groups)
    comparison = {"against": against, "metric": task.headline, **difference.to_json()}
    return Standing({"baselines": reports, "comparison": comparison}, answers, rival.outputs)


def fitted_baseline(kind: str, inputs: Inputs) -> Baseline:
    """On the training and validation rows, with all the features from before any reduction."""
    training = inputs.known.training(True, None)._replace(X=inputs.data.known_in_full)
    return inputs.task.baseline(kind, training, inputs.data.test.full)


def baseline_report(baseline: Baseline, inputs: Inputs) -> dict[str, Any]:
    test = inputs.data.test
    metrics = inputs.task.baseline_metrics(test.y, baseline.outputs, test.groups)
    return metrics | {"cross_validated": baseline.validation, "settings": baseline.settings}
