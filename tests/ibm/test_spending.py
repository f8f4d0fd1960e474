"""Approval, caps and allowance, judged by the stand-in's ledger."""

import time
from types import SimpleNamespace

import pytest

from tests.ibm.commands import (
    BUDGET,
    FIXED_MAP,
    SEARCH,
    assert_books_agree,
    limit_jobs,
    qkhw,
    qkhw_json,
    write_table,
)
from tests.ibm.standin import Trouble


@pytest.mark.parametrize("command", ["run", "submit"])
def test_nothing_is_sent_without_a_budget_or_a_confirmation(standin, command):
    assert "nothing was sent" in qkhw(command, *FIXED_MAP, status=3).stderr
    assert "nothing was sent" in qkhw_json("status")["runs"][0]["message"]
    qkhw("worker", "--until-idle")
    qkhw("resume", status=3)
    qkhw("calibration", "crosstalk", "ibm_smallcz", status=3)
    assert not standin.requests["submit"]


def test_a_confirmed_plan_becomes_the_cap_and_holds_a_time_limit_until_it_is_billed(standin, monkeypatch):
    limit_jobs(monkeypatch, backoff=0.001)
    standin.bills_pending = True
    paused = qkhw_json("run", *FIXED_MAP, "--yes", status=3)
    cap = paused["budget"]["cap"]
    assert "until the earlier jobs are billed" in paused["message"]
    assert sum(job.time_limit for job in standin.ledger.jobs) <= cap < 10
    standin.bills_pending = False
    assert_books_agree(qkhw_json("resume"), standin.ledger, cap)


def test_a_run_that_cannot_fit_says_so_before_spending(standin):
    assert "nothing was sent" in qkhw("run", *FIXED_MAP, "--budget", "4s", status=3).stderr
    assert not standin.requests["submit"]
    assert_books_agree(qkhw_json("resume", "--budget", "6s"), standin.ledger, 6)


def test_a_search_sizes_itself_to_the_allowance(standin):
    words = [*SEARCH, "--tiles", "1", "--method", "states"]
    standin.ledger.allowance = qkhw_json("plan", *words)["qpu_seconds"] - 1
    assert_books_agree(qkhw_json("run", *words, *BUDGET), standin.ledger, standin.ledger.allowance)


def test_a_device_slower_than_its_estimate_cannot_break_the_cap(standin):
    standin.ledger.slowdown = 5
    assert "IBM error 1304" in qkhw("run", *FIXED_MAP, "--budget", "10s", status=3).stderr
    assert qkhw_json("resume", status=3)["usage"]["qpu_seconds"] == standin.ledger.billed <= 10
    result = qkhw_json("resume", *BUDGET)
    assert result["usage"]["qpu_seconds"] == pytest.approx(standin.ledger.billed, abs=0.01)


def test_estimates_give_way_to_bills_that_come_late(standin):
    standin.ledger.slowdown = 1.2
    standin.troubles.cue("metrics", Trouble(500))
    assert_books_agree(qkhw_json("run", *FIXED_MAP, *BUDGET), standin.ledger)


@pytest.mark.parametrize("lowered", ["2s", "100"])
def test_a_lowered_budget_holds_for_jobs_already_planned(standin, lowered):
    standin.troubles.cue("submit", Trouble(409))
    qkhw("run", *FIXED_MAP, *BUDGET, status=3)
    qkhw("resume", "--budget", lowered, status=3)
    assert not standin.ledger.jobs


def test_a_refusal_for_quota_pauses_without_a_second_try(standin):
    standin.troubles.cue("submit", Trouble(409), after=1)
    assert "qkhw resume" in qkhw("run", *FIXED_MAP, *BUDGET, status=3).stderr
    assert standin.requests["submit"] == 2
    assert_books_agree(qkhw_json("resume"), standin.ledger)


def test_an_allowance_spent_by_others_pauses_and_the_queued_job_is_kept(standin):
    def spend_it(route):
        if route == "submit":
            standin.ledger.allowance = 0

    standin.ledger.run_at_most, standin.before_answer = 0, spend_it
    assert "allowance is spent" in qkhw("run", *FIXED_MAP, *BUDGET, status=3).stderr
    standin.before_answer = lambda route: None
    standin.ledger.run_at_most, standin.ledger.allowance = None, 600
    assert_books_agree(qkhw_json("resume"), standin.ledger)
    assert len(standin.ledger.jobs) == 2


def test_a_run_beyond_ten_million_executions_is_planned_as_several_jobs():
    options = ["moons", "--train", 100, "--validation", 50, "--backend", "ibm_smallcz", "--feature-map", "zz"]
    plan = qkhw_json("plan", *options, "--shots", 1000, "--tiles", 1)
    assert plan["by_stage"]["train"] > 11_175_000
    assert plan["jobs"] == sum(-(-executions // 10**7) for executions in plan["by_stage"].values())


@pytest.mark.parametrize(("limit", "most"), [("max_executions", 3000), ("max_values", 600)])
def test_a_job_refused_as_too_large_is_halved(standin, limit, most):
    setattr(standin, limit, most)
    assert_books_agree(qkhw_json("run", *FIXED_MAP, "--tiles", 2, *BUDGET), standin.ledger)
    assert standin.requests["submit"] > len(standin.ledger.jobs) and len(standin.ledger.jobs) <= 6


def test_a_job_refused_for_its_upload_is_not_cut_into_crumbs(standin):
    """Every job costs two seconds, and this one is far below the limit on executions."""
    options = [*FIXED_MAP, "--train", 100, "--validation", 20, "--shots", 8]
    write_table(rows=124)
    standin.max_values, standin.ledger.allowance, standin.ledger.run_at_most = 60_000, 600, 0

    def stop_at_the_first_job(route):
        standin.ledger.allowance = 0 if standin.ledger.jobs else 600

    standin.before_answer = stop_at_the_first_job
    paused = qkhw_json("run", *options, *BUDGET, status=3)
    assert standin.requests["submit"] == 2
    assert 2 <= sum(paused["open_jobs"].values()) <= 3


def test_usage_is_what_the_service_billed_in_the_last_28_days(standin, monkeypatch):
    assert "closed form" in qkhw("run", *FIXED_MAP, status=3).stderr
    qkhw("run", *FIXED_MAP, *BUDGET, "--name", "paid")
    qkhw("run", *FIXED_MAP, "--backend", "fake_guadalupe")
    spent, billed = qkhw_json("usage"), standin.ledger.billed
    assert spent["recent_seconds"] == pytest.approx(billed) == 600 - spent["left_seconds"]
    assert [(run["name"], run["simulated"]) for run in spent["runs"]] == [("paid", False), (None, True)]
    later = time.time() + 28.1 * 86_400
    monkeypatch.setattr("qkhw.store.spending.time", SimpleNamespace(time=lambda: later))
    assert qkhw_json("usage") | {"runs": 0} == spent | {"runs": 0, "recent_seconds": 0, "left_seconds": 600}
