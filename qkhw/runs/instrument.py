"""Opening the backend that the options name, and measuring on it with approval."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from qkhw.backends import Backend, BackendError, SimulatedBackend
from qkhw.devices import Device, load_device
from qkhw.errors import InputError, Paused
from qkhw.kernels import DeviceMeter, ExactMeter, Meter, Price, Progress, Rehearsal
from qkhw.runs.measure_options import MeasureOptions
from qkhw.scheduler import Scheduler
from qkhw.store import Budget, RunRecord, Store, StoreError, Usage

T = TypeVar("T")
# Shown a price and the cap that would follow from it, says whether to go ahead.
Approval = Callable[[Price, Budget], bool]

# Of a cap, the part that is planned for. The rest is for retries and for bills above the estimate.
PLANNED_SHARE = 0.9
_CAP_OVER_PRICE = 1.25
PATIENCE_WHEN_STOPPING = 1.0


def refuse(price: Price, cap: Budget) -> bool:
    return False


def silence(stage: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


def simulated_device(options: MeasureOptions) -> Device | None:
    return None if options.backend == "exact" or options.is_paid else load_device(options.backend)


def open_backend(options: MeasureOptions, snapshot: Device | None = None) -> Backend:
    if not options.is_paid:
        return SimulatedBackend(snapshot or load_device(options.backend), options.engine, options.seed)
    from qkhw.backends.ibm import IbmBackend

    try:
        return IbmBackend(options.backend, twirling=bool(options.twirling), decoupling=options.decoupling)
    except BackendError as error:
        raise Paused(str(error)) from None


def current_device(options: MeasureOptions) -> Device:
    if options.backend == "exact":
        raise InputError("the exact backend has no calibration")
    return open_backend(options).device()


@dataclass(frozen=True)
class Instrument:
    """A scheduler as one run uses it."""

    scheduler: Scheduler
    options: MeasureOptions
    device: Device
    started: float

    @property
    def _fresh_after(self) -> float:
        return self.started - self.options.max_age_seconds

    def meter(self, run: RunRecord, progress: Progress = silence) -> DeviceMeter:
        return DeviceMeter(
            self.scheduler, self.device, self.options.corrections, self._fresh_after, run, progress
        )

    @property
    def has_bought_before(self) -> bool:
        return self.scheduler.store.jobs.any_sent(self.scheduler.backend.identity)

    def price(self, work: Callable[[Meter], object], run: str | None = None) -> Price:
        """Given a run, as if the store held that run's jobs alone."""
        rehearsal = Rehearsal(self.scheduler, self.device, self.options.corrections, self._fresh_after, run)
        work(rehearsal)
        return rehearsal.price

    def seek_approval(self, account: str, price: Price, approve: Approval) -> None:
        """A confirmed price, with some room, becomes the account's cap."""
        cap = Budget(ceil(max(price.held_seconds * _CAP_OVER_PRICE, price.opening_seconds)), "seconds")
        if price.jobs and not approve(price, cap):
            raise Paused(
                f"nothing was sent: this needs about {price.qpu_seconds:,.0f} s on {self.options.backend} "
                f"({price.executions:,} executions); approve it with a budget, such as {cap.cap:.0f}s"
            )
        self.scheduler.store.ledger.set_budget(account, cap)


class Instruments(ExitStack):
    """One scheduler for each backend, so that runs on the same backend share jobs."""

    def __init__(self, store: Store, gather: bool = False) -> None:
        super().__init__()
        self._store, self._gather = store, gather
        self._schedulers: dict[object, Scheduler] = {}
        self._opening = threading.Lock()
        # Thousands of small products: threads that share one only wait for each other.
        self.enter_context(threadpool_limits(1, "blas"))

    def open(
        self, options: MeasureOptions, snapshot: Device | None = None, started: float | None = None
    ) -> Instrument | None:
        """None stands for `exact`, which needs no instrument."""
        if options.backend == "exact":
            return None
        simulation = (snapshot and snapshot.fingerprint, options.engine, options.seed)
        key = (options.backend, (options.twirling, options.decoupling) if options.is_paid else simulation)
        with self._opening:
            if key not in self._schedulers:
                backend = open_backend(options, snapshot)
                gather_seconds = backend.limits.poll_interval if self._gather else 0.0
                self._schedulers[key] = self.enter_context(Scheduler(self._store, backend, gather_seconds))
        scheduler = self._schedulers[key]
        return Instrument(scheduler, options, scheduler.device(), started or time.time())


@contextmanager
def held(store: Store, run: RunRecord) -> Iterator[None]:
    """Keeps a running run's state true to how its work ends."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, BrokenPipeError | KeyboardInterrupt | SystemExit):
            state, message = "paused", "interrupted"
        else:
            state, message = "paused" if isinstance(error, Paused) else "failed", str(error) or repr(error)
        # Left as running, it counts as interrupted, which is as good to resume.
        with suppress(StoreError), store.transaction(PATIENCE_WHEN_STOPPING):
            store.runs.move(run.id, ("running",), state, message)
        raise
    store.runs.move(run.id, ("running",), "done")


def measure(
    kind: str,
    work: Callable[[Meter], T],
    options: MeasureOptions,
    *,
    store: str | Path | None = None,
    snapshot: Device | None = None,
    account: str | None = None,
    approve: Approval = refuse,
    progress: Progress = silence,
    rehearse: Callable[[Meter], object] | None = None,
) -> tuple[T, Usage]:
    """Do some work with Gram matrices outside a run, and say what its account has bought in all.

    Where there is a cap or a real device, the work (or `rehearse`, if the work has effects) is priced first.
    """
    if options.backend == "exact":
        return work(ExactMeter()), Usage()
    snapshot = snapshot or simulated_device(options)
    with Store(store) as opened, Instruments(opened) as instruments:
        instrument = instruments.open(options, snapshot)
        assert instrument is not None
        run = opened.runs.create(kind, options.model_dump(mode="json"), "running", account)
        with opened.claim(f"run-{run.id}"), held(opened, run):
            if options.cap:
                opened.ledger.set_budget(run.account, options.cap)
            if options.cap or options.is_paid:
                _check_price(instrument, run, instrument.price(rehearse or work), approve)
            result = work(instrument.meter(run, progress))
            instrument.scheduler.finish()
        return result, opened.ledger.usage(run.account)


def _check_price(instrument: Instrument, run: RunRecord, price: Price, approve: Approval) -> None:
    balance = instrument.scheduler.store.ledger.balance(run.account)
    if balance is None or instrument.options.cap is None:
        instrument.seek_approval(run.account, price, approve)
    elif price.jobs and (cost := price.against(balance.budget)) > balance.left:
        show = balance.budget.show
        raise Paused(
            f"nothing was sent: this needs {show(cost)}, and the budget has {show(max(balance.left, 0))} left"
        )
