"""Requests for rows of a program, and how much of them the cache and the jobs under way already give."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qkhw.backends import Backend
from qkhw.devices import Program
from qkhw.store.cache import Block, BlockCounts, BlockLayout, Cache
from qkhw.store.keys import input_ids, series_key


@dataclass(frozen=True)
class Request:
    """`shots` for each of some distinct rows of a program, which are the request's entries."""

    program: Program
    angles: np.ndarray  # (inputs, slots), all different
    rows: np.ndarray  # (entries, sections), into `angles`
    shots: int
    reversible: bool = False  # a row with its inputs in reverse will do as well
    fold: int = 1
    tiles: int | None = None
    experiment: str = ""  # keeps apart counts that must not be pooled
    twirling: bool | None = None  # None twirls a program that has two-qubit gates
    needs_groups: bool = False  # counts of the whole tile will not do
    _ids: dict[str, np.ndarray] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def twirled(self) -> bool:
        return bool(self.program.coupled) if self.twirling is None else self.twirling

    def input_ids(self, series: str) -> np.ndarray:
        """Remembered, since a request is looked up several times and a wide map has many angles to hash."""
        if series not in self._ids:
            self._ids[series] = input_ids(series, self.angles)
        return self._ids[series]

    def entries_at(self, rows: np.ndarray) -> np.ndarray:
        """The entry that each row is, or -1. An input of -1 is none of this request's."""
        places, grid = self._grid
        entries = grid[_at(places, rows.T)]
        if self.reversible and len(others := np.flatnonzero(entries < 0)):
            entries[others] = grid[_at(places, rows[others].T[::-1])]
        return entries

    @cached_property
    def _grid(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each input's place among those of each section, and the entry at each combination of places.

        A matrix's entries fill half of it or more. The last place of each axis is for inputs that have none.
        """
        places = []
        for inputs in self.rows.T:
            is_used = np.bincount(inputs, minlength=len(self.angles) + 1) > 0
            places.append(np.where(is_used, np.cumsum(is_used) - 1, -1))
        grid = np.full([place.max() + 2 for place in places], -1)
        grid[_at(places, self.rows.T)] = np.arange(len(self.rows))
        return places, grid


def _at(places: list[np.ndarray], sections: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(place[inputs] for place, inputs in zip(places, sections, strict=True))


@dataclass(frozen=True)
class Sample:
    """The part of one block that serves a request."""

    entries: np.ndarray
    cells: np.ndarray  # each entry's place among the block's rows × tiles, flattened
    layout: BlockLayout
    result: BlockCounts
    block: int
    run: str

    @cached_property
    def tiles(self) -> np.ndarray:
        """Which of the block's tiles measured each entry."""
        return self.cells % len(self.layout.pub.tiles)

    @cached_property
    def counts(self) -> np.ndarray:
        """As (entries, outcomes)."""
        return self.result.counts.reshape(-1, self.result.counts.shape[-1]).take(self.cells, axis=0)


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
        self.missing = np.full(len(self.request.rows), self.request.shots)
        self.inputs = self.request.input_ids(self.series)
        self._input_order = np.argsort(self.inputs)

    @cached_property
    def name(self) -> str:
        """The same for the same entries at any number of shots."""
        return hashlib.blake2b(self.inputs.tobytes() + self.request.rows.tobytes(), digest_size=8).hexdigest()

    @property
    def mean_shots(self) -> float:
        """For an entry, as they were run."""
        return sum(len(sample.entries) * sample.result.shots for sample in self.samples) / len(self.missing)

    @property
    def complete(self) -> bool:
        return not self.awaited_jobs and not self.missing.any()

    def add_block(self, block: Block) -> None:
        layout, result = block.layout, block.result
        if self.request.needs_groups and layout.pub.program.parts != self.request.program.parts:
            return
        cells = np.flatnonzero(layout.is_entry if result is None else layout.is_entry & result.good_tiles)
        rows = layout.pub.rows.reshape(layout.is_entry.size, -1).take(cells, axis=0)
        used, entries = self.take(layout.inputs, rows, block.shots)
        if len(entries) and result is None:
            self.awaited_jobs.add(block.job)
        elif len(entries) and result is not None:
            self.samples.append(Sample(entries, cells[used], layout, result, block.id, block.run))

    def take(
        self, inputs: np.ndarray, rows: np.ndarray, shots: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Count shots on rows of `inputs`. Returns the rows that were of use, and their entries."""
        places = np.searchsorted(self.inputs, inputs, sorter=self._input_order).clip(max=len(self.inputs) - 1)
        mine = self._input_order[places]
        mine[self.inputs[mine] != inputs] = -1
        if mine.max() < 0:
            return np.zeros(0, int), np.zeros(0, int)
        entries = self.request.entries_at(mine[rows])
        used = np.flatnonzero((entries >= 0) & (self.missing[entries] > 0))
        np.subtract.at(self.missing, entries[used], np.broadcast_to(shots, len(rows))[used])
        self.missing.clip(0, out=self.missing)
        return used, entries[used]


def cover(cache: Cache, backend: Backend, request: Request, fresh_after: float, run: str | None) -> Coverage:
    """What the store holds or awaits of a request; given a run, in that run's own jobs."""
    # A simulator only prices twirling, and a device that always twirls says so in its identity.
    twirled_unasked = request.twirled and request.twirling is None and backend.description.billed
    plain = series_key(backend.identity, request.program, request.fold, request.experiment)
    coverage = Coverage(request, plain + "twirled" * twirled_unasked)

    def blocks() -> Iterator[Block]:
        if twirled_unasked:
            ids = request.input_ids(plain)
            for block in cache.holding(plain, ids, fresh_after, run, only_before_twirling=True):
                inputs = input_ids(coverage.series, block.layout.pub.angles)
                yield block._replace(layout=replace(block.layout, inputs=inputs))
        yield from cache.holding(coverage.series, coverage.inputs, fresh_after, run)

    for block in blocks():
        coverage.add_block(block)
        if not coverage.missing.any():
            break
    return coverage
