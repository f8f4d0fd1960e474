"""How the adapter reports each way in which the service or its client misbehaves."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler

from qkhw.backends import Fault, Phase
from qkhw.backends.ibm import IbmBackend, connection, payload
from tests.ibm.jobs import error_of, final_status, make_job, measure
from tests.ibm.standin import Trouble


@pytest.mark.parametrize(
    ("trouble", "fault", "accepted"),
    [
        (Trouble(502, served=True), Fault.UNCERTAIN, 1),
        (Trouble(500, served=True), Fault.UNCERTAIN, 1),
        (Trouble(503, served=True), Fault.UNCERTAIN, 1),
        (Trouble(204, served=True), Fault.UNCERTAIN, 1),
        (Trouble(drop=True, served=True), Fault.UNCERTAIN, 1),
        (Trouble(drop=True), Fault.UNCERTAIN, 0),
        (Trouble(429, retry_after=1), Fault.PASSING, 0),
        (Trouble(400, code=1012), Fault.PASSING, 0),
        (Trouble(401), Fault.PASSING, 0),
        (Trouble(409), Fault.ALLOWANCE, 0),
        (Trouble(413), Fault.TOO_LARGE, 0),
        (Trouble(400), Fault.FATAL, 0),
        (Trouble(404), Fault.FATAL, 0),
    ],
)
def test_a_failed_submission_is_posted_once_and_classified(standin, backend, trouble, fault, accepted):
    """Fails if a new client no longer lets its retries be switched off."""
    standin.troubles.cue("submit", trouble, times=6)
    assert error_of(backend.submit, make_job(backend)).fault is fault
    assert standin.requests["submit"] == 1
    assert len(backend.find("tag")) == accepted


def test_left_alone_the_client_buys_a_job_twice(standin, backend):
    job = make_job(backend)
    sampler = Sampler(QiskitRuntimeService().backend("ibm_smallcz"), {"environment": {"job_tags": ["tag"]}})
    standin.troubles.cue("submit", Trouble(502, served=True))
    sampler.run(payload.sampler_pubs(job, backend.device(), backend.limits), shots=8)
    assert backend.find("tag") == ["job00000", "job00001"]


def test_a_client_with_another_transport_works_with_a_warning(standin, monkeypatch, caplog):
    monkeypatch.setattr(connection, "Session", type("OtherTransport", (), {}))
    backend = IbmBackend("ibm_smallcz")
    standin.troubles.cue("submit", Trouble(502, served=True))
    assert backend.submit(make_job(backend)) in backend.find("tag")
    assert "may send a job twice" in caplog.text


@pytest.mark.parametrize(
    ("route", "after"), [("backends", 0), ("usage", 0), ("usage", 1), ("status", 0), ("configuration", 0)]
)
def test_a_failed_read_before_the_post_is_certain_to_have_bought_nothing(standin, backend, route, after):
    standin.troubles.cue(route, Trouble(500), after=after)
    assert error_of(backend.submit, make_job(backend)).fault is Fault.PASSING
    assert not standin.ledger.jobs


@pytest.mark.parametrize(
    "trouble", [Trouble(429), Trouble(500), Trouble(401), Trouble(drop=True), Trouble(204)]
)
def test_a_failed_read_passes(standin, backend, trouble):
    job = make_job(backend)
    measure(backend, job)
    calls = {
        "poll": lambda: backend.poll("job00000"),
        "results": lambda: backend.fetch("job00000", job),
        "list": lambda: backend.find("tag"),
        "metrics": lambda: backend.bill("job00000"),
        "usage": backend.allowance,
    }
    for route, call in calls.items():
        standin.troubles.cue(route, trouble)
        assert error_of(call).fault is Fault.PASSING
        call()


def test_a_result_that_never_comes_is_given_up(standin, backend, monkeypatch):
    job = make_job(backend)
    measure(backend, job)
    monkeypatch.setattr(connection, "_SILENCE_SECONDS", 0.3)
    standin.troubles.cue("results", Trouble(hang=True))
    assert error_of(backend.fetch, "job00000", job).fault is Fault.PASSING


def test_an_unknown_job_is_named_so(backend):
    for call in (
        backend.poll,
        backend.cancel,
        backend.bill,
        lambda id: backend.fetch(id, make_job(backend)),
    ):
        assert error_of(call, "missing").fault is Fault.UNKNOWN_JOB


def test_cancelling_ends_a_queued_job_and_leaves_a_finished_one(standin, backend):
    standin.ledger.run_at_most = 1
    measure(backend, make_job(backend))
    queued = backend.submit(make_job(backend))
    for job_id in ("job00000", queued):
        backend.cancel(job_id)
    assert [backend.poll(job_id).phase for job_id in ("job00000", queued)] == [Phase.DONE, Phase.CANCELLED]


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        (1000, Fault.PASSING),
        (1011, Fault.PASSING),
        (9999, Fault.UNEXPLAINED),
        *((code, Fault.TIME_LIMIT) for code in (1304, 1305)),
        *((code, Fault.FATAL) for code in (1002, 1506, 1517, 1519, 1521)),
        *((code, Fault.TOO_LARGE) for code in (1336, 1520, 5302, 6073)),
    ],
)
def test_a_failed_job_shows_the_reason_of_the_server(standin, backend, code, fault):
    standin.ledger.failures.append((code, "The fridge is warm."))
    status = final_status(backend, backend.submit(make_job(backend)))
    assert status == (Phase.FAILED, fault, f"The fridge is warm. (IBM error {code})")


def test_a_job_is_stopped_and_billed_at_its_time_limit(backend):
    job_id = backend.submit(make_job(backend, shots=4000, time_limit=3))
    assert final_status(backend, job_id).fault is Fault.TIME_LIMIT
    assert backend.bill(job_id) == 3


def test_an_unknown_state_is_not_final_and_has_no_result(standin, backend):
    standin.ledger.run_at_most, standin.queued_is_called = 0, "Validating"
    job = make_job(backend)
    job_id = backend.submit(job)
    assert backend.poll(job_id).phase is Phase.QUEUED
    assert error_of(backend.fetch, job_id, job).fault is Fault.PASSING


def test_a_listing_that_counts_more_than_it_serves_ends(standin, backend):
    job_id = backend.submit(make_job(backend))
    standin.phantom_jobs = 1
    assert backend.find("tag") == [job_id]
    assert error_of(backend.find, "other").fault is Fault.PASSING


def test_copies_are_found_oldest_first(standin, backend):
    standin.troubles.cue("submit", Trouble(copies=24))
    standin.ledger.run_at_most = 0
    backend.submit(make_job(backend))
    assert backend.find("tag") == [job.id for job in standin.ledger.jobs]


@pytest.mark.parametrize("resource_units_only", [False, True])
def test_bills_and_allowance_are_seconds_and_a_pending_bill_is_not_zero(
    standin, backend, resource_units_only
):
    standin.resource_units_only, standin.bills_pending = resource_units_only, True
    assert backend.allowance() is None
    standin.ledger.allowance = 600
    measure(backend, make_job(backend))
    assert backend.bill("job00000") is None
    standin.bills_pending = False
    assert backend.bill("job00000") == pytest.approx(standin.ledger.billed)
    assert backend.allowance() == pytest.approx(600 - standin.ledger.billed)


def test_a_job_beyond_the_allowance_is_not_sent(standin, backend):
    standin.ledger.allowance = 5
    assert error_of(backend.submit, make_job(backend, shots=4000)).fault is Fault.ALLOWANCE
    assert not standin.requests["submit"]


def test_a_queued_job_is_not_waited_for_once_the_allowance_is_spent(standin, backend):
    standin.ledger.run_at_most = 0
    job_id = backend.submit(make_job(backend))
    standin.ledger.allowance = 0
    assert error_of(backend.poll, job_id).fault is Fault.ALLOWANCE


@pytest.mark.parametrize(
    ("pricing", "batches"), [("free", [None] * 4), ("subscription", ["batch0", "batch0", "batch1", None])]
)
def test_only_the_rounds_of_a_paid_plan_are_batched(standin, pricing, batches):
    standin.pricing = pricing
    backend = IbmBackend("ibm_smallcz")
    for group in ("first", "first", "second", None):
        backend.submit(make_job(backend, group=group))
    assert [job.batch for job in standin.ledger.jobs] == batches


def test_jobs_go_alone_once_their_batch_has_closed_or_cannot_open(standin):
    standin.pricing, standin.ledger.run_at_most = "subscription", 0
    backend = IbmBackend("ibm_smallcz")
    stranded = backend.submit(make_job(backend, group="round"))
    standin.close_batches()
    assert backend.poll(stranded).fault is Fault.PASSING
    standin.troubles.cue("open_batch", Trouble(403))
    for group in ("round", "next"):
        backend.submit(make_job(backend, group=group))
    assert [job.batch for job in standin.ledger.jobs] == ["batch0", None, None]


def test_threads_keep_their_jobs_apart(backend):
    jobs = [make_job(backend, tag=f"tag{index}", shots=10 + index) for index in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert [counts.shots for counts in pool.map(measure, [backend] * 6, jobs)] == list(range(10, 16))
    assert all(len(backend.find(job.tag)) == 1 for job in jobs)
