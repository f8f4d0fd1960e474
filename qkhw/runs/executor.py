"""An open backend as one run uses it: its meter, its prices, and the approval to spend there."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil

from qkhw import limits
from qkhw.backends import BackendError, backend_key, describe_backend, open_backend
from qkhw.budget import Budget
from qkhw.devices import Device
from qkhw.errors import Paused
from qkhw.kernels import DeviceMeter, Meter, Price, Progress, Rehearsal
from qkhw.options import MeasureOptions
from qkhw.scheduler import Scheduler
from qkhw.store import RunRecord, Store
from qkhw.threads import one_blas_thread

# Shown a price and the cap that would follow from it, says whether to go ahead.
Approval = Callable[[Price, Budget], bool]

_CAP_OVER_PRICE = 1.25


def refuse(price: Price, cap: Budget) -> bool:
    return False


def silence(stage: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


def check_matrix(options: MeasureOptions, entries: int) -> None:
    """Raises InputError if one matrix of so many entries is too large to measure."""
    if not describe_backend(options.backend).exact:
        limits.ENTRIES.check(entries * len(options.folds), "The Gram matrix")


@dataclass(frozen=True)
class Executor:
    """A scheduler as one run uses it."""

    scheduler: Scheduler
    options: MeasureOptions
    device: Device
    started: float

    @property
    def _fresh_after(self) -> float:
        return self.started - self.options.max_age_seconds

    def meter(self, run: RunRecord, progress: Progress = silence) -> DeviceMeter:
        return DeviceMeter(self.scheduler, self.device, self.options, self._fresh_after, run, progress)

    @property
    def has_bought_before(self) -> bool:
        return self.scheduler.store.jobs.any_sent(self.scheduler.backend.identity)

    def price(self, work: Callable[[Meter], object], run: str | None = None) -> Price:
        """Given a run, as if the store held that run's jobs alone."""
        rehearsal = Rehearsal(self.scheduler, self.device, self.options, self._fresh_after, run)
        work(rehearsal)
        return rehearsal.price

    def finish(self, run: RunRecord) -> None:
        """Collect any job of the run that is still under way, and the bills."""
        jobs = self.scheduler.store.jobs.of_run(run.id)
        self.scheduler.finish(job.tag for job in jobs if job.state in ("sending", "sent"))

    def seek_approval(self, account: str, price: Price, approve: Approval) -> None:
        """A confirmed price, with some room, becomes the account's cap."""
        if self.scheduler.backend.description.foreign:
            if price.jobs:
                raise Paused(
                    f"nothing was sent: this needs {price.executions:,} executions on {self.device.name}, "
                    "which is not known to be a free simulator; approve them with a budget, such as "
                    f"budget={ceil(price.executions * _CAP_OVER_PRICE)}"
                )
            return
        cap = Budget(ceil(max(price.held_seconds * _CAP_OVER_PRICE, price.opening_seconds)), "seconds")
        if price.jobs and not approve(price, cap):
            raise Paused(
                f"nothing was sent: this needs about {price.qpu_seconds:,.0f} s on {self.options.backend} "
                f"({price.executions:,} executions); approve it with a budget, such as {cap.cap:.0f}s"
            )
        self.scheduler.store.ledger.set_budget(account, cap)


class ExecutorPool(ExitStack):
    """One scheduler for each backend, so that runs on the same backend share jobs."""

    def __init__(self, store: Store, gather: bool = False) -> None:
        super().__init__()
        self.store, self._gather = store, gather
        self._schedulers: dict[object, Scheduler] = {}
        self._opening = threading.Lock()
        self.enter_context(one_blas_thread())

    def open(
        self, options: MeasureOptions, snapshot: Device | None = None, run: RunRecord | None = None
    ) -> Executor | None:
        """None stands for `exact`, which needs no executor."""
        if (description := describe_backend(options.backend)).exact:
            return None
        key = backend_key(options, snapshot)
        with self._opening:
            if key not in self._schedulers:
                try:
                    backend = open_backend(options, snapshot)
                except BackendError as error:
                    raise Paused(str(error)) from None
                gather_seconds = backend.limits.poll_interval if self._gather else 0.0
                self._schedulers[key] = self.enter_context(Scheduler(self.store, backend, gather_seconds))
        scheduler = self._schedulers[key]
        device = scheduler.device()
        if run and description.remote:
            device = self._first_calibration(run, device)
        return Executor(scheduler, options, device, run.created if run else time.time())

    def _first_calibration(self, run: RunRecord, current: Device) -> Device:
        """A run compiles for it, so that it asks for the same circuits when it is resumed."""
        if first := self.store.runs.load(run.id, "calibration"):
            return Device.from_json(json.loads(first))
        self.store.runs.save(run.id, "calibration", json.dumps(current.to_json()).encode())
        return current
