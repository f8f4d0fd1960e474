"""Work with Gram matrices outside a run, such as a prediction, under the same caps and records."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from qkhw.backends import describe_backend, simulated_device
from qkhw.devices import Device
from qkhw.errors import Paused
from qkhw.kernels import ExactMeter, Meter, Price, Progress
from qkhw.options import MeasureOptions
from qkhw.runs.executor import Approval, Executor, ExecutorPool, refuse, silence
from qkhw.runs.states import held
from qkhw.store import RunRecord, Store, Usage

T = TypeVar("T")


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
    """The work's result, and what its account has bought in all.

    Where there is a cap or a real device, the work (or `rehearse`, if the work has effects) is priced first.
    """
    if (backend := describe_backend(options.backend)).exact:
        return work(ExactMeter()), Usage()
    snapshot = snapshot or simulated_device(options.backend)
    with Store(store) as opened, ExecutorPool(opened) as executors:
        executor = executors.open(options, snapshot)
        assert executor is not None
        run = opened.runs.create(kind, options.model_dump(mode="json"), "running", account)
        with opened.claim(f"run-{run.id}"), held(opened, run):
            if options.cap:
                opened.ledger.set_budget(run.account, options.cap)
            if options.cap or backend.billed:
                _check_price(executor, run, executor.price(rehearse or work), approve)
            result = work(executor.meter(run, progress))
            executor.scheduler.finish()
        return result, opened.ledger.usage(run.account)


def usage_of(account: str, store: Path) -> Usage:
    """What the account has bought in all. No store is made to find out."""
    if not store.exists():
        return Usage()
    with Store(store) as opened:
        return opened.ledger.usage(account)


def _check_price(executor: Executor, run: RunRecord, price: Price, approve: Approval) -> None:
    balance = executor.scheduler.store.ledger.balance(run.account)
    if balance is None or executor.options.cap is None:
        executor.seek_approval(run.account, price, approve)
    elif price.jobs and (cost := price.against(balance.budget)) > balance.left:
        show = balance.budget.show
        raise Paused(
            f"nothing was sent: this needs {show(cost)}, and the budget has {show(max(balance.left, 0))} left"
            + balance.budget.hint
        )
