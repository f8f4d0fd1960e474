"""Signals, cancelling, workers and the limit on open jobs, with real processes."""

import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

from benchmarks.chaos import FAILURES, run_chaos
from qkhw.runs import executor
from qkhw.scheduler import Scheduler
from qkhw.store import Store
from tests.ibm.commands import (
    BUDGET,
    FIXED_MAP,
    RUN,
    Child,
    assert_books_agree,
    limit_jobs,
    qkhw,
    qkhw_json,
    write_table,
)
from tests.ibm.jobs import wait_until
from tests.ibm.standin import Trouble


def small_jobs(executions):
    limit_jobs(pytest.MonkeyPatch(), executions=executions)


def recorded_jobs():
    with Store() as store:
        return [job for run in store.runs.all() for job in store.jobs.of_run(run.id)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_hanging_result_holds_up_neither_other_jobs_nor_a_signal(standin, stop):
    standin.troubles.cue("results", Trouble(hang=True))
    child = Child(*RUN, prepare=partial(small_jobs, 768))
    wait_until(lambda: standin.requests["results"] and any(job.state == "done" for job in recorded_jobs()))
    os.kill(child.process.pid, stop)
    assert child.wait() == 3
    assert "Go on with: qkhw resume" in child.output
    assert any(job.remote_ids and job.ended is None for job in recorded_jobs())
    assert not standin.requests["cancel"]
    assert_books_agree(qkhw_json("resume"), standin.ledger)


@pytest.mark.parametrize("route", ["submit", "poll", "results"])
def test_a_run_killed_during_a_request_buys_nothing_twice(standin, route):
    standin.troubles.cue(route, Trouble(served=True, hang=True))
    child = Child(*RUN)
    wait_until(lambda: standin.troubles.caused and standin.ledger.jobs)
    child.process.kill()
    child.wait()
    assert qkhw_json("status")["runs"][0]["state"] == "interrupted"
    assert_books_agree(qkhw_json("resume"), standin.ledger)
    assert len(standin.ledger.jobs) == 2


@pytest.mark.slow
def test_three_jobs_are_open_at_most_counting_those_of_a_killed_process(standin):
    write_table(rows=26)
    options = [*FIXED_MAP, "--train", 18, "--tiles", 2, "--shots", 256, "--budget", "120s"]
    standin.ledger.run_at_most = 0
    child = Child("run", *options, prepare=partial(small_jobs, 2816))
    wait_until(lambda: len(standin.ledger.jobs) == 3)
    child.process.kill()
    child.wait()
    assert len(recorded_jobs()) == 20
    polls = standin.requests["poll"]

    def release_after_a_while(route):
        if standin.requests["poll"] > polls + 12:
            standin.ledger.run_at_most = None

    standin.before_answer = release_after_a_while
    assert_books_agree(qkhw_json("resume"), standin.ledger, 120)
    assert standin.ledger.most_open == 3


@pytest.mark.parametrize("still_running", [True, False])
def test_cancel_cancels_the_remote_jobs(standin, still_running):
    standin.ledger.run_at_most = 0
    child = Child(*RUN)
    wait_until(lambda: standin.requests["poll"])
    if not still_running:
        child.process.terminate()
        child.wait()
        assert len(standin.ledger.open_jobs) == 1
    run_id = qkhw_json("status")["runs"][0]["run_id"]
    qkhw("cancel", run_id)
    assert [job.status for job in standin.ledger.jobs] == ["Cancelled"]
    assert child.wait() != 0
    assert qkhw_json("status", run_id)["usage"]["qpu_seconds"] == standin.ledger.billed == 0
    qkhw("resume", run_id, status=2)


@pytest.mark.slow
def test_two_workers_finish_twenty_runs_once_each(standin):
    runs = []
    for index in range(20):
        write_table(seed=index // 2)  # two runs for each table, which must not both pay
        runs.append(qkhw("submit", *FIXED_MAP, "--tiles", 4, *BUDGET).stdout.strip())
    Path("table.csv").unlink()
    standin.ledger.run_at_most = 0
    workers = [Child("worker", "--until-idle", "--at-once", 8, name=name) for name in ("first", "second")]
    with Store() as store:
        wait_until(lambda: len(store.runs.all("running")) > 8)  # so both are at work
    standin.ledger.run_at_most = None
    assert [worker.wait() for worker in workers] == [0, 0]
    with Store() as store:
        assert [(run.state, run.attempts) for run in store.runs.all()] == [("done", 1)] * 20
    assert all(" done" in worker.output for worker in workers)
    usages = [each["usage"] for each in qkhw_json("status")["runs"]]
    ledger = standin.ledger
    assert sum(usage["executions"] for usage in usages) == ledger.executions
    assert sum(usage["qpu_seconds"] for usage in usages) == pytest.approx(ledger.billed, abs=0.1)
    items = [item for job in ledger.jobs for item in job.program.items if item.rows > 10 * item.frames]
    assert len(items) == 2 * 10  # one training and one test block for each table
    assert not ledger.lost and ledger.most_open <= 3


@pytest.mark.slow
def test_the_runs_of_one_worker_share_jobs(standin, monkeypatch):
    both_ask = threading.Barrier(2, timeout=120)

    class InStep(Scheduler):
        def __init__(self, store, backend, gather_seconds):
            super().__init__(store, backend, 10 * gather_seconds)

        def measure(self, *arguments, **options):
            both_ask.wait()
            return super().measure(*arguments, **options)

    for seed in range(2):
        write_table(seed=seed)
        qkhw("submit", *FIXED_MAP, *BUDGET)
    monkeypatch.setattr(executor, "Scheduler", InStep)
    qkhw("worker", "--until-idle")
    usages = [each["usage"] for each in qkhw_json("status")["runs"]]
    assert len(standin.ledger.jobs) < sum(usage["jobs"] for usage in usages)
    assert sum(usage["qpu_seconds"] for usage in usages) == pytest.approx(standin.ledger.billed, abs=0.01)


def test_a_stopped_worker_leaves_its_jobs_queued_and_its_runs_to_the_next(standin):
    standin.ledger.run_at_most = 0
    run_id = qkhw("submit", *FIXED_MAP, *BUDGET).stdout.strip()
    worker = Child("worker")
    wait_until(lambda: standin.requests["poll"])
    worker.process.terminate()
    assert worker.wait() == 3 and "Go on with: qkhw worker" in worker.output
    assert qkhw_json("status", run_id)["state"] == "queued" and len(standin.ledger.open_jobs) == 1
    standin.ledger.run_at_most = None
    qkhw("worker", "--until-idle")
    assert_books_agree(qkhw_json("status", run_id), standin.ledger)


def test_a_worker_imports_qiskit_before_it_starts_a_thread():
    check = "import sys, qkhw.runs.worker; assert 'qiskit' in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_run_of_a_dead_worker_is_taken_over(standin):
    standin.ledger.run_at_most = 0
    run_id = qkhw("submit", *FIXED_MAP, *BUDGET).stdout.strip()
    worker = Child("worker")
    wait_until(lambda: standin.ledger.jobs)
    worker.process.kill()
    worker.wait()
    standin.ledger.run_at_most = None
    qkhw("worker", "--until-idle")
    assert_books_agree(qkhw_json("status", run_id), standin.ledger)


@pytest.mark.parametrize("faults", [True, False])
@pytest.mark.slow(but="True")
def test_a_short_chaos(faults):
    tally = run_chaos(kills=4, faults=faults, seed=1)
    assert tally["kills"] == 4 and tally["jobs accepted"] > 0
    assert not any(tally[name] for name in FAILURES)
