"""A store that is deleted, locked, opened from another machine or migrated while in use."""

import asyncio
import os
import shutil
import socket
import sqlite3
import threading
from contextlib import closing

import pytest

from qkhw.runs import pipeline, worker
from qkhw.scheduler.loop import LoopThread
from qkhw.store import Store, StoreError, store_folder

FIXED = ("--feature-map", "z", "--train", 10, "--validation", 10)


@pytest.mark.parametrize("backend", ["exact", "fake_fez"])
def test_a_run_whose_store_is_deleted_says_so(qkhw, monkeypatch, backend):
    original = pipeline.train_and_test

    def delete_first(*arguments):
        shutil.rmtree(store_folder(None))
        return original(*arguments)

    monkeypatch.setattr(pipeline, "train_and_test", delete_first)
    assert "was deleted or replaced" in qkhw("run", *FIXED, "--backend", backend, status=1).stderr


def test_a_worker_whose_store_is_replaced_says_so_and_leaves_the_new_one_whole(qkhw):
    with Store() as old:
        shutil.rmtree(old.folder)
        queued = qkhw("submit", *FIXED).stdout.strip()
        with Store(), pytest.raises(StoreError, match="deleted or replaced"):
            worker.serve(old, False, 1, print)
    assert qkhw("status", queued, "--json")["state"] == "queued"


def test_a_second_machine_is_refused_while_the_first_has_the_store_open(qkhw, monkeypatch):
    with Store():
        qkhw("status")
        monkeypatch.setattr(socket, "gethostname", lambda: "node-2")
        assert "is open on the machine" in qkhw("status", status=1).stderr
    qkhw("status")


def test_a_machine_that_fell_silent_loses_the_store_and_notices(monkeypatch):
    with Store() as first:
        (sign,) = (first.folder / "machines").iterdir()
        os.utime(sign, (0, 0))
        monkeypatch.setattr(socket, "gethostname", lambda: "node-2")
        with Store(), pytest.raises(StoreError, match="node-2"):
            first.runs.all()


def test_a_lock_held_for_too_long_is_one_clear_error(store):
    with closing(sqlite3.connect(store.folder / "store.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert store.runs.all() == []
        with pytest.raises(StoreError, match="keeps the store"), store.transaction(patience=0.05):
            pass


@pytest.mark.parametrize("ending", [SystemExit(1), KeyboardInterrupt()])
def test_whatever_ends_the_schedulers_thread_reaches_its_callers(ending):
    loop, waiting, seen = LoopThread(), threading.Event(), []

    async def wait_for_ever():
        waiting.set()
        await asyncio.Event().wait()

    async def end():
        raise ending

    def call(work):
        try:
            loop.wait(work)
        except BaseException as error:
            seen.append(error)

    other = threading.Thread(target=call, args=(wait_for_ever(),), daemon=True)
    other.start()
    waiting.wait()
    call(end())
    other.join()
    call(wait_for_ever())
    loop.stop()
    assert seen == [ending] * 3
