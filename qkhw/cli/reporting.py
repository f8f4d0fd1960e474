"""Commands that turn finished runs into files and tables."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qkhw.cli.group import cli
from qkhw.cli.interaction import print_json
from qkhw.cli.options import json_option, overwrite_option, store_option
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
    """Write a run's model, circuits, matrices, shots and material for a paper. Spends nothing.

    RUN is by default the latest finished one. The files' paths are printed.
    """
    with Store(store) as opened:
        run = _finished(opened, run_id)
        from qkhw.report.export import export_run

        paths = export_run(run, opened, output or Path(f"qkhw-{run.result['run_id']}"), overwrite)
    for path in paths:
        click.echo(path)


@cli.command()
@click.argument("run_ids", metavar="RUN RUN...", nargs=-1)
@store_option
@json_option
def compare(run_ids: tuple[str, ...], store: Path | None, as_json: bool) -> None:
    """Show finished runs side by side, and how each differs from the first on the same test rows."""
    with Store(store) as opened:
        distinct = dict.fromkeys(opened.runs.get(each).id for each in run_ids)
        if len(distinct) < 2:
            raise InputError("name two or more different runs to compare; `qkhw status` lists them")
        runs = [_finished(opened, each) for each in distinct]
    from qkhw.report.side_by_side import print_side_by_side
    from qkhw.runs.side_by_side import side_by_side

    (print_json if as_json else print_side_by_side)(side_by_side(runs))
