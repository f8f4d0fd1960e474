"""Commands that start or price a run."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from qkhw.budget import Budget
from qkhw.cli.group import cli, say
from qkhw.cli.interaction import attended, command_for, print_json
from qkhw.cli.options import data_argument, json_option, store_option, yes_option
from qkhw.errors import InputError, Paused
from qkhw.store import UNFINISHED, Store
from qkhw.store.summary import summary

if TYPE_CHECKING:
    from qkhw.runs.inputs import Inputs


def _read(data: str | None, options: dict[str, Any]) -> "Inputs":
    from qkhw.runs import load_spec
    from qkhw.runs.inputs import Inputs

    return Inputs.read(load_spec(data, **options))


def _say_all(notes: Sequence[str]) -> None:
    for note in notes:
        say(note)


def _tell_of_a_taken_name(store: Store, name: str | None) -> None:
    if name and (earlier := store.runs.named(name)):
        say(f"The name {name!r} passes to this run; the earlier one keeps its id, {earlier.id}.")


def _advance(
    store: Store,
    run_id: str,
    as_json: bool,
    yes: bool,
    budget: Budget | None = None,
    notes: Sequence[str] = (),
) -> None:
    from qkhw.report.terminal import print_result
    from qkhw.runs.executor import ExecutorPool
    from qkhw.runs.finished import FinishedRun
    from qkhw.runs.service import advance

    try:
        _say_all(notes)
        with attended(yes) as (approve, progress), ExecutorPool(store) as executors:
            result = advance(store, executors, run_id, approve, progress, budget, tell=say)
    except (Paused, KeyboardInterrupt, BrokenPipeError) as stop:
        if as_json:
            with suppress(BrokenPipeError):
                print_json(summary(store, store.runs.get(run_id)))
        reason = str(stop) if isinstance(stop, Paused) else "interrupted; jobs already sent stay queued"
        more = " (--budget sets a new total)" if "budget" in reason else ""
        raise Paused(f"{reason}\nGo on with: {command_for(store, 'resume', run_id)}{more}") from None
    if as_json:
        print_json(result)
    else:
        print_result(FinishedRun.load(store, run_id))
        say(f"Next: {command_for(store, 'report', run_id)}, or predict or export")


@cli.command(flags=["RunSpec"])
@data_argument
@store_option
@json_option
@yes_option
def run(data: str | None, as_json: bool, yes: bool, **options: Any) -> None:
    """Search, train and test.

    DATA is a table, a job file (.toml) or a built-in name: moons (the default),
    adhoc, perovskites, covariant.
    Flags override a job file.
    """
    from qkhw.runs.service import create

    inputs = _read(data, options)
    with Store(inputs.spec.store) as store:
        _tell_of_a_taken_name(store, inputs.spec.name)
        _advance(store, create(store, inputs, "paused").id, as_json, yes, notes=inputs.data.notes)


@cli.command(flags=["RunSpec"])
@data_argument
@store_option
@json_option
def plan(data: str | None, as_json: bool, **options: Any) -> None:
    """Show what that run would cost. Spends nothing."""
    from qkhw.report.plan import print_plan
    from qkhw.runs import service

    inputs = _read(data, options)
    _say_all(inputs.data.notes)
    with Store(inputs.spec.store) as store, attended(False) as (_, progress):
        figures = service.plan(store, inputs, progress)
    (print_json if as_json else print_plan)(figures)


@cli.command(flags=["RunSpec"])
@data_argument
@store_option
@json_option
@yes_option
def submit(data: str | None, as_json: bool, yes: bool, **options: Any) -> None:
    """Queue a run for `qkhw worker`, and print its id."""
    from qkhw.runs import service

    inputs = _read(data, options)
    _say_all(inputs.data.notes)
    with Store(inputs.spec.store) as store:
        _tell_of_a_taken_name(store, inputs.spec.name)
        with attended(yes) as (approve, progress):
            record = service.submit(store, inputs, approve, progress, say)
        print_json(summary(store, record)) if as_json else click.echo(record.id)
        say(f"Queued. Serve the queue with: {command_for(store, 'worker')}")


@cli.command(flags=["budget"])
@click.argument("run_id", metavar="[RUN]", required=False)
@store_option
@json_option
@yes_option
def resume(run_id: str | None, budget: str | None, store: str | None, as_json: bool, yes: bool) -> None:
    """Go on with a run; by default the latest unfinished one. --budget is its new total."""
    cap = None if budget is None else Budget.parse(budget)
    with Store(store) as opened:
        if run_id is None:
            runs = [run for run in opened.runs.all() if run.kind == "run"]
            if not runs:
                raise InputError(f"there is no run in {opened.folder}")
            run_id = ([run for run in runs if run.state in UNFINISHED] or runs)[-1].id
        _advance(opened, opened.runs.get(run_id).id, as_json, yes, cap)
