"""Predicting new rows."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qkhw.cli.group import cli, say
from qkhw.cli.interaction import attended
from qkhw.cli.options import overwrite_option, store_option, yes_option
from qkhw.store import Store, store_folder

if TYPE_CHECKING:
    from qkhw.runs.model import Model


def _model(source: str, store: Path | None) -> "Model":
    from qkhw.runs.model import Model

    if Path(source).is_file():
        return Model.load(source)
    from qkhw.runs.finished import FinishedRun

    # A dot is the mark of a mistyped file, unless a run has it in its name.
    if not Path(source).suffix or store_folder(store).is_dir():
        with Store(store) as opened:
            if not Path(source).suffix or opened.runs.named(source):
                return FinishedRun.load(opened, source).model
    return Model.load(source)


@cli.command(flags=["allow_unfamiliar", "FileOptions", "MeasureOptions"], from_the_model=True)
@click.argument("source", metavar="RUN|MODEL")
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]"
)
@click.option("--probabilities", is_flag=True, help="Add each class's probability.")
@click.option("--intervals", is_flag=True, help="Add a regression's standard deviation and 90% interval.")
@overwrite_option
@store_option
@yes_option
def predict(
    source: str,
    data: Path,
    output: Path | None,
    probabilities: bool,
    intervals: bool,
    overwrite: bool,
    allow_unfamiliar: bool | None,
    store: Path | None,
    yes: bool,
    **options: Any,
) -> None:
    """Predict the rows of DATA, as CSV in the same order.

    Columns are matched by name. The model's own backend is used unless --backend names another.
    """
    from qkhw.backends import describe_backend
    from qkhw.data.sources import NOT_TEXT
    from qkhw.errors import InputError
    from qkhw.options import FileOptions
    from qkhw.report.outputs import Outputs
    from qkhw.report.wording import spending
    from qkhw.runs.prediction import NewRows, predict_file
    from qkhw.runs.refitting import Predictor

    reading = FileOptions(**{name: options.pop(name) for name in FileOptions.model_fields})
    rows, predictor = (
        NewRows(data, reading, bool(allow_unfamiliar)),
        Predictor(_model(source, store), **options),
    )

    details = ["probabilities"] * probabilities + ["intervals"] * intervals

    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as stream, attended(yes) as (approve, progress):
            usage = predict_file(predictor, rows, stream, details, store, approve, progress, say)
        if usage.jobs:
            simulated = not describe_backend(predictor.model.options.backend).remote
            say(f"Spent {spending(usage._asdict(), simulated)}.")

    # Either way through a draft, so that a bad row or a pause halfway leaves no answer that looks whole.
    if output:
        if output.suffix.lower() in NOT_TEXT:
            raise InputError(
                f"predictions are CSV, which could not be opened as {output.name}; end it in .csv"
            )
        inputs = [data, Path(source)]
        outputs = Outputs(output.parent, "file of predictions", overwrite, inputs=inputs)
        outputs.check(output.name)
        outputs.write(lambda draft: write(draft / output.name))
        return
    with tempfile.TemporaryDirectory(prefix="qkhw-") as folder:
        write(draft := Path(folder) / "predictions.csv")
        with draft.open("rb") as stream:  # as UTF-8, since the console's encoding may lack a label's letters
            shutil.copyfileobj(stream, sys.stdout.buffer)
