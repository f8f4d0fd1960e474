"""Serving the queue: many runs at once, sharing jobs and cache."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

import qiskit  # noqa: F401  # first imported by a thread that later ends, it can crash the process

from qkhw.errors import QkhwError
from qkhw.runs.executor import ExecutorPool
from qkhw.runs.service import Busy, advance
from qkhw.runs.states import PATIENCE_WHEN_STOPPING
from qkhw.store import Store, StoreError

# A run on record as running whose claim is free has lost its process.
_SERVED = ("queued", "running")
_SECONDS_BETWEEN_LOOKS = 0.2


def serve(store: Store, until_idle: bool, at_once: int, tell: Callable[[str], None]) -> list[str]:
    """Advance runs until interrupted, or until none is queued or running anywhere. Returns those taken up."""
    threads: dict[str, threading.Thread] = {}
    taken: list[str] = []
    news = SimpleQueue[str]()  # told from this thread, where a closed output can stop the worker
    stopping, broken = threading.Event(), list[StoreError]()

    def work(run_id: str) -> None:
        try:
            news.put(f"{run_id} {advance(store, executors, run_id, leaving=_SERVED)['state']}")
        except Busy:
            return
        except StoreError as error:
            broken.append(error)
        except Exception as error:  # one run's failure is on its record, and must not stop the others
            if not stopping.is_set():  # or the store may be closed already
                reason = error if isinstance(error, QkhwError) else repr(error)
                news.put(f"{run_id} {store.runs.get(run_id).state}: {reason}")
        taken.append(run_id)

    with ExecutorPool(store, gather=True) as executors:
        try:
            while not broken:
                for ended in [run_id for run_id, thread in threads.items() if not thread.is_alive()]:
                    del threads[ended]
                    store.remove_spent_locks()
                while not news.empty():
                    tell(news.get())
                waiting = [run.id for run in store.runs.all(*_SERVED) if run.kind == "run"]
                if until_idle and not waiting and not threads:
                    return taken
                free = (
                    run_id
                    for run_id in waiting
                    if run_id not in threads and not store.is_claimed(f"run-{run_id}")
                )
                # One at a time, so that workers which start together share the queue.
                if len(threads) < at_once and (run_id := next(free, None)):
                    threads[run_id] = threading.Thread(target=work, args=(run_id,), daemon=True)
                    threads[run_id].start()
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            raise broken[0]
        except StoreError:
            stopping.set()
            raise
        except (KeyboardInterrupt, BrokenPipeError):
            stopping.set()
            with suppress(StoreError), store.transaction(PATIENCE_WHEN_STOPPING):
                for run_id in threads:
                    store.runs.move(run_id, ("running",), "queued", "its worker was stopped")
            raise
