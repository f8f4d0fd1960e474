"""The event loop that serves every run's requests on one backend."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any, Self, TypeVar

from qkhw.backends import Backend, BackendError, Fault
from qkhw.devices import Device
from qkhw.errors import Cancelled, InputError, Paused
from qkhw.scheduler.calls import ATTEMPTS, back_off, retried
from qkhw.scheduler.courier import Courier, JobFailed
from qkhw.scheduler.planner import Payer, Planner, size_of
from qkhw.scheduler.purchasing import Order, purchase
from qkhw.scheduler.requests import Coverage, Request, cover
from qkhw.store import RunRecord, Store
from qkhw.store.cache import Cache

T = TypeVar("T")
JobProgress = Callable[[int, int], None]

_MOST_PURCHASES = 4  # for one order: the first, and repeats after failed jobs or bad tiles
_SMALLEST_JOB_SIZE = 2**-14
_SECONDS_BETWEEN_LOOKS = 1.0


class Scheduler:
    """Its loop runs on a thread of its own, so callers block as usual, even inside another event loop."""

    def __init__(self, store: Store, backend: Backend, gather_seconds: float = 0.0) -> None:
        """Orders that come within `gather_seconds` of each other share jobs."""
        self.store, self.backend, self._gather_seconds = store, backend, gather_seconds
        if backend.paid:
            store.outlive_power_loss()
        self._courier = Courier(store, backend)
        self._job_size = 1.0
        self._gathering: tuple[list[Order], asyncio.Task[None]] | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Jobs stay where they are, remote ones queued; their records say how to go on."""
        self._wait(self._stop_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def device(self) -> Device:
        return self._wait(retried(self.backend.limits, self.backend.device))

    def allowance(self) -> float | None:
        return self._wait(retried(self.backend.limits, self.backend.allowance))

    def planner(self, device: Device) -> Planner:
        return Planner(Cache(self.store), self.backend, device, self._job_size)

    def measure(
        self,
        run: RunRecord,
        stage: str,
        requests: Sequence[Request],
        fresh_after: float = 0.0,
        progress: JobProgress = lambda done, total: None,
    ) -> list[Coverage]:
        """Counts for every request, buying what the cache lacks or bought before `fresh_after`."""
        return self._wait(
            self._serve(Order(Payer(run.id, stage), run.account, requests, fresh_after), progress)
        )

    def finish(self, tags: Iterable[str] = ()) -> None:
        """Take these jobs to their end, and enter the bills that have come in."""
        self._wait(self._finish(tags))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except BackendError as error:
            raise (Paused if self.backend.paid else InputError)(str(error)) from None

    async def _stop_tasks(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _finish(self, tags: Iterable[str]) -> None:
        await asyncio.gather(*map(self._courier.carry, tags))
        await self._courier.reconcile()

    async def _serve(self, order: Order, progress: JobProgress) -> list[Coverage]:
        purchases = waits = 0
        while True:
            await self._plan(order)
            if order.refusal is not None:
                waits += 1
                if not order.may_fit_later or waits > ATTEMPTS:
                    raise order.refusal
                under_way = self.store.jobs.in_flight(self.backend.identity)
                await asyncio.gather(
                    *(self._courier.carry(job.tag) for job in under_way), return_exceptions=True
                )
                await back_off(self.backend.limits, waits - 1)
                continue
            if all(coverage.complete for coverage in order.coverages):
                return order.coverages
            size, errors = self._job_size, await self._await_jobs(order, progress)
            for error in errors:
                if not _mended_by_new_jobs(error) or size < _SMALLEST_JOB_SIZE:
                    raise error
            if any(isinstance(error, BackendError) and error.fault is Fault.TOO_LARGE for error in errors):
                self._shrink_jobs(order)
            elif (purchases := purchases + order.bought) >= _MOST_PURCHASES and not self._is_served(order):
                reason = errors[0] if errors else "tiles keep failing their check"
                raise Paused(f"gave up after {purchases} tries: {reason}")

    def _shrink_jobs(self, order: Order) -> None:
        """To half of the refused job, which may itself have been far below the stated limits."""
        refused = [job for job in self.store.jobs.of_run(order.payer.run) if job.state == "failed"][-1]
        layouts = [block.layout for block in Cache(self.store).of_job(refused.tag)]
        self._job_size = min(self._job_size, size_of(layouts, refused.shots, self.backend.limits)) / 2

    def _is_served(self, order: Order) -> bool:
        return all(coverage.complete for coverage in self._coverages(order))

    def _coverages(self, order: Order) -> list[Coverage]:
        return [
            cover(Cache(self.store), self.backend, request, order.fresh_after) for request in order.requests
        ]

    async def _await_jobs(self, order: Order, progress: JobProgress) -> list[BaseException]:
        """Every job gets its chance, so that one that fails or hangs costs none of the others."""
        awaited = set().union(*(coverage.awaited_jobs for coverage in self._coverages(order)))
        in_order = [job.tag for job in self.store.jobs.of_run(order.payer.run) if job.tag in awaited]
        tasks = [self._courier.carry(tag) for tag in dict.fromkeys([*in_order, *awaited])]
        while waiting := [task for task in tasks if not task.done()]:
            progress(len(tasks) - len(waiting), len(tasks))
            if self.store.runs.get(order.payer.run).state == "cancelled":
                raise Cancelled
            await asyncio.wait(waiting, timeout=_SECONDS_BETWEEN_LOOKS, return_when=asyncio.FIRST_COMPLETED)
        progress(len(tasks), len(tasks))
        return [error for task in tasks if (error := task.exception())]

    async def _plan(self, order: Order) -> None:
        order.coverages, order.refusal, order.bought = self._coverages(order), None, False
        if not any(coverage.missing.any() for coverage in order.coverages):
            return
        if self._gathering is None:
            self._gathering = ([], asyncio.create_task(self._plan_gathered()))
        orders, planning = self._gathering
        orders.append(order)
        await planning

    async def _plan_gathered(self) -> None:
        try:
            await asyncio.sleep(self._gather_seconds)
            await self._courier.reconcile()
            device = await retried(self.backend.limits, self.backend.device)
        finally:
            assert self._gathering is not None
            (orders, _), self._gathering = self._gathering, None
        purchase(self.store, self.backend, self.planner(device), orders)


def _mended_by_new_jobs(error: BaseException) -> bool:
    if not isinstance(error, BackendError):
        return False
    return error.fault in (Fault.TOO_LARGE, Fault.OUTDATED) or (
        isinstance(error, JobFailed) and error.fault is Fault.PASSING
    )
