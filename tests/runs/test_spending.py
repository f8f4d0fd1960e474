"""Shots and test rows follow the forecast, and a plan tells what a budget buys."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

from qkhw.data import Scaling
from qkhw.kernels.fidelity.states import FidelityOfStates
from qkhw.maps import zz_map
from qkhw.runs.budgeting import ShotPlan
from qkhw.runs.racing import challenge
from qkhw.search import Candidate, Score, ScoredCandidate

SMALL = ("--train", 40, "--validation", 40)
Z = ("table.csv", "--feature-map", "z", "--scaling", "unit", *SMALL)


@pytest.fixture(autouse=True)
def tables(tmp_path):
    for name, separation in (("table", 0.7), ("easy", 6)):
        X, y = make_classification(1280, 4, n_redundant=0, class_sep=separation, flip_y=0, random_state=0)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(tmp_path / f"{name}.csv", index=False)


def test_classes_that_are_far_apart_get_fewer_shots(qkhw):
    hard, easy = (qkhw("plan", table, *Z[1:], "--json") for table in ("table.csv", "easy.csv"))
    assert easy["shots"] < hard["shots"] and easy["qpu_seconds"] < hard["qpu_seconds"]


@pytest.mark.parametrize("method", ["overlap", "states"])
@pytest.mark.slow(but="overlap")
def test_a_search_spends_what_its_plan_says_and_predicts_like_its_exact_kernel(qkhw, method):
    words = ("table.csv", *SMALL, "--effort", 0.2, "--method", method, "--json")
    plan, result = qkhw("plan", *words), qkhw("run", *words)
    assert result["usage"]["qpu_seconds"] == pytest.approx(plan["qpu_seconds"], rel=0.1)
    assert plan["share_of_month"] == pytest.approx(plan["qpu_seconds"] / 600)
    assert result["backend"]["forecast_loss"] == plan["forecast_loss"] < 0.03
    assert result["model"]["method"] == method and result["backend"]["mitigation"] == "readout,rescale"
    assert len(result["search"]["finalists"]) == plan["finalists"] <= 3
    qkhw("export", "-o", "out")
    on_device, exact = (
        np.array(qkhw("predict", "out/model.json", "table.csv", *more).stdout.split())
        for more in ((), ("--backend", "exact"))
    )
    assert np.mean(on_device == exact) > 0.9


@pytest.mark.slow
def test_each_budget_that_a_plan_offers_buys_what_it_says(qkhw):
    options = qkhw("plan", *Z, "--json")["options"]
    assert sum(each["planned"] for each in options) == 1
    for method in ("overlap", "states"):
        own = [each for each in options if each["method"] == method]
        losses = [each["forecast_loss"] for each in own]
        assert len(own) > 1 and losses[0] > losses[-1]
        plan = qkhw("plan", *Z, "--method", method, "--budget", f"{own[0]['budget_seconds']}s", "--json")
        assert plan["fits"] and all(
            plan[key] == own[0][key] for key in ("qpu_seconds", "forecast_loss", "test_rows")
        )
    assert "of a month" in qkhw("plan", *Z).stdout


def test_a_budget_too_small_for_a_useful_result_names_one_that_does(qkhw):
    words = ("run", *Z, "--tiles", 1, "--method", "states")
    refusal = qkhw(*words, "--budget", "12s", status=3).output
    assert "nothing was sent" in refusal and "would do" in refusal
    assert qkhw("status", "--json")["runs"][0]["usage"]["executions"] == 0
    enough = re.search(r"--budget (\d+s)", refusal)[1]
    assert qkhw(*words, "--budget", enough, "--json")["state"] == "done"


def test_a_tight_budget_tests_on_a_sample_and_every_output_has_the_same_rows(qkhw):
    words = (*Z, "--tiles", 1, "--method", "states", "--budget", "90s", "--json")
    result = qkhw("run", *words)
    assert 250 <= result["test"]["rows"] == qkhw("plan", *words)["test_rows"] < 1200
    assert result["baselines"]["rbf"]["rows"] == result["test"]["rows"]
    assert "stratified sample" in result["data"]["notes"][-1]
    qkhw("export", "-o", "out")
    tested = pd.read_csv("out/test_predictions.csv")
    assert (tested.label == tested.prediction).mean() == pytest.approx(result["test"]["accuracy"])


@pytest.mark.slow
def test_harsh_noise_is_further_from_exact_than_its_rehearsal(qkhw):
    words = (
        "run",
        "table.csv",
        "--feature-map",
        "zz",
        "--scaling",
        "unit",
        "--train",
        15,
        "--validation",
        15,
    )
    result = qkhw(*words, "--shots", 1024, "--noise", "harsh", "--json")
    distances = result["backend"]["distances"]
    assert distances["measured_from_exact"]["raw"] > 1.3 * distances["rehearsed_from_exact"]["raw"]
    assert "from the rehearsal" in qkhw("resume", result["run_id"]).stdout
    assert list(qkhw(*words, "--shots", 1024, "--json")["backend"]["distances"]) == ["measured_from_exact"]


def test_a_challenger_gets_part_of_the_shots_and_must_win_by_more_than_luck():
    def ranked(*losses):
        def measure(entrants, shots):
            assert shots == [64, 16, 16]
            return [
                ScoredCandidate(each, Score(loss, loss, 0, 1, {}))
                for each, loss in zip(entrants, losses, strict=True)
            ]

        return "".join(each.candidate for each in challenge("abc", [64] * 3, measure, 1))

    assert ranked(100, 98, 97) == "acb"
    assert ranked(100, 120, 80) == "cab"


@pytest.mark.slow
def test_a_default_run_calls_mitiq_without_importing_all_of_it(tmp_path):
    script = """
