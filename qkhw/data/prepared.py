"""The rows of a run, ready for the searches and storable without their file."""

import io
import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from qkhw.data.preprocessor import Preprocessor
from qkhw.stored import check_format, loading

FORMAT_VERSION = 4
_PARTS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Rows:
    X: np.ndarray  # what the circuit gets: encoded, filled and reduced, but not scaled
    full: np.ndarray  # the same before reduction
    y: np.ndarray  # indices into `Prepared.classes` if there are any, else the labels' own numbers
    groups: np.ndarray  # equal for rows that are not independent, such as copies or one patient's
    lines: np.ndarray  # in their file, from 1; 0 for rows that were stored without them

    def __len__(self) -> int:
        return len(self.y)

    def take(self, at: np.ndarray) -> Self:
        return type(self)(self.X[at], self.full[at], self.y[at], self.groups[at], self.lines[at])


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table split and encoded. `notes` tell what was skipped, dropped, filled or reduced on the way."""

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
    # For the training and then the validation rows, factors on the weights that the task gives them.
    sample_weight: tuple[float, ...] = ()

    @property
    def known_in_full(self) -> np.ndarray:
        """The training and then the validation rows, before reduction."""
        return np.vstack([self.train.full, self.validation.full])

    def to_bytes(self) -> bytes:
        facts = {key: value for key, value in vars(self).items() if key not in _PARTS}
        facts |= {"preprocessor": self.preprocessor.to_json(), "version": FORMAT_VERSION}
        arrays = {
            f"{part}_{key}": getattr(getattr(self, part), key)
            for part in _PARTS
            for key in ("full", "y", "groups", "lines")
        }
        buffer = io.BytesIO()
        np.savez(buffer, facts=np.frombuffer(json.dumps(facts).encode(), dtype=np.uint8), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        with loading("The stored rows of this run cannot be read"):
            with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
                arrays = dict(archive)
            facts = json.loads(arrays["facts"].tobytes())
            check_format(version := facts.pop("version"), FORMAT_VERSION)
            facts = {key: tuple(value) if isinstance(value, list) else value for key, value in facts.items()}
            preprocessor = Preprocessor.from_json(facts["preprocessor"])
            if version == 1:
                # It took all rows for independent and had no ranges. These leave its own rows as they were.
                preprocessor = preprocessor.within(np.vstack([arrays[f"{part}_full"] for part in _PARTS]))
                for at, part in enumerate(_PARTS):
                    arrays[f"{part}_groups"] = len(_PARTS) * np.arange(len(arrays[f"{part}_y"])) + at
            for part in _PARTS:
                full, y, groups = (arrays[f"{part}_{key}"] for key in ("full", "y", "groups"))
                lines = arrays[f"{part}_lines"] if version > 2 else np.zeros(len(y), int)
                facts[part] = Rows(preprocessor.reduction.apply(full), full, y, groups, lines)
            facts["preprocessor"] = preprocessor
            return cls(**facts)
