"""What commands ask of the user, and how they show results."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from qkhw.budget import Budget
from qkhw.cli.group import say
from qkhw.store import Store, store_folder

if TYPE_CHECKING:
    from qkhw.kernels import Price, Progress
    from qkhw.runs.executor import Approval


def confirmed(question: str, yes: bool) -> bool:
    """Where nobody can answer, the answer is no."""
    if yes or not sys.stdin.isatty():
        return yes
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        return False


@contextmanager
def attended(yes: bool) -> Iterator[tuple["Approval", "Progress"]]:
    """A way to ask for spending, and progress bars that make way for the question."""
    from qkhw.report.progress import Bars

    with Bars() as bars:

        def approve(price: "Price", cap: Budget) -> bool:
            with bars.hidden():
                say(
                    f"Plan: {price.jobs} jobs, {price.executions:,} executions, "
                    f"about {price.qpu_seconds:,.0f} s."
                )
                return confirmed(f"Spend at most {cap.show(cap.cap)}?", yes)

        yield approve, bars.update


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def command_for(store: Store, *words: str) -> str:
    """A command to paste, naming the store only if it is not the default one."""
    where = [] if store.folder == store_folder(None) else ["--store", str(store.folder)]
    return shlex.join(["qkhw", *words, *where])
