"""Rows to predict, read a chunk at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from qkhw.data.familiarity import Familiarity
from qkhw.data.preprocessor import Preprocessor
from qkhw.options import FileOptions

_MAX_CHUNK_CELLS = 1_000_000


def read_new_rows(
    path: str | Path,
    preprocessor: Preprocessor,
    chunk_rows: int = 2000,
    *,
    options: FileOptions | None = None,
    familiarity: Familiarity | None = None,
    tell: Callable[[str], object] = str,
) -> Iterator[np.ndarray]:
    """Yield the circuit's features for every data row of a file, in order."""
    source = preprocessor.open(Path(path).expanduser(), options or FileOptions())
    positions = preprocessor.locate(source.columns, source.has_header)
    for lines, _, columns in source.parsed(
        min(chunk_rows, _MAX_CHUNK_CELLS // len(source.columns)), positions
    ):
        if familiarity:
            familiarity.add(columns)
        yield preprocessor.reduction.apply(preprocessor.encode(columns, lines))
    for note in source.notes:
        if note.startswith("Skipped"):
            tell(f"{note} These get no prediction.")
