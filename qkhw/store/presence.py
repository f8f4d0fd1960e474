"""Keeping a store to one machine at a time, since SQLite shares memory between its users.

Locks cannot be trusted on a network file system, so each user keeps a file of its own fresh instead.
"""

import os
import socket
import threading
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from qkhw.store.errors import StoreError

_SECONDS_BETWEEN_SIGNS = 5
_SECONDS_UNTIL_GONE = 60


class Presence:
    """Raises StoreError if another machine has the store open."""

    def __init__(self, store_folder: Path) -> None:
        self._folder, self._machine = store_folder / "machines", quote(socket.gethostname(), safe="")
        self._sign = self._folder / f"{self._machine}@{uuid.uuid4().hex}"
        self._left = threading.Event()
        self._folder.mkdir(exist_ok=True)
        self._announce()
        threading.Thread(target=self._stay, daemon=True).start()

    def renew(self) -> None:
        """Announce again if another machine took this one for gone, as after a long sleep."""
        if not self._left.is_set() and not self._sign.exists():
            self._announce()

    def leave(self) -> None:
        self._left.set()
        with suppress(OSError):
            self._sign.unlink()

    def _announce(self) -> None:
        # The own sign comes first, so that two machines that start together cannot both miss the other.
        self._sign.touch()
        now = self._sign.stat().st_mtime  # by the file server's clock, as the others' are
        for sign in self._folder.iterdir():
            machine = sign.name.rpartition("@")[0]
            with suppress(FileNotFoundError):
                if now - sign.stat().st_mtime > _SECONDS_UNTIL_GONE:
                    sign.unlink()
                elif machine and machine != self._machine:
                    self._sign.unlink()
                    raise StoreError(
                        f"the store in {self._folder.parent} is open on the machine {unquote(machine)}, "
                        "and two would damage it; work there, or give each machine its own --store. "
                        f"After a crash there, it is free in {_SECONDS_UNTIL_GONE} s"
                    )

    def _stay(self) -> None:
        while not self._left.wait(_SECONDS_BETWEEN_SIGNS):
            with suppress(OSError):
                os.utime(self._sign)
