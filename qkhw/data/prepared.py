"""The rows of a run, ready for the searches and storable without their file."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Self

import numpy as np

from qkhw.data.preprocessor import Preprocessor
from qkhw.errors import InputError

FORMAT_VERSION = 1
_PARTS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Rows:
    X: np.ndarray  # what the circuit gets: encoded, filled and reduced, but not scaled
    full: np.ndarray  # the same before reduction
    y: np.ndarray  # indices into `Prepared.classes`

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True, eq=False)
class Prepared:
    name: str
    train: Rows
    validation: Rows
    test: Rows
    classes: tuple[str, ...]
    class_counts: tuple[int, ...]  # in the whole table, in the order of `classes`
    features: tuple[str, ...]
    qubits: int
    rows: int  # including the dropped ones
    dropped_rows: int
    notes: tuple[str, ...]
    preprocessor: Preprocessor

    def to_bytes(self) -> bytes:
        facts = {key: value for key, value in vars(self).items() if key not in _PARTS}
        facts |= {"preprocessor": self.preprocessor.to_json(), "version": FORMAT_VERSION}
        arrays = {
            f"{part}_{key}": getattr(getattr(self, part), key) for part in _PARTS for key in ("full", "y")
        }
        buffer = io.BytesIO()
        np.savez(buffer, facts=np.frombuffer(json.dumps(facts).encode(), dtype=np.uint8), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
                arrays = dict(archive)
            facts = json.loads(arrays["facts"].tobytes())
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            raise InputError("The stored rows of this run are damaged; start the run again.") from None
        if (version := facts.pop("version")) != FORMAT_VERSION:
            raise InputError(
                f"This run's rows are stored in format {version}, not {FORMAT_VERSION}; "
                "use the version of qkhw that started it."
            )
        facts = {key: tuple(value) if isinstance(value, list) else value for key, value in facts.items()}
        preprocessor = facts["preprocessor"] = Preprocessor.from_json(facts["preprocessor"])
        for part in _PARTS:
            full = arrays[f"{part}_full"]
            facts[part] = Rows(preprocessor.reduction.apply(full), full, arrays[f"{part}_y"])
        return cls(**facts)
