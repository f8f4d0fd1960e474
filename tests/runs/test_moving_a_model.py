"""A model that meets other noise than it was fitted to, and what its probabilities mean."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

from qkhw import InputError, QuantumKernelSVC

X, y = make_moons(120, noise=0.1, random_state=0)
X_NEW, Y_NEW = make_moons(100, noise=0.1, random_state=1)
pytestmark = pytest.mark.filterwarnings("ignore:Refitted")


def faint(turn=0.5, **parameters):
    """A kernel close to 1 everywhere, whose weights have to be large."""
    model = QuantumKernelSVC(feature_map="z", scaling="none", **parameters)
    return model.fit(turn * X, y), turn * X_NEW


def test_a_model_from_exact_is_refitted_for_a_device():
    model, rows = faint()
    exact = model.predict_proba(rows)
    assert model.C_ >= 100 and model.score(rows, Y_NEW) > 0.95
    with pytest.warns(UserWarning, match="Refitted for the noise"):
        assert model.set_params(backend="fake_fez").score(rows, Y_NEW) > 0.92
    assert (model.set_params(backend="exact").predict_proba(rows) == exact).all()


def test_the_command_line_refits_too_and_is_no_surer_than_it_is_right(qkhw):
    model, rows = faint()
    model.save("model.json")
    np.savetxt("new.csv", rows, delimiter=",")
    answer = qkhw(
        "predict", "model.json", "new.csv", "--backend", "fake_fez", "--shots", 16, "--probabilities"
    )
    found = pd.read_csv(io.StringIO(answer.stdout))
    accuracy = np.mean(found.prediction == Y_NEW)
    assert "forecast to lose" in answer.stderr
    assert accuracy > 0.75 and found.iloc[:, 1:].max(axis=1).mean() < accuracy + 0.1


def test_a_kernel_that_noise_would_bury_is_refused_before_spending():
    model, rows = faint(0.01)
    with pytest.raises(InputError, match="nothing was sent"):
        model.set_params(backend="fake_fez").predict(rows)
    assert model.total_usage().jobs == 0


def test_a_file_without_training_rows_is_refused_if_it_would_need_them(tmp_path):
    model, rows = faint(0.15)
    model.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"training": None}))
    with (
        pytest.raises(InputError, match="export or fit it again"),
        pytest.warns(UserWarning, match="format 1"),
    ):
        QuantumKernelSVC.load(path, backend="fake_fez").predict(rows)


def test_a_model_from_a_device_keeps_its_weights_where_the_noise_is_no_worse(recwarn):
    model, rows = faint(1, backend="fake_fez")
    assert model.set_params(backend="fake_marrakesh").score(rows, Y_NEW) > 0.9
    assert not [each for each in recwarn if "Refitted" in str(each.message)]
    with pytest.warns(UserWarning, match="Refitted"):
        assert model.set_params(backend="depolarizing:0.4", mitigation="none").score(rows, Y_NEW) > 0.85


def test_probabilities_are_at_the_tables_own_class_shares(qkhw):
    rng, rare = np.random.default_rng(0), np.arange(5000) < 50
    table = pd.DataFrame(rng.normal(size=(5000, 2)) + 1.5 * rare[:, None], columns=["a", "b"])
    table.assign(y=rare.astype(int)).to_csv("table.csv", index=False)
    run = qkhw("run", "table.csv", "--backend", "exact", "--effort", 0.05, "--json")["run_id"]
    answer = qkhw("predict", run, "table.csv", "--probabilities")
    found = pd.read_csv(io.StringIO(answer.stdout))
    assert 0.005 < found["probability of 1"].mean() < 0.02
    assert found.prediction[rare].mean() > 0.7 and "favour balanced accuracy" in answer.stderr
    qkhw("export", "-o", "out")
    assert pd.read_csv("out/test_predictions.csv")["probability of 1"].mean() < 0.02
    assert QuantumKernelSVC.load("out/model.json").predict_proba(table)[:, 1].mean() < 0.02
