"""Failures that a second try would only repeat, and bills above the documented formula."""

import sqlite3
from contextlib import closing

import pytest

from qkhw.backends.ibm import IbmBackend, connection
from qkhw.backends.ibm.faults import job_status
from qkhw.backends.ibm.limits import time_scale
from tests.ibm.commands import (
    FIXED_MAP,
    RUN,
    Child,
    assert_books_agree,
    limit_jobs,
    qkhw,
    qkhw_json,
    write_table,
)
from tests.ibm.jobs import make_job, wait_until


@pytest.mark.parametrize(
    "ending",
    [
        ("Failed", 1304, "Too slow."),
        ("Cancelled", 1305, "Too slow."),
        ("Cancelled - Ran too long", None, None),
    ],
)
@pytest.mark.slow(but="ending1")
def test_a_job_that_ran_too_long_is_not_bought_again_unasked(standin, ending):
    standin.ledger.slowdown, standin.ledger.ends_too_long_as = 5, ending
    qkhw(*RUN, status=3)
    (first,) = standin.ledger.jobs
    standin.ledger.slowdown = 1
    assert qkhw_json("resume")["state"] == "done"
    assert standin.ledger.jobs[1].time_limit > first.time_limit


def test_running_too_long_is_recognised_wherever_it_is_said():
    ended = [
        {"state": {"status": "Cancelled - Ran too long"}},
        {"status": "Cancelled - Ran too long"},
        {"state": {"status": "Cancelled", "reason": "RAN TOO LONG"}},
        {"state": {"status": "Failed", "reason": "Error code 1304; stopped"}},
    ]
    assert {job_status(job).fault.name for job in ended} == {"TIME_LIMIT"}


@pytest.mark.parametrize("code", [6073, 1336, 1520])
@pytest.mark.slow
def test_a_job_that_fails_for_its_size_is_halved(standin, code):
    standin.ledger.failures.append((code, "Too large."))
    assert_books_agree(qkhw_json(*RUN, "--tiles", 1), standin.ledger)
    failed, *later = (job.program.executions for job in standin.ledger.jobs)
    assert max(later) <= 0.6 * failed


def test_halving_ends_when_no_size_helps(standin, monkeypatch):
    limit_jobs(monkeypatch, submissions=(100, 1), in_flight=1)
    standin.ledger.max_circuits = 0
    assert "IBM error 6073" in qkhw("run", *FIXED_MAP, "--budget", "1h", status=3).stderr
    assert len(standin.ledger.jobs) <= 4


@pytest.mark.parametrize(
    "failure", [*((code, "Bad input.") for code in (1506, 1517, 1519, 1521)), (4242, "Odd.", 2.0)]
)
def test_an_input_error_or_a_billed_mystery_pauses_with_ibms_reason(standin, failure):
    standin.ledger.failures.extend([failure] * 4)
    assert f"{failure[1]} (IBM error {failure[0]})" in qkhw(*RUN, status=3).stderr
    assert len(standin.ledger.jobs) == 1


@pytest.mark.parametrize("is_bill_known", [True, False])
def test_an_unknown_failure_is_retried_only_once_it_is_known_to_be_free(standin, monkeypatch, is_bill_known):
    limit_jobs(monkeypatch, backoff=0.001)
    standin.bills_pending = not is_bill_known
    standin.ledger.failures.append((4242, "Odd."))
    qkhw(*RUN, status=0 if is_bill_known else 3)
    assert len(standin.ledger.jobs) == (3 if is_bill_known else 1)


def test_the_rest_of_a_doomed_round_is_not_sent(standin, monkeypatch):
    limit_jobs(monkeypatch, executions=1536, in_flight=1, submissions=(100, 1), listing_delay=0)
    standin.ledger.failures.append((1506, "Bad input.", 2.0))
    qkhw(*RUN, "--tiles", 4, status=3)
    assert len(standin.ledger.jobs) == 1
    assert qkhw_json("resume")["usage"]["qpu_seconds"] == standin.ledger.billed


