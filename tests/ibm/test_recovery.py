"""Each fault of the service, met in a run through the command line: the run finishes or can be resumed."""

import pytest

from qkhw.scheduler import calls, dispatcher
from qkhw.scheduler.calls import ATTEMPTS
from tests.ibm.commands import RUN, assert_books_agree, limit_jobs, qkhw, qkhw_json
from tests.ibm.jobs import wait_until
from tests.ibm.standin import Trouble


@pytest.mark.parametrize(
    "trouble", [Trouble(502, served=True), Trouble(500, served=True), Trouble(drop=True, served=True)]
)
def test_a_job_accepted_without_an_answer_is_found_by_its_tag(standin, trouble):
    standin.listing_delay = 0.3
    standin.troubles.cue("submit", trouble, times=12)
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    assert standin.requests["submit"] == 2


@pytest.fixture
def impatient_with_the_first_submission(monkeypatch):
    """Only that call gets a short deadline, so that a busy machine fails no other."""
    deadlines = [0.01]

    def call(limits, function, *arguments):
        if function.__name__ == "submit" and deadlines:
            limits = limits._replace(deadline=deadlines.pop())
        return calls.call(limits, function, *arguments)

    monkeypatch.setattr(dispatcher, "call", call)


@pytest.mark.usefixtures("impatient_with_the_first_submission")
def test_a_submission_that_hangs_after_it_was_accepted_is_not_repeated(standin):
    standin.troubles.cue("submit", Trouble(hang=True, served=True))
    standin.troubles.cue(
        "list", Trouble(served=True, delayed_until=lambda: wait_until(lambda: standin.ledger.jobs))
    )
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    assert standin.requests["submit"] == 2


@pytest.mark.usefixtures("impatient_with_the_first_submission")
def test_a_submission_that_arrives_long_after_it_was_sent_again_is_cancelled(standin):
    ledger = standin.ledger

    def first_submission_under_way():
        wait_until(lambda: "submit" in dict(standin.troubles.caused))

    def twice_the_listing_delay_in_the_queue():
        wait_until(lambda: standin.requests["poll"] > 12)

    def release_once_cancelled(route):
        if route == "cancel":
            ledger.run_at_most = None

    ledger.run_at_most, standin.before_answer = 0, release_once_cancelled
    standin.troubles.cue("submit", Trouble(served=True, delayed_until=twice_the_listing_delay_in_the_queue))
    standin.troubles.cue("list", Trouble(served=True, delayed_until=first_submission_under_way))
    result = qkhw_json(*RUN)
    assert [job.status for job in ledger.jobs] == ["Completed", "Cancelled", "Completed"]
    assert result["usage"]["executions"] == ledger.executions


def test_submissions_keep_to_the_rate_limit(standin, monkeypatch):
    limit_jobs(monkeypatch, executions=768, submissions=(1, 0.5), listing_delay=0)
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    # A whole turn of the throttle lies between a job's arrival and that of the next but one.
    arrivals = [job.created for job in standin.ledger.jobs]
    assert min(later - earlier for earlier, later in zip(arrivals, arrivals[2:], strict=False)) >= 0.5


def test_passing_faults_on_every_route_are_waited_out(standin):
    standin.queued_is_called, standin.ledger.queue_seconds = "Validating", 0.2
    troubles = {
        "submit": [Trouble(429, retry_after=1), Trouble(400, code=1012), Trouble(401), Trouble(drop=True)],
        "poll": [Trouble(429), Trouble(429, retry_after=1), Trouble(404), Trouble(401)],
        "results": [Trouble(204), Trouble(500), Trouble(drop=True)],
        "list": [Trouble(503)],
        "usage": [Trouble(500)],
    }
    for route, each in troubles.items():
        for trouble in each:
            standin.troubles.cue(route, trouble)
    standin.troubles.cue("backends", Trouble(429), after=3)
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    assert len(standin.troubles.caused) == 1 + sum(map(len, troubles.values()))


@pytest.mark.parametrize(
    ("route", "status"), [("submit", 429), ("poll", 401), ("results", 204), ("list", 500), ("token", 500)]
)
@pytest.mark.slow(but="429")
def test_a_lasting_fault_pauses_after_a_bounded_number_of_tries(standin, monkeypatch, route, status):
    limit_jobs(monkeypatch, backoff=0.001, submissions=(100, 1))
    standin.troubles.cue(route, Trouble(status), times=100)
    assert "qkhw resume" in qkhw(*RUN, status=3).stderr
    assert standin.requests[route] <= ATTEMPTS
    standin.troubles.clear()
    assert_books_agree(qkhw_json("resume"), standin.ledger)


def test_queued_copies_of_a_job_are_cancelled(standin):
    def release_once_cancelled(route):
        if standin.requests["cancel"] >= 5:
            standin.ledger.run_at_most = None

    standin.ledger.run_at_most, standin.before_answer = 0, release_once_cancelled
    standin.troubles.cue("submit", Trouble(copies=5))
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    assert [job.status for job in standin.ledger.jobs if job.is_copy] == ["Cancelled"] * 5