import sys, numpy as np
from qkhw import QuantumKernel
from qkhw.kernels import confusion
from qkhw.maps import z_map

QuantumKernel(z_map(2)).evaluate(np.eye(2))
assert confusion._inverse_confusion.cache_info().misses and "cirq" not in sys.modules
alone = confusion.inverse_confusions(np.array([0.03]), np.array([0.11]))[0]
from mitiq.rem import generate_inverse_confusion_matrix
assert np.array_equal(alone, generate_inverse_confusion_matrix(1, 0.03, 0.11))
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


def test_a_map_with_more_bases_shares_the_same_shots_among_them():
    plan = ShotPlan(512, 256, False, 2, None, circuits=3)
    entangled = Candidate(FidelityOfStates(), zz_map(3), Scaling.fit("none", np.eye(3)), "ga")
    assert plan.suited_to(entangled)[:2] == (57, pytest.approx(256 / 9))
    assert plan._replace(uniform=True).suited_to(entangled).shots == 512


def test_a_cheap_try_does_not_make_the_proper_run_dearer(qkhw):
    qkhw("run", *Z, "--method", "states", "--budget", "10s")
    plan = qkhw("plan", *Z, "--method", "states", "--json")
    assert plan["jobs"] == plan["full_price"]["jobs"]
    assert plan["executions"] <= 1.05 * plan["full_price"]["executions"]


@pytest.mark.parametrize("method", ["overlap", "states"])
@pytest.mark.slow(but="states")
def test_copies_of_a_row_get_one_answer(qkhw, method):
    run = qkhw("run", *Z, "--method", method, "--budget", "15s", "--json")["run_id"]
    pd.read_csv("table.csv").iloc[[100] * 8].to_csv("copies.csv", index=False)
    assert len(set(qkhw("predict", run, "copies.csv", "--probabilities").stdout.splitlines()[1:])) == 1


def test_a_regression_on_few_shots_stays_within_its_budget(qkhw):
    """Its measured factors are fewer or more than the forecast's."""
    table = pd.read_csv("table.csv").iloc[:200]
    table.assign(label=table.x0 + table.x1).to_csv("numbers.csv", index=False)
    for seconds in (8, 10):
        words = ("numbers.csv", *Z[1:], "--task", "regression", "--budget", f"{seconds}s", "--json")
        assert qkhw("run", *words)["usage"]["qpu_seconds"] <= seconds
