"""A store that cannot be written, and what a store or an export may never hold."""

import ctypes
import logging
import resource
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from qkhw.store import Store
from tests.ibm.commands import BUDGET, FIXED_MAP, RUN, Child, assert_books_agree, qkhw, qkhw_json
from tests.ibm.standin import TOKEN, Trouble

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="limits a process with Linux's own calls")


@on_linux
@pytest.mark.parametrize("route", ["submit", "results"])
def test_a_disk_that_fills_while_a_job_is_out_loses_nothing(standin, route):
    def fill_the_disk(seen):
        if seen == route and started.wait():
            resource.prlimit(child.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))

    started, standin.before_answer = threading.Event(), fill_the_disk
    child = Child(*RUN)
    started.set()
    assert child.wait() == 1
    assert "cannot use the store" in child.output and "Traceback" not in child.output
    standin.before_answer = lambda seen: None
    assert_books_agree(qkhw_json("resume"), standin.ledger)


def give_up_privileges():
    """Root ignores file permissions until it drops its capabilities."""
    header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, nothing) == 0


@on_linux
def test_a_read_only_store_is_explained_and_nothing_is_sent(standin):
    qkhw("submit", *FIXED_MAP, *BUDGET)
    paths, before = [Path("store"), *Path("store").rglob("*")], Path("store/store.sqlite").read_bytes()
    for path in paths:
        path.chmod(0o555)
    child = Child("resume", prepare=give_up_privileges)
    status = child.wait()
    for path in paths:
        path.chmod(0o755)
    assert status == 1 and "make it writable" in child.output and "Traceback" not in child.output
    assert Path("store/store.sqlite").read_bytes() == before
    assert not standin.ledger.jobs


def test_a_store_from_a_newer_version_is_left_alone(standin):
    qkhw("submit", *FIXED_MAP, *BUDGET)
    with closing(sqlite3.connect("store/store.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = Path("store/store.sqlite").read_bytes()
    for command in (RUN, ["resume"], ["worker", "--until-idle"]):
        assert "upgrade qkhw" in qkhw(*command, status=1).stderr
    assert Path("store/store.sqlite").read_bytes() == before
    assert not standin.ledger.jobs


def test_a_file_that_is_no_store_is_left_alone():
    Path("store").mkdir()
    Path("store/store.sqlite").write_text("not a database " * 20)
    assert "is damaged, or is not qkhw's" in qkhw("status", status=1).stderr
    assert Path("store/store.sqlite").read_text() == "not a database " * 20


def test_only_what_may_still_change_keeps_its_lock_file(standin):
    standin.troubles.cue("submit", Trouble(409), after=1)
    run_id = qkhw_json(*RUN, status=3)["run_id"]
    with Store() as store:
        done, planned = store.jobs.of_run(run_id)
    assert (done.state, planned.state) == ("done", "planned")
    assert {path.name for path in Path("store/locks").glob("*-*")} == {f"run-{run_id}", f"job-{planned.tag}"}
    qkhw("resume")
    assert not list(Path("store/locks").glob("*-*"))


def log_everything():
    logging.basicConfig(level=logging.DEBUG)
    logging.getLogger("qiskit_ibm_runtime").setLevel(logging.DEBUG)


def test_the_key_is_in_no_store_log_error_report_or_export(standin):
    standin.troubles.cue("backends", Trouble(400))
    standin.troubles.cue("submit", Trouble(400))
    assert Child(*RUN, name="refused", prepare=log_everything).wait() == 3
    standin.ledger.failures.append((1002, f"Bad job from {TOKEN}"))
    outputs = [qkhw("resume", status=3).output]
    run_id = qkhw_json("resume")["run_id"]
    for command in (["status", run_id], ["status", "--json"], ["report", run_id], ["export", run_id]):
        outputs.append(qkhw(*command).output)
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert {".html", ".sqlite", ".log", ".json"} <= {path.suffix for path in files}
    everything = b"".join([*(path.read_bytes() for path in files), *map(str.encode, outputs)])
    assert b"[hidden]" in everything
    assert TOKEN.encode() not in everything and b"Bearer ey" not in everything