def test_a_copy_that_has_run_is_counted_and_its_shots_are_used(standin):
    def let_both_run(route):
        if route == "submit":
            wait_until(lambda: not standin.ledger.open_jobs)

    standin.before_answer, standin.phantom_jobs = let_both_run, 1
    standin.troubles.cue("submit", Trouble(copies=1))
    result = qkhw_json(*RUN)
    assert_books_agree(result, standin.ledger)
    single = qkhw_json(*RUN, "--store", "other")
    assert result["backend"]["standard_error"] < 0.8 * single["backend"]["standard_error"]


def test_a_job_that_the_device_fails_is_bought_again(standin):
    standin.ledger.failures.append((1010, "Temporary fault."))
    assert_books_agree(qkhw_json(*RUN), standin.ledger)


def test_a_job_that_cannot_run_pauses_with_the_reason_of_the_server(standin):
    standin.ledger.failures.append((1002, "Cannot bind parameter."))
    assert "Cannot bind parameter. (IBM error 1002)" in qkhw(*RUN, status=3).stderr
    assert len(standin.ledger.jobs) == 1
    assert_books_agree(qkhw_json("resume"), standin.ledger)


def test_a_job_cancelled_at_ibm_pauses_and_is_paid_for_as_billed(standin):
    def cancel_it(route):
        if route == "submit" and len(standin.ledger.jobs) == 1:
            standin.ledger.jobs[0].billed = 1.5
            standin.ledger.cancel(standin.ledger.jobs[0])

    standin.ledger.run_at_most, standin.before_answer, standin.bills_pending = 0, cancel_it, True
    assert "cancelled" in qkhw(*RUN, status=3).stderr
    standin.ledger.run_at_most, standin.bills_pending = None, False
    assert qkhw_json("resume")["usage"]["qpu_seconds"] == pytest.approx(standin.ledger.billed, abs=0.01)


def test_a_job_that_ibm_does_not_know_is_not_bought_again_and_can_be_given_up(standin, monkeypatch):
    limit_jobs(monkeypatch, backoff=0.001)
    for route in ("poll", "cancel"):
        standin.troubles.cue(route, Trouble(404), times=100)
    paused = qkhw_json(*RUN, status=3)
    assert "qkhw cancel" in paused["message"] and len(standin.ledger.jobs) == 1
    qkhw("cancel", paused["run_id"])
    assert not qkhw_json("status", paused["run_id"])["open_jobs"]


def test_a_cancel_that_does_not_reach_ibm_says_so_and_can_be_repeated(standin, monkeypatch):
    limit_jobs(monkeypatch, backoff=0.001)
    standin.ledger.run_at_most = 0
    for route in ("poll", "cancel"):
        standin.troubles.cue(route, Trouble(503), times=100)
    run_id = qkhw_json(*RUN, status=3)["run_id"]
    assert "may still run and be billed" in qkhw("cancel", run_id, status=1).stderr
    standin.troubles.clear()
    qkhw("cancel", run_id)
    assert [job.status for job in standin.ledger.jobs] == ["Cancelled"]


def test_a_run_whose_jobs_were_never_sent_is_cancelled_without_the_service(standin):
    standin.troubles.cue("submit", Trouble(409))
    run_id, requests = qkhw_json(*RUN, status=3)["run_id"], standin.requests.total()
    qkhw("cancel", run_id)
    assert not qkhw_json("status", run_id)["open_jobs"]
    assert standin.requests.total() == requests


@pytest.mark.slow
def test_a_closed_batch_loses_no_finished_entries(standin, monkeypatch):
    def close_after_one_job(route):
        ledger = standin.ledger
        if ledger.run_at_most and ledger.completed and len(ledger.jobs) > 1:
            standin.close_batches()
            ledger.run_at_most = None

    limit_jobs(monkeypatch, executions=768)
    standin.pricing = "subscription"
    standin.ledger.run_at_most, standin.before_answer = 1, close_after_one_job
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    first, second, *_ = standin.ledger.jobs
    assert (first.batch, first.status) == ("batch0", "Completed")
    assert (second.batch, second.status) == ("batch0", "Failed")


@pytest.mark.parametrize("moment", ["submit", "results"])
def test_a_recalibration_in_mid_run_moves_the_work_off_a_dead_qubit(standin, moment):
    dead = []

    def recalibrate(route):
        if route == moment and not dead:
            dead.append(standin.ledger.jobs[0].program.items[0].measured[0])
            standin.chips["ibm_smallcz"].recalibrate(dead)
        standin.ledger.run_at_most = 0 if moment == "submit" and not dead else None

    standin.before_answer = recalibrate
    assert_books_agree(qkhw_json(*RUN), standin.ledger)
    assert [job.status for job in standin.ledger.jobs].count("Completed") == 2
    assert dead[0] not in standin.ledger.jobs[-1].program.items[0].measured