@pytest.mark.parametrize(("delay", "shots"), [(250, 4000), (1, 50_000)])
@pytest.mark.slow
def test_a_plan_is_within_five_percent_of_the_bills(standin, delay, shots):
    standin.chips["ibm_smallcz"].shorten_delay(delay)
    options = [*FIXED_MAP, "--shots", shots, "--mitigation", "rescale"]
    planned = qkhw_json("plan", *options)["qpu_seconds"]
    assert_books_agree(
        qkhw_json("run", *options, "--budget", f"{1.1 * planned}s"), standin.ledger, 1.1 * planned
    )
    assert standin.ledger.billed == pytest.approx(planned, rel=0.05) and planned > 20


@pytest.mark.slow
def test_the_first_job_has_room_for_a_charge_on_each_circuit(standin):
    standin.ledger.seconds_per_circuit, standin.ledger.run_at_most = 3e-3, 0
    write_table(rows=102)
    options = [*FIXED_MAP, "--train", 80, "--validation", 20, "--tiles", 1, "--shots", 1, "--yes"]
    Child("run", *options)
    wait_until(lambda: standin.ledger.jobs)
    (job,) = standin.ledger.jobs
    assert job.time_limit >= job.program.seconds(job.chip) + 3e-3 * job.program.circuits > 15


@pytest.mark.slow
def test_a_bad_tile_is_remembered_until_its_own_calibration_changes(standin):
    chip, options = standin.chips["ibm_smallcz"], [*RUN, "--shots", 512, "--max-age", "0s"]
    snapshot = qkhw("calibration", "save", "ibm_smallcz").stdout.strip()
    bad = qkhw_json(*options, "--backend", snapshot)["backend"]["tiles"][3][1]
    chip.bad_qubits = {bad}
    qkhw(*options)

    def is_used():
        sent = len(standin.ledger.jobs)
        qkhw(*options)
        return bad in standin.ledger.jobs[sent].program.items[0].measured

    chip.recalibrate()
    assert not is_used()
    chip.recalibrate(longer_lived=[bad])
    assert is_used()


def test_waits_are_shortened_only_for_a_service_on_this_machine(standin, monkeypatch):
    assert time_scale(standin.url) < 1
    # These are only parsed.
    for url in ("https://service.invalid/api/v1", "https://127.0.0.1.invalid", "http://192.0.2.1", ""):
        assert time_scale(url) == 1
    monkeypatch.setattr("qkhw.backends.ibm.backend.service_url", lambda client: "https://service.invalid")
    assert IbmBackend("ibm_smallcz").limits.listing_delay == 30


def test_circuits_are_written_in_a_format_that_the_service_is_known_to_read(standin, backend):
    from qiskit_ibm_runtime.json import SERVICE_MAX_SUPPORTED_QPY_VERSION

    backend.submit(make_job(backend))
    assert (
        standin.ledger.jobs[0].program.qpy_version
        == connection.QPY_VERSION
        <= SERVICE_MAX_SUPPORTED_QPY_VERSION
    )


@pytest.mark.slow
def test_polling_and_signals_go_on_while_another_process_holds_the_write_lock(standin):
    def write_lock():
        other = sqlite3.connect("store/store.sqlite", isolation_level=None, timeout=60)
        other.execute("BEGIN IMMEDIATE")
        return closing(other)

    standin.ledger.run_at_most = 0
    child = Child(*RUN, prepare=_small_jobs)
    wait_until(lambda: len(standin.ledger.jobs) == 3 and standin.requests["poll"] > 30)
    with write_lock():
        standin.ledger.run_at_most = 1  # its counts now wait for the lock
        wait_until(lambda: standin.requests["metrics"])
        polls = standin.requests["poll"]
        wait_until(lambda: standin.requests["poll"] > polls + 30)
        child.process.terminate()
        assert child.wait(60) == 3
    standin.ledger.run_at_most = None
    assert_books_agree(qkhw_json("resume"), standin.ledger)


def _small_jobs():
    limit_jobs(pytest.MonkeyPatch(), executions=768)
