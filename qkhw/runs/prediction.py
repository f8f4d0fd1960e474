"""Labelling a file of new rows, a chunk at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from qkhw.data import FileOptions, read_new_rows, write_csv
from qkhw.kernels import Meter, Progress
from qkhw.runs.instrument import Approval, measure
from qkhw.runs.model import Model
from qkhw.store import Usage

_ROWS_AT_ONCE = 5000


def predict_file(
    model: Model,
    path: Path,
    reading: FileOptions,
    output: TextIO,
    with_probabilities: bool,
    store: str | Path | None,
    approve: Approval,
    progress: Progress,
) -> Usage:
    """On a real device the whole file is read and priced before the first job is sent."""

    def labelled(meter: Meter) -> Iterator[list[Any]]:
        for rows in read_new_rows(path, model.preprocessor, _ROWS_AT_ONCE, options=reading):
            probabilities = model.probabilities(rows, meter)
            for best, chances in zip(
                probabilities.argmax(axis=1), probabilities.round(6).tolist(), strict=True
            ):
                yield [model.classes[best], *(chances if with_probabilities else ())]

    header = ["prediction", *(f"probability of {name}" for name in model.classes if with_probabilities)]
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
    return usage
