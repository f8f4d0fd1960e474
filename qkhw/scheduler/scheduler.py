"""The event loop that serves every run's requests on one backend."""

import asyncio
import math
from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any, Self, TypeVar

from qkhw.backends import Backend, BackendError, Fault, job_load
from qkhw.devices import Device
from qkhw.errors import Cancelled, InputError, Paused
from qkhw.scheduler.calibration_rows import job_pubs
from qkhw.scheduler.calls import ATTEMPTS, back_off, retried
from qkhw.scheduler.dispatcher import Dispatcher, JobFailed
from qkhw.scheduler.loop import LoopThread
from qkhw.scheduler.planner import Payer, Planner
from qkhw.scheduler.purchasing import Order, purchase
from qkhw.scheduler.requests import Coverage, Request, cover
from qkhw.scheduler.writing import written
from qkhw.store import RunRecord, Store
from qkhw.store.cache import Cache

T = TypeVar("T")
JobProgress = Callable[[int, int], None]

_MOST_PURCHASES = 4  # for one order: the first, and repeats after failed jobs or bad tiles
_MOST_HALVINGS = 10
_HALF = 0.55  # with room for each half's own calibration rows
_SHRUNK = 0.8  # a job that is still this part of the one before cannot be made smaller
_SECONDS_BETWEEN_LOOKS = 1.0


