"""Blocking calls made from the event loop: their deadline, and stopping in the middle of one."""

import asyncio
import threading

import pytest

from qkhw.backends import BackendError, Fault, Limits
from qkhw.scheduler.calls import call


@pytest.mark.parametrize("turns", range(6))
def test_a_stop_is_not_lost_however_close_it_comes_to_an_answer(turns):
    may_answer, callers = threading.Event(), []

    def answer():
        callers.append(threading.current_thread())
        may_answer.wait()

    async def follow_a_job():
        await call(Limits(deadline=60), answer)
        await asyncio.Event().wait()

    async def stop_it():
        task = asyncio.create_task(follow_a_job())
        while not callers:
            await asyncio.sleep(0.001)
        may_answer.set()
        callers[0].join()
        for _ in range(turns):  # the answer takes a few turns of the loop to reach the task
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=5)
        return task.cancelled()

    assert asyncio.run(stop_it())


def test_a_call_that_outlasts_its_deadline_has_an_uncertain_outcome():
    never = threading.Event()
    with pytest.raises(BackendError, match=r"no answer in 0\.01 s") as caught:
        asyncio.run(call(Limits(deadline=0.01), never.wait))
    never.set()
    assert caught.value.fault is Fault.UNCERTAIN
