"""Wanted entries, and how much of them the cache and the jobs under way already give."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qkhw.backends import Backend
from qkhw.devices import Template
from qkhw.store.cache import Block, Cache, Layout, Outcome


@dataclass(frozen=True)
class Request:
    """`shots` for each of some distinct entries. K(x, x′) and K(x′, x) are one entry."""

    template: Template
    angles: np.ndarray  # (inputs, slots), distinct rows
    pairs: np.ndarray  # (entries, 2), into `angles`
    shots: int
    fold: int = 1
    tiles: int | None = None
    experiment: str = ""  # keeps apart counts that must not be pooled
    twirled: bool = False

    @cached_property
    def _ascending(self) -> tuple[np.ndarray, np.ndarray]:
        keys = self._keys(*self.pairs.T)
        order = np.argsort(keys)
        return order, keys[order]

    def _keys(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.minimum(a, b) * len(self.angles) + np.maximum(a, b)

    def entries_at(self, pairs: np.ndarray) -> np.ndarray:
        """The entry that each pair of inputs is, or -1. An input of -1 is none of this request's."""
        order, keys = self._ascending
        asked = self._keys(*pairs.T)
        places = np.searchsorted(keys, asked).clip(max=len(keys) - 1)
        return np.where(keys[places] == asked, order[places], -1)


class Sample(NamedTuple):
    """The part of one block that serves a request."""

    entries: np.ndarray
    slots: np.ndarray  # each entry's place among the block's rows × tiles, flattened
    layout: Layout
    outcome: Outcome
    run: str

    @property
    def tiles(self) -> np.ndarray:
        """Which of the block's tiles measured each entry."""
        return self.slots % len(self.layout.pub.tiles)


@dataclass
class Coverage:
    """A request's shots so far. Blocks count in planning order, and only until an entry has enough.

    So what a request reads never changes once it has been served, whatever is added to the cache later,
    and a resumed or repeated run sees the same counts and takes the same decisions.
    """

    request: Request
    series: str
    samples: list[Sample] = field(default_factory=list)
    awaited_jobs: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.missing = np.full(len(self.request.pairs), self.request.shots)
        salt = self.series.encode()
        digests = (
            hashlib.blake2b(salt + row.tobytes(), digest_size=8).digest() for row in self.request.angles
        )
        self.inputs = np.frombuffer(b"".join(digests), dtype="<i8")
        self._input_order = np.argsort(self.inputs)

    @property
    def name(self) -> str:
        """The same for the same entries at any number of shots."""
        return hashlib.blake2b(
            self.inputs.tobytes() + self.request.pairs.tobytes(), digest_size=8
        ).hexdigest()

    @property
    def complete(self) -> bool:
        return not self.awaited_jobs and not self.missing.any()

    def add_block(self, block: Block) -> None:
        layout, outcome = block.layout, block.outcome
        slots = np.flatnonzero(layout.is_entry if outcome is None else layout.is_entry & outcome.good_tiles)
        used, entries = self.take(layout.inputs, layout.pub.pairs.reshape(-1, 2)[slots], block.shots)
        if len(entries) and outcome is None:
            self.awaited_jobs.add(block.job)
        elif len(entries) and outcome is not None:
            self.samples.append(Sample(entries, slots[used], layout, outcome, block.run))

    def take(
        self, inputs: np.ndarray, pairs: np.ndarray, shots: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Count shots on pairs of `inputs`. Returns the pairs that were of use, and their entries."""
        places = np.searchsorted(self.inputs, inputs, sorter=self._input_order).clip(max=len(self.inputs) - 1)
        mine = self._input_order[places]
        mine[self.inputs[mine] != inputs] = -1
        if mine.max() < 0:
            return np.zeros(0, int), np.zeros(0, int)
        entries = self.request.entries_at(mine[pairs])
        used = np.flatnonzero((entries >= 0) & (self.missing[entries] > 0))
        np.subtract.at(self.missing, entries[used], np.broadcast_to(shots, len(pairs))[used])
        self.missing.clip(0, out=self.missing)
        return used, entries[used]


def cover(cache: Cache, backend: Backend, request: Request, fresh_after: float, run: str | None) -> Coverage:
    """What the store holds or awaits of a request; given a run, in that run's own jobs."""
    coverage = Coverage(
        request, f"{backend.identity}|{request.template.key}|{request.fold}|{request.experiment}"
    )
    for block in cache.holding(coverage.series, coverage.inputs, fresh_after, run):
        coverage.add_block(block)
        if not coverage.missing.any():
            break
    return coverage
