"""The SQLite file, its version and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qkhw.errors import QkhwError

STORE_FORMAT = 1
_BUSY_SECONDS = 120


class StoreError(QkhwError):
    """The store cannot be used as it is. Whatever was committed before is intact."""


def store_folder(folder: str | os.PathLike[str] | None) -> Path:
    return Path(folder or os.environ.get("QKHW_STORE") or ".qkhw").expanduser().absolute()


class Database:
    """One connection, shared by this process's threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._turn = threading.RLock()
        with self._explained():
            (folder / "locks").mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                folder / "store.sqlite", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA synchronous = NORMAL")
            if self._format() == 0:
                self._create()
        if (found := self._format()) != STORE_FORMAT:
            self.close()
            raise StoreError(
                f"the store in {folder} was written by a newer qkhw (format {found}); upgrade qkhw"
            )

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def outlive_power_loss(self) -> None:
        """Wait for the disk at every commit, as the record of a paid job must."""
        self.query("PRAGMA synchronous = FULL")

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[sqlite3.Row]:
        with self._turn, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def change(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> int:
        """Returns the number of rows changed, by which a guarded update tells whether it happened."""
        with self._turn, self._explained():
            return self._connection.execute(sql, parameters).rowcount

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and alone among writers. An inner transaction is part of the outer one."""
        with self._turn, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    @contextmanager
    def claim(self, name: str, patience: float = 0.0) -> Iterator[bool]:
        """Whether this caller got `name` to itself. A process loses its claims by dying, not by sleeping."""
        lock = FileLock(self.folder / "locks" / name, timeout=patience, thread_local=False)
        try:
            with self._explained():
                claimed = _acquired(lock)
            yield claimed
        finally:
            lock.release()

    def is_claimed(self, name: str) -> bool:
        with self.claim(name) as claimed:
            return not claimed

    def _format(self) -> int:
        return self.query("PRAGMA user_version")[0][0]

    def _create(self) -> None:
        # Switching to WAL does not wait for other connections, so those that create take turns.
        with FileLock(self.folder / "locks" / "create"):
            if self._format() == 0:
                schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                self._connection.execute("PRAGMA journal_mode = WAL")
                self._connection.executescript(
                    f"BEGIN; {schema} PRAGMA user_version = {STORE_FORMAT}; COMMIT;"
                )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError(
                f"cannot use the store in {self.folder}: {error}. What it holds is unharmed; "
                "make it writable, free some space or choose another with --store"
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"the store in {self.folder} is damaged, or is not qkhw's: {error}. "
                "Restore it from a copy, or choose another with --store"
            ) from error


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except Timeout:
        return False
    return True
