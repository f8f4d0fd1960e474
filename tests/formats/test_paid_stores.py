"""What a release bought from IBM is not lost, nor bought again. See write_fixtures.py for its runs."""

import gzip
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from tests.ibm.standin.server import Request

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*/ibm"))
finished = pytest.mark.parametrize("name", ["search", "fixed"])


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture(autouse=True, params=FOLDERS, ids=lambda path: path.parent.name)
def runs(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("QKHW_STORE", str(tmp_path))
    # Paid counts expire, so the copy's last run began an hour ago.
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as store, store:
        (shift,) = store.execute("SELECT ? - max(created) FROM runs", [time.time() - 3600]).fetchone()
        store.execute("UPDATE runs SET created = created + ?", [shift])
        store.execute("UPDATE jobs SET ended = ended + ?", [shift])
    return read(tmp_path / "runs.json")


@pytest.fixture(autouse=True)
def job_in_flight(runs, standin, tmp_path):
    """Put back without a request, so `standin.requests` counts only what today's qkhw sends."""
    sent = json.loads(gzip.decompress((tmp_path / "job-in-flight.json.gz").read_bytes()))
    standin.on_submit(Request({}, json.dumps(sent["body"]).encode(), 0, sent["instance"]))
    (job,) = standin.ledger.jobs
    job.id = sent["id"]
    return job


def assert_predicts(qkhw, kept, *arguments):
    qkhw("predict", *arguments, "--probabilities", "-o", "now.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv(kept), atol=1e-5)


def assert_repeats(qkhw, standin, name, *command):
    """Today's search finds other maps than the release's did, and buys those once, within the run's cap."""
    result, then = qkhw(*command, "--json"), read(f"{name}/result.json")
    if name == "search":
        sent = standin.requests["submit"]
        assert result["usage"]["qpu_seconds"] <= 60 and not standin.ledger.bought_twice
        assert qkhw(*command, "--json")["usage"]["executions"] == 0 and standin.requests["submit"] == sent
        return
    assert standin.requests["submit"] == 0 == result["usage"]["executions"]
    assert result["test"]["class_accuracy"] == then["test"]["class_accuracy"]
    assert result["backend"]["diagonal"] == pytest.approx(then["backend"]["diagonal"])


def test_every_run_shows_with_its_state_and_spending(qkhw, runs):
    def facts(status):
        return [
            (run["run_id"], run["state"], run["usage"]["qpu_seconds"], run["budget"], run["open_jobs"])
            for run in status["runs"]
        ]

    assert facts(qkhw("status", "--json")) == facts(read("status.json"))
    listing = qkhw("status").stdout
    assert all(run["id"] in listing for run in runs.values())


@finished
@pytest.mark.slow(but="1-")
def test_a_finished_run_keeps_its_result_and_reports_it(qkhw, runs, name):
    run, then = runs[name]["id"], read(f"{name}/result.json")
    now = qkhw("status", run, "--json")
    assert all(now[part] == then[part] for part in ("validation", "test", "baselines"))
    assert "ibm_smallcz" in Path(qkhw("report", run).stdout.strip()).read_text("utf-8")


@finished
def test_a_finished_run_and_its_models_predict_as_they_did(qkhw, standin, runs, name):
    qkhw("export", runs[name]["id"], "-o", "exported")
    for source in (runs[name]["id"], f"{name}/model.json", "exported/model.json"):
        assert_predicts(qkhw, f"{name}/on-device.csv", source, "new.csv", "--budget", "60s")
        assert_predicts(qkhw, f"{name}/on-exact.csv", source, "table.csv", "--backend", "exact")
    assert standin.requests["submit"] == 0


def test_a_paused_run_buys_only_the_rest_with_a_larger_budget(qkhw, standin, runs):
    before = qkhw("status", runs["paused"]["id"], "--json")["usage"]
    result = qkhw("resume", runs["paused"]["id"], "--budget", "60s", "--json")
    _, test = standin.ledger.jobs
    assert result["state"] == "done"
    assert result["usage"]["by_stage"]["train"] == before["by_stage"]["train"]
    assert result["usage"]["executions"] == before["executions"] + test.program.executions
    assert result["usage"]["qpu_seconds"] == before["qpu_seconds"] + test.billed


def test_a_job_in_flight_is_picked_up_and_not_bought_again(qkhw, standin, runs, job_in_flight):
    result, ledger = qkhw("resume", runs["killed"]["id"], "--json"), standin.ledger
    assert result["state"] == "done" and job_in_flight.fetched
    assert result["usage"]["by_stage"]["train"]["executions"] == job_in_flight.program.executions
    assert len(ledger.jobs) == 2 and not ledger.lost and not ledger.bought_twice
    assert result["usage"]["qpu_seconds"] == ledger.billed


@finished
@pytest.mark.slow(but="1-fixed")
def test_the_job_file_of_the_release_buys_nothing_again(qkhw, standin, name):
    assert_repeats(qkhw, standin, name, "run", f"{name}/job.toml")


@finished
@pytest.mark.slow(but="1-fixed")
def test_a_job_file_exported_today_buys_nothing_again(qkhw, standin, runs, name):
    qkhw("export", runs[name]["id"], "-o", "exported")
    assert_repeats(qkhw, standin, name, "run", "exported/job.toml")


@finished
@pytest.mark.slow(but="1-")
def test_the_same_command_buys_nothing_again(qkhw, standin, runs, name):
    assert_repeats(qkhw, standin, name, *runs[name]["command"].split())


@pytest.mark.parametrize("name", ["paused", "killed"])
@pytest.mark.slow(but="1-")
def test_the_command_of_a_resumed_run_buys_nothing(qkhw, standin, runs, name):
    qkhw("resume", runs[name]["id"], "--budget", "60s")
    sent = standin.requests["submit"]
    qkhw(*runs[name]["command"].split(), "--budget", "60s")
    assert standin.requests["submit"] == sent


@pytest.mark.slow(but="1")
def test_the_shots_of_a_job_that_was_in_flight_are_exported(qkhw, runs):
    qkhw("resume", runs["killed"]["id"])
    qkhw("export", runs["killed"]["id"], "-o", "exported")
    assert pd.read_csv("exported/outcomes.csv").job.nunique() == 2
