"""What every task in `TASKS` has to do. The labels are 1, 2 and 3, which read as classes or as numbers."""

import json
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from qkhw.data import prepare
from qkhw.options import RunSpec
from qkhw.runs.inputs import Inputs
from qkhw.tasks import TASKS


@pytest.fixture(params=TASKS)
def inputs(request, tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (240, 2))
    table = pd.DataFrame(X, columns=["a", "b"]).assign(label=np.digitize(X.sum(axis=1), [-0.4, 0.4]) + 1)
    table.to_csv(tmp_path / "table.csv", index=False)
    spec = RunSpec(data=str(tmp_path / "table.csv"), task=request.param, train=50, validation=50)
    return Inputs(spec, prepare(spec, labelling=TASKS[request.param].labelling))


@pytest.fixture
def fitted(inputs):
    training = inputs.known.training(True, None)
    gram = rbf_kernel(training.X, gamma=2)
    return gram, training, inputs.task.fit(gram, training)


def headline(inputs, predictions):
    metrics = inputs.task.metrics(inputs.data.test.y, predictions, inputs.data.test.groups)
    assert json.loads(json.dumps(metrics, allow_nan=False))["rows"] == len(predictions)
    return metrics[inputs.task.headline]


def test_the_option_offers_every_task():
    assert set(get_args(RunSpec.model_fields["task"].annotation)) == set(TASKS)


def test_its_split_gives_each_row_one_side(inputs):
    parts = [inputs.data.train, inputs.data.validation, inputs.data.test]
    assert list(map(len, parts)) == [50, 50, 140]
    assert len(np.unique(np.vstack([part.X for part in parts]), axis=0)) == 240


@pytest.mark.parametrize("is_noisy", [False, True])
def test_a_kernel_that_knows_the_labels_scores_better_than_one_that_memorises(inputs, is_noisy):
    task, known = inputs.task, inputs.known
    good, useless = (
        task.validate(rbf_kernel(known.X, gamma=gamma), known, C=None, is_noisy=is_noisy, by_holdout=False)
        for gamma in (2, 1e6)
    )
    assert not good.metrics.keys() & {"loss", "bic", "cost", "C"}
    assert good.nll < useless.nll and len(good.losses) == len(good.predicted) == len(known)
    assert task.validation_metrics(known, good.predicted) == good.metrics
    assert good.metrics[task.headline] > 0.75 > 0.5 > useless.metrics[task.headline]
    assert task.validate(rbf_kernel(known.X), known, C=7.0, is_noisy=is_noisy, by_holdout=False).C == 7


@pytest.mark.in_full
def test_its_head_and_its_baselines_predict_unseen_rows(inputs, fitted):
    (_, training, head), task, test = fitted, inputs.task, inputs.data.test
    outputs = head.outputs(rbf_kernel(test.X, training.X, gamma=2))
    assert outputs.shape == (len(test), task.width)
    assert headline(inputs, task.predictions(outputs)) > 0.75
    assert headline(inputs, test.y) == 1
    assert set(task.study_metrics) <= set(task.test_metrics(test.y, outputs))
    for kind in (*task.baselines, "linear", "cubic", "sigmoid"):
        found = task.baseline(kind, training, test.X)
        assert min(headline(inputs, task.predictions(found.outputs)), found.validation) > 0.65
        assert json.dumps([found.settings, task.baseline_metrics(test.y, found.outputs, test.groups)])


def test_a_paired_difference_is_that_of_the_headline(inputs):
    task, test = inputs.task, inputs.data.test
    shuffled = np.random.default_rng(0).permutation(test.y)
    ahead = task.compared(test.y, test.y, shuffled, test.groups)
    assert ahead.mean == pytest.approx(1 - headline(inputs, shuffled)) and ahead.verdict == "better"
    assert task.compared(test.y, shuffled, test.y, test.groups) == ahead._replace(mean=-ahead.mean)
    assert task.compared(test.y, shuffled, shuffled, test.groups).verdict == "level"


def test_it_gives_a_table_a_value_for_each_row(inputs, fitted):
    (gram, training, head), task = fitted, inputs.task
    outputs = head.outputs(gram)
    columns = [task.shown(training.y), task.shown(task.predictions(outputs)), task.doubt(outputs)]
    assert {len(column) for column in (*columns, *task.details(outputs).values())} == {len(gram)}
    assert task.details(outputs[:0]).keys() == task.details(outputs).keys()


def test_it_and_its_head_survive_json(inputs, fitted):
    gram, training, head = fitted
    task = type(inputs.task).from_json(json.loads(json.dumps(inputs.task.to_json())))
    again = task.head.from_json(json.loads(json.dumps(head.to_json())))
    assert task == inputs.task
    task.check_fits(again, training.y)
    np.testing.assert_array_equal(again.outputs(gram), head.outputs(gram))


def test_more_noise_is_forecast_to_lose_more_and_some_head_bears_it_better(inputs, fitted):
    (gram, training, _), task = fitted, inputs.task
    own = task.fit(gram, training._replace(C=1000.0))

    def loss(head, noise):
        spread = np.tile(noise * np.linalg.norm(head.weights, axis=0), (len(gram), 1))
        return task.loss_to_noise(head, own.outputs(gram), head.decisions(gram), spread, training.y)

    assert loss(own, 0) == pytest.approx(0, abs=1e-9) and 0 < loss(own, 0.01) < loss(own, 0.1)
    best = min(task.heads_to_try(gram, training, own), key=lambda head: loss(head, 0.1))
    assert loss(best, 0.1) < loss(own, 0.1) / 2
    assert np.isfinite(task.under_noise(best, 0.1).outputs(gram)).all()
    assert 20 <= task.sample(training, 25).sum() <= 30
