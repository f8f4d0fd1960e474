"""Labelling new rows."""

import sys
from pathlib import Path
from typing import Any

import click

from qkhw.cli.group import cli, say
from qkhw.cli.interaction import attended
from qkhw.cli.options import file_options, measure_options, store_option, yes_option
from qkhw.errors import InputError
from qkhw.store import Store


@cli.command()
@click.argument("source", metavar="RUN|MODEL")
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]"
)
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@file_options
@measure_options
@store_option
@yes_option
def predict(
    source: str,
    data: Path,
    output: Path | None,
    probabilities: bool,
    store: str | None,
    yes: bool,
    **options: Any,
) -> None:
    """Label the rows of DATA, as CSV in the same order.

    Columns are matched by name. The model's own backend is used unless --backend names another.
    """
    import shutil
    import tempfile

    from qkhw.data import FileOptions
    from qkhw.report.terminal import spending
    from qkhw.runs.model import Model
    from qkhw.runs.prediction import predict_file

    if (
        output
        and output.exists()
        and any(Path(path).exists() and output.samefile(path) for path in (data, source))
    ):
        raise InputError(f"the predictions would overwrite {output}; choose another --output")
    if Path(source).is_file() or Path(source).suffix:
        model = Model.load(source)
    else:
        from qkhw.runs.finished import FinishedRun

        with Store(store) as opened:
            model = FinishedRun.load(opened, source).model
    reading = FileOptions(**{name: options.pop(name) for name in FileOptions.model_fields})
    model = model.measured_with(**options)
    # Spooled, so that a bad row or a pause halfway leaves no partial answer that looks whole.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        with attended(yes) as (approve, progress):
            usage = predict_file(model, data, reading, spool, probabilities, store, approve, progress)
        spool.seek(0)
        if output:
            with output.open("w", encoding="utf-8", newline="") as stream:
                shutil.copyfileobj(spool, stream)
        else:
            shutil.copyfileobj(spool, sys.stdout)
    if usage.jobs:
        say(f"Spent {spending(usage._asdict(), simulated=not model.options.is_paid)}.")
