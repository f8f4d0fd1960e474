"""Ctrl-C and SIGTERM, which end any command within seconds."""

import atexit
import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from qkhw.errors import Paused

STOPPED = "stopped; nothing is lost, and jobs already sent stay queued"
_SECONDS_TO_TIDY_UP, _SECONDS_TO_LIVE = 2.5, 3.5
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_BELLS: list[socket.socket] = []  # never closed, since Python would go on writing to the same number


def stop_on_signals() -> None:
    """Both raise KeyboardInterrupt. Python does that only between its own steps, so a thread stands by.

    Aer lets no thread run while it simulates, so a process stands behind that, and passes the signal on.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    listener, bell = socket.socketpair()
    if hasattr(os, "fork"):  # without it, SIGTERM cannot be caught in the first place
        command = os.getpid()
        if (guard := os.fork()) == 0:
            bell.close()
            _guard(listener, command)
        atexit.register(_dismiss, guard)
        listener.close()
        listener = bell
    bell.setblocking(False)
    _BELLS.append(bell)
    signal.set_wakeup_fd(bell.fileno())
    threading.Thread(target=_stand_by, args=(listener,), daemon=True).start()


def exit_now(status: int) -> NoReturn:
    """Without waiting for a simulation on another thread. The store is made to outlive a sudden end."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def _signalled(listener: socket.socket) -> bool:
    """Wait for a signal. False if the other end is gone."""
    with suppress(OSError):
        while select.select([listener], [], []) and (numbers := listener.recv(64)):
            if any(number in _SIGNALS for number in numbers):
                return True
    return False


def _guard(listener: socket.socket, command: int) -> NoReturn:
    try:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        os.closerange(0, 3)  # whoever reads the command's output must not wait for this process
        if _signalled(listener):
            listener.send(bytes([signal.SIGTERM]))
            deadline = time.monotonic() + _SECONDS_TO_LIVE
            while os.getppid() == command and time.monotonic() < deadline:
                time.sleep(0.05)
            if os.getppid() == command:
                os.kill(command, signal.SIGKILL)
    finally:
        os._exit(0)


def _dismiss(guard: int) -> None:
    with suppress(OSError):
        os.kill(guard, signal.SIGKILL)
        os.waitpid(guard, 0)


def _stand_by(listener: socket.socket) -> None:
    if _signalled(listener):
        time.sleep(_SECONDS_TO_TIDY_UP)
        if processes := sys.modules.get("multiprocessing"):
            for worker in processes.active_children():
                worker.terminate()
        # Nothing here may wait, not even for a reader that has stopped reading.
        farewell = threading.Thread(target=os.write, args=(2, f"\n{STOPPED}\n".encode()), daemon=True)
        farewell.start()
        farewell.join(0.2)
        os._exit(Paused.exit_status)
