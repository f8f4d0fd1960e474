"""SQLite: runs, jobs, spending and counts. The counts are in `qkhw.store.cache`, which imports NumPy."""

import os
from typing import Self

from qkhw.store.database import Database, StoreError, store_folder
from qkhw.store.jobs import JobRecord, Jobs, Share
from qkhw.store.ledger import Balance, Budget, Ledger, Usage, parse_seconds
from qkhw.store.runs import UNFINISHED, RunRecord, Runs

__all__ = [
    "UNFINISHED",
    "Balance",
    "Budget",
    "JobRecord",
    "RunRecord",
    "Share",
    "Store",
    "StoreError",
    "Usage",
    "parse_seconds",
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
        self.close()
