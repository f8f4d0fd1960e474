"""Commands that turn a finished run into files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qkhw.cli.group import cli
from qkhw.cli.options import overwrite_option, store_option
from qkhw.errors import InputError
from qkhw.store import Store

if TYPE_CHECKING:
    from qkhw.runs.finished import FinishedRun

_run_argument = click.argument("run_id", metavar="[RUN]", required=False)


def _finished(store: Store, run_id: str | None) -> "FinishedRun":
    if run_id is None:
        done = [run.id for run in store.runs.all("done") if run.kind == "run"]
        if not done:
            raise InputError(f"there is no finished run in {store.folder}; start one with `qkhw run`")
        run_id = done[-1]
    from qkhw.runs.finished import FinishedRun

    return FinishedRun.load(store, run_id)


@cli.command()
@_run_argument
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="[default: qkhw-RUN.html]"
)
@overwrite_option
@store_option
def report(run_id: str | None, output: Path | None, overwrite: bool, store: Path | None) -> None:
    """Write a run as one HTML file. Spends nothing.

    RUN is by default the latest finished one. The file's path is printed.
    """
    with Store(store) as opened:
        run = _finished(opened, run_id)
    from qkhw.report.html import write_report

    output = output or Path(f"qkhw-{run.result['run_id']}.html")
    write_report(run, output, overwrite)
    click.echo(output)


@cli.command()
@_run_argument
@click.option("--output", "-o", type=click.Path(file_okay=False, path_type=Path), help="[default: qkhw-RUN]")
@overwrite_option
@store_option
def export(run_id: str | None, output: Path | None, overwrite: bool, store: Path | None) -> None:
    """Write a run's model, circuits, Gram matrices, tables and a device's shots. Spends nothing.

    RUN is by default the latest finished one. The files' paths are printed.
    """
    with Store(store) as opened:
        run = _finished(opened, run_id)
        from qkhw.report.export import export_run

        paths = export_run(run, opened, output or Path(f"qkhw-{run.result['run_id']}"), overwrite)
    for path in paths:
        click.echo(path)
