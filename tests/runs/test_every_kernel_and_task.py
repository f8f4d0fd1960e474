"""Each kernel with each task, from the plan to the report, on a simulated device and on the IBM stand-in."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from qkhw.kernels import KERNELS
from qkhw.runs import pipeline
from qkhw.tasks import TASKS
from tests.ibm.commands import assert_books_agree
from tests.ibm.conftest import standin  # noqa: F401

pytestmark = [pytest.mark.parametrize("kernel", KERNELS), pytest.mark.parametrize("task", TASKS)]


@pytest.fixture
def options(qkhw, kernel, task):
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    X = X[abs(X[:, 0]) > 0.25]
    pd.DataFrame(X, columns=["a", "b"]).assign(label=1 + (X[:, 0] > 0)).to_csv("table.csv", index=False)
    return ["table.csv", "--kernel", kernel, "--task", task, "--train", 10, "--validation", 10]


def keeps_up_with_exact(qkhw, result, options):
    exact, headline = (
        qkhw("run", *options, "--backend", "exact", "--store", "exact"),
        TASKS[result["task"]].headline,
    )
    # On twenty noisy rows, the local kernel's R² falls further behind than the others'.
    leeway = 0.55 if (result["model"]["kernel"], headline) == ("local", "r2") else 0.3
    return result["test"][headline] > max(exact["test"][headline] - leeway, 0)


def interrupt(*arguments):
    raise KeyboardInterrupt


@pytest.mark.slow(but="(local|projected)-regression")
def test_a_fixed_map_is_planned_resumed_cached_exported_and_reported(
    qkhw, options, kernel, task, monkeypatch
):
    options += ["--feature-map", "zz", "--budget", "15s", "--json"]
    plan, whole = qkhw("plan", *options), qkhw("run", *options, "--store", "uninterrupted")
    assert whole["usage"]["qpu_seconds"] == pytest.approx(plan["qpu_seconds"], rel=0.25)
    assert 0 < whole["usage"]["qpu_seconds"] <= 15 and keeps_up_with_exact(qkhw, whole, options)
    assert (whole["task"], whole["model"]["kernel"]) == (task, kernel)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline.Pipeline, "_resize", interrupt)
        assert qkhw("run", *options, status=3)["usage"]["jobs"] == 1
    resumed, repeated = qkhw("resume", "--json"), qkhw("run", *options)
    assert resumed["test"] == repeated["test"] == whole["test"]
    assert (resumed["usage"]["executions"], repeated["usage"]["executions"]) == (
        whole["usage"]["executions"],
        0,
    )
    assert kernel in qkhw("resume").stdout and "test " in qkhw("status").stdout

    qkhw("export", "-o", "out")
    assert qkhw("run", "out/job.toml", "--json")["test"] == whole["test"]
    tested = pd.read_csv("out/test_predictions.csv", float_precision="round_trip")
    for backend in ("fake_fez", "exact", "fake_torino"):
        qkhw(
            "predict",
            "out/model.json",
            "out/test_predictions.csv",
            "--backend",
            backend,
            "--shots",
            2000,
            "-o",
            "now.csv",
        )
        assert (pd.read_csv("now.csv").prediction - tested.prediction).abs().mean() < 0.2
    page = BeautifulSoup(Path(qkhw("report").stdout.strip()).read_text("utf-8"), "html.parser")
    assert (
        KERNELS[kernel].formula in page.text
        and page.select_one("#accuracy svg")
        and page.select_one("#gram svg")
    )


@pytest.mark.slow(but="fidelity-regression")
def test_a_search_and_its_ensemble_can_be_reported_and_exported(qkhw, options):
    options += ["--effort", 0.2, "--ensemble", 2, "--json"]
    assert keeps_up_with_exact(qkhw, qkhw("run", *options), options)
    assert "Finalist" in Path(qkhw("report").stdout.strip()).read_text("utf-8")
    qkhw("export", "-o", "out")
    assert len(json.loads(Path("out/model.json").read_text())["members"]) == 2


@pytest.mark.slow(but="fidelity-classification")
def test_a_measured_run_keeps_its_books(qkhw, options, standin):  # noqa: F811
    options += ["--feature-map", "zz", "--backend", "ibm_smallcz", "--shots", 256, "--json"]
    assert qkhw("run", *options, status=3)["state"] == "paused" and not standin.ledger.jobs
    result = qkhw("resume", "--budget", "60s", "--json")
    assert_books_agree(result, standin.ledger)
    assert keeps_up_with_exact(qkhw, result, options)
    qkhw("export", "-o", "out")
    gram = np.load("out/gram.npz")
    assert (
        np.sqrt(np.mean((gram["mitigated"] - gram["exact"]) ** 2))
        < 0.03 + 2 * result["backend"]["standard_error"]
    )


@pytest.mark.slow(but="fidelity-regression")
def test_a_study_follows_the_tasks_headline(qkhw, options, task):
    sweep = ["--feature-map", "zz", "--values", "4,4096", "--repeats", 2, "--workers", 1]
    few, many = qkhw("study", "shots", *options, *sweep, "--json")["table"]
    assert few["gram_error"] > many["gram_error"] and many[TASKS[task].headline] > 0
    assert TASKS[task].headline_name in qkhw("study", "shots", *options, *sweep).stdout
