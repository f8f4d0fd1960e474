"""Predicting new rows, a chunk at a time."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

import numpy as np

from qkhw.data import Familiarity, FileOptions, read_new_rows, write_csv
from qkhw.data.wording import counted
from qkhw.errors import InputError
from qkhw.kernels import Meter, Progress
from qkhw.runs.executor import Approval
from qkhw.runs.measuring import measure
from qkhw.runs.model import Model
from qkhw.runs.refitting import Predictor
from qkhw.store import Usage

_ROWS_AT_ONCE = 5000


class NewRows(NamedTuple):
    path: Path
    reading: FileOptions
    allow_unfamiliar: bool


def familiarity_notes(model: Model, familiarity: Familiarity, allow_unfamiliar: bool) -> list[str]:
    """The notes on new rows. Raises InputError for rows that the model knows nothing about."""
    if not allow_unfamiliar:
        familiarity.check("The new rows")
    if model.training is None:
        warnings.warn(
            "this model file is of format 1, without its training range and class shares, so far values go "
            "unnoticed and probabilities are for equally common classes; export or fit it again",
            stacklevel=4,
        )
    return familiarity.notes("new")


def predict_file(
    predictor: Predictor,
    rows: NewRows,
    output: TextIO,
    details_asked_for: Sequence[str],
    store: str | Path | None,
    approve: Approval,
    progress: Progress,
    tell: Callable[[str], None],
) -> Usage:
    """The whole file is read and checked, and on a real device priced, before the first job is sent."""
    model, task, remark, concerned = predictor.model, predictor.model.task, "", 0
    for name in sorted(set(details_asked_for) - {task.details_name}):
        raise InputError(f"a {task.name} has no {name}; leave out --{name}, or give --{task.details_name}")
    with_details = bool(details_asked_for)
    header = ["prediction", *(task.details(np.empty((0, task.width))) if with_details else ())]

    def labelled(meter: Meter) -> Iterator[tuple[Any, ...]]:
        nonlocal remark, concerned
        fitted, concerned = predictor.on(meter.device, tell), 0
        for chunk in _chunks(spool):
            outputs, details = fitted.predict(chunk, meter).outputs, []
            if with_details:
                details = [column.tolist() for column in task.details(outputs).values()]
                remark, more = task.note_on_details(outputs)
                concerned += more
            yield from zip(task.shown(task.predictions(outputs)), *details, strict=True)

    with tempfile.TemporaryFile() as spool:
        familiarity = Familiarity(model.preprocessor.encoders)
        for chunk in read_new_rows(
            rows.path,
            model.preprocessor,
            _ROWS_AT_ONCE,
            options=rows.reading,
            familiarity=familiarity,
            tell=tell,
        ):
            np.save(spool, chunk)
        for note in familiarity_notes(model, familiarity, rows.allow_unfamiliar):
            tell(note)
        _, usage = measure(
            "prediction",
            lambda meter: write_csv(output, header, labelled(meter)),
            model.options,
            store=store,
            snapshot=model.snapshot,
            approve=approve,
            progress=progress,
            rehearse=lambda meter: sum(1 for _ in labelled(meter)),
        )
    if concerned:
        tell(remark.format(rows=counted(concerned, "row")))
    return usage


def _chunks(spool: IO[bytes]) -> Iterator[np.ndarray]:
    end = spool.seek(0, 2)
    spool.seek(0)
    while spool.tell() < end:
        yield np.load(spool)
