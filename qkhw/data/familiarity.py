"""The one rule for checking new rows against the training rows, for tests and predictions alike."""

from collections.abc import Sequence

import numpy as np

from qkhw.data.cells import Column
from qkhw.data.encoder import Encoder
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError

# Among fewer rows, one odd column may be a deliberate probe, or just a row with a gap.
_ROWS_TO_JUDGE_A_COLUMN = 20


class Familiarity:
    """Counts the cells that are far out of range, unseen or empty, over any number of chunks."""

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders, self._rows = encoders, 0
        self._strange, self._empty = np.zeros((2, len(encoders)), dtype=int)
        self._examples: dict[int, str] = {}

    def add(self, columns: Sequence[Column]) -> None:
        self._rows += len(columns[0].numbers)
        for at, (encoder, column) in enumerate(zip(self._encoders, columns, strict=True)):
            strange = np.flatnonzero(encoder.strange(column))
            self._strange[at] += len(strange)
            self._empty[at] += np.count_nonzero(encoder.empty(column))
            if len(strange):
                self._examples.setdefault(at, column.take(strange[:1]).values()[0][:40])

    def check(self, subject: str) -> None:
        """Raises InputError if some column is mostly unlike the training rows'."""
        # Most of the cells that could be expected to hold a value.
        odd = [
            at
            for at, encoder in enumerate(self._encoders)
            if self._strange[at] + self._empty[at] > self._rows * (1 + encoder.gaps) / 2
        ]
        strange = sum(self._strange[at] > self._empty[at] for at in odd)
        if odd and (self._rows >= _ROWS_TO_JUDGE_A_COLUMN or strange > max(len(self._encoders) / 2, 1)):
            raise InputError(
                f"{subject} are unlike the training rows: {listing(map(self._described, odd), 4, '; ')}. "
                "Check the units and spellings, or give --allow-unfamiliar (allow_unfamiliar=True in Python) "
                "to go on regardless."
            )

    def notes(self, kind: str, *, with_empty: bool = True) -> list[str]:
        """`kind` is a word for the rows, such as "new"."""
        is_text = np.array([bool(encoder.categories) for encoder in self._encoders])
        findings = {
            "far outside the training range, counted as its edge": self._strange * ~is_text,
            "with a text that no training row has, counted as the commonest": self._strange * is_text,
            "empty, filled with the training rows' median or commonest text": self._empty * with_empty,
        }
        return [
            f"{counted(counts.sum(), 'cell')} of the {kind} rows {finding}: "
            f"{listing(f'{self._encoders[at].name} ({counts[at]:,})' for at in np.flatnonzero(counts))}."
            for finding, counts in findings.items()
            if counts.any()
        ]

    def _described(self, at: int) -> str:
        encoder, of_all = self._encoders[at], f"of {counted(self._rows, 'row')}"
        if self._empty[at] >= self._strange[at]:
            return f"{encoder.name!r} is empty in {self._empty[at]:,} {of_all}"
        if encoder.edges:
            known = "far outside {:.6g} to {:.6g}".format(*encoder.edges)
        else:
            known = f"none of {listing(encoder.categories, 4)}"
        return f"{encoder.name!r} is {known} in {self._strange[at]:,} {of_all} (such as {self._examples[at]})"
