"""Commands that serve, follow and steer the queue."""

import time

import click

from qkhw.cli.group import cli, say
from qkhw.cli.interaction import command_for, print_json
from qkhw.cli.options import json_option, store_option
from qkhw.errors import Paused
from qkhw.store import Store
from qkhw.store.summary import status_of

_SECONDS_BETWEEN_LOOKS = 1.0


@cli.command()
@click.option("--until-idle", is_flag=True, help="Stop when no run is queued or running.")
@click.option(
    "--at-once", type=click.IntRange(min=1), default=16, show_default=True, help="Runs advanced together."
)
@store_option
def worker(until_idle: bool, at_once: int, store: str | None) -> None:
    """Serve the queue, taking over the runs of processes that died."""
    from qkhw.runs.worker import serve

    with Store(store) as opened:
        try:
            taken = serve(opened, until_idle, at_once, say)
        except KeyboardInterrupt:
            raise Paused(
                f"stopped; jobs already sent stay queued\nGo on with: {command_for(opened, 'worker')}"
            ) from None
        states = {opened.runs.get(run_id).state for run_id in taken}
    raise click.exceptions.Exit(1 if "failed" in states else Paused.exit_status if "paused" in states else 0)


@cli.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--watch", is_flag=True, help="Keep following until nothing is queued or running.")
@click.option("--all", "every", is_flag=True, help="Also list each prediction and each call from Python.")
@store_option
@json_option
def status(run_id: str | None, watch: bool, every: bool, store: str | None, as_json: bool) -> None:
    """List all runs, or show one with its jobs."""
    from qkhw.report.status import StatusView

    with Store(store) as opened, StatusView(opened, watch and not as_json, not (every or run_id)) as view:
        while True:
            runs = [opened.runs.get(run_id)] if run_id else opened.runs.all()
            statuses = [status_of(opened, run) for run in runs]
            if not as_json:
                view.show(runs, statuses, opened.jobs.of_run(runs[0].id) if run_id else [])
            if not (watch and any(each["state"] in ("queued", "running") for each in statuses)):
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    if as_json:
        print_json(statuses[0] if run_id else {"runs": statuses})


@cli.command()
@store_option
@json_option
def usage(store: str | None, as_json: bool) -> None:
    """Show the device time spent, by run and over the free allowance's 28 days."""
    from qkhw.report.usage import print_usage
    from qkhw.store.spending import spending

    with Store(store) as opened:
        (print_json if as_json else print_usage)(spending(opened))


@cli.command()
@click.argument("run_id", metavar="RUN")
@store_option
def cancel(run_id: str, store: str | None) -> None:
    """Stop a run for good and cancel its jobs. Counts already bought stay in the cache."""
    from qkhw.runs import service

    with Store(store) as opened:
        say(f"Cancelled, with {service.cancel(opened, run_id)} open job(s).")
