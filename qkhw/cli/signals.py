"""Ctrl-C and SIGTERM, which end any command within seconds."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from qkhw.errors import Paused

STOPPED = "stopped; nothing is lost, and jobs already sent stay queued"
_SECONDS_TO_TIDY_UP = 2.5


def stop_on_signals() -> None:
    """Both raise KeyboardInterrupt. Python does that only between its own steps, so a thread stands by."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.fileno())
    threading.Thread(target=_stand_by, args=(listener, bell), daemon=True).start()


def exit_now(status: int) -> NoReturn:
    """Without waiting for a simulation on another thread. The store is made to outlive a sudden end."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def _stand_by(listener: socket.socket, bell: socket.socket) -> None:
    with listener, bell:
        while listener.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(_SECONDS_TO_TIDY_UP)
        if processes := sys.modules.get("multiprocessing"):
            for worker in processes.active_children():
                worker.terminate()
        # Nothing here may wait, not even for a reader that has stopped reading.
        farewell = threading.Thread(target=os.write, args=(2, f"\n{STOPPED}\n".encode()), daemon=True)
        farewell.start()
        farewell.join(0.2)
        os._exit(Paused.exit_status)
