"""Calling a blocking backend from the event loop, with a deadline and bounded retries."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from qkhw.backends import BackendError, Fault, Limits

T = TypeVar("T")

ATTEMPTS = 8
_LONGEST_BACKOFF = 64  # times the first
_WORTH_RETRYING = (Fault.PASSING, Fault.UNCERTAIN, Fault.UNKNOWN_JOB)


async def call(limits: Limits, function: Callable[..., T], *arguments: Any) -> T:
    """Runs on a daemon thread, as an executor's would keep the process alive for a call that hangs."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        # Not `wait_for`: on Python 3.11 it swallows a cancellation that arrives with the answer.
        async with asyncio.timeout(limits.deadline):
            return await asyncio.wrap_future(outcome)
    except TimeoutError:
        raise BackendError(Fault.UNCERTAIN, f"the service gave no answer in {limits.deadline:g} s") from None


async def retried(limits: Limits, function: Callable[..., T], *arguments: Any) -> T:
    """For calls that are safe to repeat, which a submission is not."""
    for attempt in range(ATTEMPTS - 1):
        try:
            return await call(limits, function, *arguments)
        except BackendError as error:
            if error.fault not in _WORTH_RETRYING:
                raise
        await back_off(limits, attempt)
    return await call(limits, function, *arguments)


async def back_off(limits: Limits, attempt: int) -> None:
    await asyncio.sleep(limits.backoff * min(2**attempt, _LONGEST_BACKOFF))
