"""SQLite: runs, jobs, spending and counts. The counts are in `qkhw.store.cache`, which imports NumPy."""

import json
import os
from contextlib import suppress
from typing import Self

from qkhw.store.database import PATIENCE, SECONDS_BETWEEN_TRIES, Database, store_folder
from qkhw.store.errors import StoreBusy, StoreError
from qkhw.store.jobs import JobRecord, Jobs, Share
from qkhw.store.ledger import Balance, Ledger, Usage
from qkhw.store.runs import UNFINISHED, RunRecord, Runs

__all__ = [
    "PATIENCE",
    "SECONDS_BETWEEN_TRIES",
    "UNFINISHED",
    "Balance",
    "JobRecord",
    "RunRecord",
    "Share",
    "Store",
    "StoreBusy",
    "StoreError",
    "Usage",
    "store_folder",
]


class Store(Database):
    """The store in `folder`, else in `QKHW_STORE`, else in `.qkhw`; made if it is not there."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        super().__init__(store_folder(folder))
        self.runs, self.jobs, self.ledger = Runs(self), Jobs(self), Ledger(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove_spent_locks()
        self.close()

    def remove_spent_locks(self) -> None:
        """Deleting a lock's file lets two processes hold it, so only those that guard nothing any more go.

        A job that has ended and a run that is done or cancelled never change again, and whoever gets their
        claim reads that first.
        """
        with suppress(OSError, StoreError):
            locks = {path.name: path for path in (self.folder / "locks").iterdir()}
            spent = self.query(
                """SELECT value FROM json_each(?) WHERE
                   EXISTS (SELECT 1 FROM jobs WHERE tag = substr(value, 5) AND ended NOT NULL) OR
                   EXISTS (SELECT 1 FROM runs
                           WHERE runs.id = substr(value, 5) AND state IN ('done', 'cancelled'))""",
                [json.dumps([name for name in locks if name.startswith(("job-", "run-"))])],
            )
            for (name,) in spent:
                locks[name].unlink(missing_ok=True)
