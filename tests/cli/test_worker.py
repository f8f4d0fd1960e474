import threading
from types import SimpleNamespace

import pytest

from qkhw.runs import worker
from qkhw.store import Store


def test_a_run_that_outlasts_its_stopped_worker_ends_in_silence(monkeypatch):
    """The store is closed by then, so whatever the run's thread still asks of it fails."""
    started, closed, threads, said = threading.Event(), threading.Event(), [], []

    def advance(store, executors, run_id, leaving):
        store.runs.move(run_id, leaving, "running")
        threads.append(threading.current_thread())
        started.set()
        closed.wait()
        store.runs.get(run_id)

    def interrupt(seconds):
        started.wait()
        raise KeyboardInterrupt

    monkeypatch.setattr(worker, "advance", advance)
    monkeypatch.setattr(worker, "time", SimpleNamespace(sleep=interrupt))
    monkeypatch.setattr(threading, "excepthook", said.append)
    with Store() as store, pytest.raises(KeyboardInterrupt):
        run = store.runs.create("run", {}, "queued")
        worker.serve(store, False, 1, said.append)
    closed.set()
    threads[0].join()
    assert not said
    with Store() as store:
        assert store.runs.get(run.id).state == "queued"
