"""An event loop on a thread of its own, whose callers block as usual and never outwait it."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from qkhw.errors import Paused

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 0.2


class LoopThread:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._ending: BaseException = Paused("stopped")
        self._callers = threading.local()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Cancels all work, and waits for it to let go of what it holds."""
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def relayed(self, callback: Callable[..., None]) -> Callable[..., None]:
        """For the loop to call. It runs on this thread during `wait`, where it may block or raise."""
        calls = self._calls()
        return lambda *arguments: calls.put(partial(callback, *arguments))

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """The work's result. Raises whatever ended the loop, if that comes first."""
        calls = self._calls()
        try:
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        except RuntimeError:
            work.close()
            raise self._ending from None
        future.add_done_callback(lambda _: calls.put(lambda: None))
        try:
            while not calls.empty() or (self._thread.is_alive() and not future.done()):
                try:
                    call = calls.get(timeout=_SECONDS_BETWEEN_LOOKS)
                except Empty:
                    continue
                call()
        except BaseException:
            del self._callers.calls
            future.cancel()
            raise
        if future.cancelled() or not future.done():
            raise self._ending
        return future.result()

    def _calls(self) -> "SimpleQueue[Callable[[], None]]":
        return vars(self._callers).setdefault("calls", SimpleQueue())

    def _run(self) -> None:
        try:
            self._loop.run_forever()
        except BaseException as error:  # SystemExit and KeyboardInterrupt go through a task and end the loop
            self._ending = error
        finally:
            tasks = asyncio.all_tasks(self._loop)
            for task in tasks:
                task.cancel()
            if tasks:
                self._loop.run_until_complete(asyncio.wait(tasks))
            self._loop.close()
