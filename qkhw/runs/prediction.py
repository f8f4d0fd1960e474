"""Labelling new rows, a chunk at a time."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

import numpy as np

from qkhw.data import Familiarity, FileOptions, read_new_rows, write_csv
from qkhw.data.wording import counted
from qkhw.kernels import Meter, Progress
from qkhw.runs.instrument import Approval, measure
from qkhw.runs.model import Model
from qkhw.runs.refitting import Predictor
from qkhw.store import Usage

_ROWS_AT_ONCE = 5000


class NewRows(NamedTuple):
    path: Path
    reading: FileOptions
    allow_unfamiliar: bool


def judged(model: Model, familiarity: Familiarity, allow_unfamiliar: bool) -> list[str]:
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
    with_probabilities: bool,
    store: str | Path | None,
    approve: Approval,
    progress: Progress,
    tell: Callable[[str], None],
) -> Usage:
    """The whole file is read and checked, and on a real device priced, before the first job is sent."""
    model, overruled = predictor.model, 0

    def labelled(meter: Meter) -> Iterator[list[Any]]:
        nonlocal overruled
        fitted, overruled = predictor.on(meter.device, tell), 0
        for chunk in _chunks(spool):
            votes = fitted.votes(chunk, meter).probabilities
            labels, probabilities = votes.argmax(axis=1), model.at_class_shares(votes)
            overruled += int(np.count_nonzero(labels != probabilities.argmax(axis=1)))
            for best, chances in zip(labels, probabilities.round(6).tolist(), strict=True):
                yield [model.classes[best], *(chances if with_probabilities else ())]

    header = ["prediction", *(f"probability of {name}" for name in model.classes if with_probabilities)]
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
        for note in judged(model, familiarity, rows.allow_unfamiliar):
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
    if with_probabilities and overruled:
        tell(
            "Probabilities are for classes as common as in the training table. Predictions favour "
            "balanced accuracy, so they name a rarer class than the most probable one "
            f"in {counted(overruled, 'row')}."
        )
    return usage


def _chunks(spool: IO[bytes]) -> Iterator[np.ndarray]:
    end = spool.seek(0, 2)
    spool.seek(0)
    while spool.tell() < end:
        yield np.load(spool)
