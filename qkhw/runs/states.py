"""Keeping a running run's record true to its work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from qkhw.errors import Cancelled, Paused
from qkhw.kernels import Progress
from qkhw.store import RunRecord, Store, StoreBusy, StoreError

PATIENCE_WHEN_STOPPING = 1.0
_SECONDS_BETWEEN_NOTES = 1.0


@contextmanager
def held(store: Store, run: RunRecord) -> Iterator[None]:
    """The run is done if the block ends, and else paused or failed."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, BrokenPipeError | KeyboardInterrupt | SystemExit):
            state, message = "paused", "interrupted"
        else:
            state, message = "paused" if isinstance(error, Paused) else "failed", str(error) or repr(error)
        # Left as running, it counts as interrupted, which is as good to resume.
        with suppress(StoreError), store.transaction(PATIENCE_WHEN_STOPPING):
            store.runs.move(run.id, ("running",), state, message)
        raise
    store.runs.move(run.id, ("running",), "done")


def noting(store: Store, run: RunRecord, progress: Progress) -> Progress:
    """The same, with the stage noted on the record now and then. It stops the work if the run was stopped."""
    last_note = 0.0

    def noted(stage: str, done: int, total: int) -> None:
        nonlocal last_note
        progress(stage, done, total)
        if time.monotonic() - last_note > _SECONDS_BETWEEN_NOTES:
            last_note = time.monotonic()
            with suppress(StoreBusy), store.transaction(patience=0):  # a note is not worth waiting for
                if not store.runs.note(run.id, f"{stage} {done}/{total}"):
                    raise Cancelled if store.runs.get(run.id).state == "cancelled" else Paused("stopped")

    return noted
