"""The SQLite file, its version and its transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qkhw.store.errors import StoreBusy, StoreError
from qkhw.store.presence import Presence

STORE_FORMAT = 5
PATIENCE, SECONDS_BETWEEN_TRIES = 120.0, 0.01  # with another process's write lock
_Parameters = Sequence[Any] | dict[str, Any]


def store_folder(folder: str | os.PathLike[str] | None) -> Path:
    return Path(folder or os.environ.get("QKHW_STORE") or ".qkhw").expanduser().absolute()


class Database:
    """One connection, shared by this process's threads."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, folder / "store.sqlite"
        self._turn = threading.RLock()
        with self._explained(), ExitStack() as undo:
            (folder / "locks").mkdir(parents=True, exist_ok=True)
            self._presence = Presence(folder)
            undo.callback(self._presence.leave)
            # SQLite's own waiting would hold up signals and every other thread, so `_executed` does it.
            self._connection = sqlite3.connect(
                self._file, timeout=0, isolation_level=None, check_same_thread=False
            )
            undo.callback(self._connection.close)
            self._connection.row_factory, self._opened = sqlite3.Row, self._file.stat()
            self.query("PRAGMA foreign_keys = ON")
            self.query("PRAGMA synchronous = NORMAL")
            if self._format() < STORE_FORMAT:
                self._migrate()
            if (found := self._format()) > STORE_FORMAT:
                raise StoreError(
                    f"the store in {folder} was written by a newer qkhw (format {found}); upgrade qkhw"
                )
            self._closing = undo.pop_all()

    def close(self) -> None:
        with self._turn:
            self._closing.close()

    def outlive_power_loss(self) -> None:
        """Wait for the disk at every commit, as the record of a paid job must."""
        self.query("PRAGMA synchronous = FULL")

    def query(self, sql: str, parameters: _Parameters = ()) -> list[sqlite3.Row]:
        with self._executed(sql, parameters) as cursor:
            return cursor.fetchall()

    def change(self, sql: str, parameters: _Parameters = ()) -> int:
        """Returns the number of rows changed, by which a guarded update tells whether it happened."""
        with self._executed(sql, parameters) as cursor:
            return cursor.rowcount

    @contextmanager
    def transaction(self, patience: float = PATIENCE) -> Iterator[None]:
        """All or nothing, and alone among writers. An inner transaction is part of the outer one."""
        with self._turn:
            is_inner = self._connection.in_transaction
        if is_inner:
            yield
            return
        with self._executed("BEGIN IMMEDIATE", patience=patience), self._connection:
            yield

    @contextmanager
    def claim(self, name: str, patience: float = 0.0) -> Iterator[bool]:
        """Whether this caller got `name` to itself. A process loses its claims by dying, not by sleeping."""
        lock = FileLock(self.folder / "locks" / name, timeout=patience, thread_local=False)
        try:
            with self._explained():
                self._check_in_place()
                claimed = _acquired(lock)
            yield claimed
        finally:
            lock.release()

    def is_claimed(self, name: str) -> bool:
        with self.claim(name) as claimed:
            return not claimed

    def _format(self) -> int:
        return self.query("PRAGMA user_version")[0][0]

    def _migrate(self) -> None:
        """From any older format, or from nothing, in one transaction."""
        # Switching to WAL fails among other connections that try the same, so they take turns.
        with FileLock(self.folder / "locks" / "create"):
            self.query("PRAGMA journal_mode = WAL")
            with self.transaction():
                for step in range(self._format() + 1, STORE_FORMAT + 1):
                    script = (Path(__file__).parent / "schema" / f"{step}.sql").read_text(encoding="utf-8")
                    for statement in script.split(";\n"):
                        self.change(statement)
                    self.change(f"PRAGMA user_version = {step}")

    @contextmanager
    def _executed(
        self, sql: str, parameters: _Parameters = (), patience: float = PATIENCE
    ) -> Iterator[sqlite3.Cursor]:
        """Holds this process's turn while the cursor is in use, but not while waiting for another's."""
        give_up = time.monotonic() + patience
        while True:
            with self._turn, self._explained():
                self._check_in_place()
                try:
                    cursor = self._connection.execute(sql, parameters)
                except sqlite3.OperationalError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                        raise
                else:
                    yield cursor
                    return
            if time.monotonic() >= give_up:
                raise StoreBusy(
                    f"another process keeps the store in {self.folder} locked; end it and try again"
                )
            time.sleep(SECONDS_BETWEEN_TRIES)

    def _check_in_place(self) -> None:
        """SQLite would go on writing to a deleted file, and all of it would be lost at the end."""
        if not (self._file.exists() and os.path.samestat(self._opened, self._file.stat())):
            raise StoreError(
                f"the store in {self.folder} was deleted or replaced while in use, and its runs with it; "
                "start again, and cancel on IBM's site any job that was sent there"
            )
        self._presence.renew()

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