class Scheduler:
    """Its loop runs on a thread of its own, so callers block as usual, even inside another event loop."""

    def __init__(self, store: Store, backend: Backend, gather_seconds: float = 0.0) -> None:
        """Orders that come within `gather_seconds` of each other share jobs."""
        self.store, self.backend, self._gather_seconds = store, backend, gather_seconds
        if backend.description.billed:
            store.outlive_power_loss()
        self._dispatcher = Dispatcher(store, backend)
        self._job_size = 1.0
        self._gathering: tuple[list[Order], asyncio.Task[None]] | None = None
        self._loop = LoopThread()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Jobs stay where they are, remote ones queued; their records say how to go on."""
        self._loop.stop()

    def device(self) -> Device:
        return self._wait(retried(self.backend.limits, self.backend.device))

    def allowance(self) -> float | None:
        return self._wait(retried(self.backend.limits, self.backend.allowance))

    def planner(self, device: Device, run: str | None) -> Planner:
        """Given a run, it plans as if the store held that run's jobs alone."""
        return Planner(Cache(self.store), self.backend, device, self._job_size, run)

    def view_of(self, run: str) -> str | None:
        """What to tell `planner` for the cache that this run reads."""
        return None if self.backend.description.remote else run

    def measure(
        self,
        run: RunRecord,
        stage: str,
        requests: Sequence[Request],
        fresh_after: float = 0.0,
        progress: JobProgress = lambda done, total: None,
    ) -> list[Coverage]:
        """Counts for every request, buying what the cache lacks or bought before `fresh_after`."""
        order = Order(Payer(run.id, stage), run.account, requests, fresh_after)
        return self._wait(self._serve(order, self._loop.relayed(progress)))

    def finish(self, tags: Iterable[str] = ()) -> None:
        """Take these jobs to their end, and enter the bills that have come in."""
        self._wait(self._finish(tags))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return self._loop.wait(work)
        except BackendError as error:
            raise (Paused if self.backend.description.billed else InputError)(str(error)) from None

    async def _finish(self, tags: Iterable[str]) -> None:
        await asyncio.gather(*map(self._dispatcher.dispatch, tags))
        await self._dispatcher.reconcile()

    async def _serve(self, order: Order, progress: JobProgress) -> list[Coverage]:
        purchases, waits, sizes = 0, 0, [math.inf]
        while True:
            await self._plan(order)
            if order.refusal is not None:
                waits += 1
                if not order.may_fit_later or waits > ATTEMPTS:
                    raise order.refusal
                if under_way := self.store.jobs.in_flight(self.backend.identity):
                    await asyncio.wait([self._dispatcher.dispatch(job.tag) for job in under_way])
                await back_off(self.backend.limits, waits - 1)
                continue
            if all(coverage.complete for coverage in order.coverages):
                return order.coverages
            errors = await self._await_jobs(order, progress)
            for error in errors.values():
                if not _mended_by_new_jobs(error):
                    raise error
            if refused := [tag for tag, error in errors.items() if _is_too_large(error)]:
                # Half of the refused job, which may itself have been far below the stated limits.
                sizes.append(min(map(self._size_of, refused)))
                if sizes[-1] > _SHRUNK * sizes[-2] or len(sizes) > _MOST_HALVINGS + 1:
                    raise errors[refused[0]]
                self._job_size = min(self._job_size, sizes[-1] * _HALF)
            elif (purchases := purchases + order.bought) >= _MOST_PURCHASES and not self._is_served(order):
                reason = next(iter(errors.values()), "tiles keep failing their check")
                raise Paused(f"gave up after {purchases} tries: {reason}")

    def _size_of(self, tag: str) -> float:
        """The part of the limits that a job fills, by the one that it comes closest to."""
        shots, blocks = self.store.jobs.get(tag).shots, Cache(self.store).of_job(tag)
        load = job_load(job_pubs([block.layout for block in blocks], shots), shots)
        return max(load.shares(self.backend.limits).values())

    def _is_served(self, order: Order) -> bool:
        return all(coverage.complete for coverage in self._coverages(order))

    def _coverages(self, order: Order) -> list[Coverage]:
        cache, view = Cache(self.store), self.view_of(order.payer.run)
        return [cover(cache, self.backend, request, order.fresh_after, view) for request in order.requests]

    async def _await_jobs(self, order: Order, progress: JobProgress) -> dict[str, BaseException]:
        """The errors by tag. A job that fails or hangs holds up none of the others."""
        awaited = order.jobs.union(*(coverage.awaited_jobs for coverage in order.coverages))
        in_order = [job.tag for job in self.store.jobs.of_run(order.payer.run) if job.tag in awaited]
        tasks = {tag: self._dispatcher.dispatch(tag) for tag in [*in_order, *awaited]}
        while waiting := [task for task in tasks.values() if not task.done()]:
            progress(len(tasks) - len(waiting), len(tasks))
            if self.store.runs.get(order.payer.run).state == "cancelled":
                raise Cancelled
            await asyncio.wait(waiting, timeout=_SECONDS_BETWEEN_LOOKS, return_when=asyncio.FIRST_COMPLETED)
        progress(len(tasks), len(tasks))
        return {tag: error for tag, task in tasks.items() if (error := task.exception())}

    async def _plan(self, order: Order) -> None:
        order.coverages, order.refusal, order.bought = self._coverages(order), None, False
        order.jobs = set()
        if not any(coverage.missing.any() for coverage in order.coverages):
            return
        if self._gathering is None:
            self._gathering = ([], asyncio.create_task(self._plan_gathered()))
        orders, planning = self._gathering
        orders.append(order)
        await asyncio.shield(planning)  # it is the other orders' too

    async def _plan_gathered(self) -> None:
        try:
            await asyncio.sleep(self._gather_seconds)
            await self._dispatcher.reconcile()
            device = await retried(self.backend.limits, self.backend.device)
        finally:
            assert self._gathering is not None
            (orders, _), self._gathering = self._gathering, None
        await written(self.store, purchase, self.store, self.backend, partial(self.planner, device), orders)


def _is_too_large(error: BaseException) -> bool:
    return isinstance(error, BackendError) and error.fault is Fault.TOO_LARGE


def _mended_by_new_jobs(error: BaseException) -> bool:
    if not isinstance(error, BackendError):
        return False
    return error.fault in (Fault.TOO_LARGE, Fault.OUTDATED) or (
        isinstance(error, JobFailed) and error.fault is Fault.PASSING
    )
