"""From wanted entries to the jobs that would buy what is missing. Nothing here is stored or sent."""

import copy
import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qkhw.backends import Backend, Load, Pub, row_load
from qkhw.devices import Device, Tile, choose_tiles, expected_survival, job_seconds, row_seconds
from qkhw.errors import Paused
from qkhw.scheduler.calibration_rows import diagonal_rows, readout_pub
from qkhw.scheduler.requests import Coverage, Request, cover
from qkhw.store.cache import Cache, Layout

_MOST_SHOTS_PER_ROW = 100_000
_SPARE_SLOTS = 50_000
_ROW, _COLUMN = 0, 1


class Payer(NamedTuple):
    run: str
    stage: str


class Shortfall(NamedTuple):
    payer: Payer
    coverage: Coverage


@dataclass
class Draft:
    """A job that could be sent."""

    shots: int
    twirled: bool
    blocks: list[tuple[Payer, str, Layout]] = field(default_factory=list)
    executions: Counter[Payer] = field(default_factory=Counter)
    running_seconds: float = 0.0
    load: Load = field(default_factory=Load)
    contents: "hashlib.blake2b" = field(default_factory=lambda: hashlib.blake2b(digest_size=7))

    @property
    def seconds(self) -> float:
        return job_seconds(self.running_seconds)

    @property
    def seed(self) -> int:
        """Differs between jobs, and between a top-up and the shots before it, but repeats with the run."""
        return int.from_bytes(self.contents.digest())

    def charge(self, payer: Payer, pub: Pub, device: Device) -> None:
        rows, shots, twirled = len(pub.pairs), self.shots, self.twirled
        self.executions[payer] += rows * shots
        self.running_seconds += rows * row_seconds(pub.template, device, pub.tiles, pub.fold, shots, twirled)
        self.load = self.load.plus(row_load(pub.template, len(pub.tiles), pub.fold, shots, twirled), rows)


class Planner:
    """Remembers the shortfalls that it has been told of, so that no two of them buy the same shots."""

    def __init__(self, cache: Cache, backend: Backend, device: Device, size: float, run: str | None) -> None:
        """`size` is the part of the backend's limits that a job may fill.

        Given a run, it plans as if the store held that run's jobs alone.
        """
        self._cache, self._backend, self._device, self._size, self._run = cache, backend, device, size, run
        self._promised: dict[str, list[Coverage]] = defaultdict(list)

    def cover(self, request: Request, fresh_after: float) -> Coverage:
        return cover(self._cache, self._backend, request, fresh_after, self._run)

    def promise(self, coverage: Coverage) -> Coverage:
        """A copy that lacks only what no earlier promise will buy, and which is now counted on in turn."""
        rest = copy.copy(coverage)
        rest.missing = coverage.missing.copy()
        for earlier in self._promised[coverage.series]:
            rest.take(earlier.inputs, earlier.request.pairs, earlier.missing)
        self._promised[coverage.series].append(rest)
        return rest

    def forget(self, keep: int = 0) -> None:
        """Drop the promises, except for the last few of each circuit."""
        for promises in self._promised.values():
            del promises[: max(len(promises) - keep, 0)]

    def cut(self, shortfalls: Sequence[Shortfall]) -> list[Draft]:
        """As few jobs as the backend's limits allow, each with a single shot count."""
        drafts: list[Draft] = []
        for shots, needs in _shot_groups([coverage.missing for _, coverage in shortfalls]):
            served = [(each, np.isin(each.coverage.missing, needs)) for each in shortfalls]
            twirled = any(each.coverage.request.twirled and wanted.any() for each, wanted in served)
            drafts.append(Draft(shots, twirled))
            for (payer, coverage), wanted in served:
                entries = _grouped(coverage, np.flatnonzero(wanted), by=_ROW)
                slots = np.repeat(entries, -(-coverage.missing[entries] // shots))
                while len(slots):
                    placed = self._place(drafts[-1], payer, coverage, slots)
                    slots = slots[placed:]
                    drafts += [Draft(shots, twirled)] if len(slots) else []
        return drafts

    def _tiles(self, request: Request) -> tuple[Tile, ...]:
        bad = self._cache.bad_tiles(self._backend.identity, self._device, self._run)
        tiles = choose_tiles(self._device, request.template.shape, request.tiles, bad)
        if not tiles:
            raise Paused(
                f"no working patch of {self._device.name} holds this circuit; "
                "resume after its next calibration"
            )
        return tiles

    def _place(self, draft: Draft, payer: Payer, coverage: Coverage, slots: np.ndarray) -> int:
        """Put as many of the slots into the draft as fit, and return how many those are."""
        request, limits, shots = coverage.request, self._backend.limits, draft.shots
        tiles = self._tiles(request)[: len(slots)]
        readout = readout_pub(tiles, shots)
        taken = draft.load.shares(limits)
        each = row_load(request.template, len(tiles), request.fold, shots, draft.twirled).shares(limits)
        room = min((self._size - taken[name]) / share for name, share in each.items() if share) + 1e-6
        rows = int(room) - len(readout.pairs) - diagonal_rows(int(room), shots)
        if rows < 1 and draft.blocks:
            return 0
        slots = _grouped(coverage, slots[: max(rows, 1) * len(tiles)], by=_COLUMN)
        draft.contents.update(coverage.series.encode() + coverage.inputs[request.pairs[slots]].tobytes())
        draft.contents.update(f"{shots} {(request.shots - coverage.missing[slots]).sum()}".encode())
        layout = self._lay_out(coverage, slots, tiles, draft)
        if all(other.pub.tiles != tiles for _, _, other in draft.blocks):
            draft.charge(payer, readout, self._device)
        draft.charge(payer, layout.pub, self._device)
        draft.blocks.append((payer, coverage.series, layout))
        return len(slots)

    def _lay_out(
        self, coverage: Coverage, slots: np.ndarray, tiles: tuple[Tile, ...], draft: Draft
    ) -> Layout:
        request, shots, rng = coverage.request, draft.shots, np.random.default_rng(draft.seed)
        used = np.bincount(request.pairs[slots].ravel(), minlength=len(request.angles)) > 0
        entry_pairs = (np.cumsum(used) - 1)[request.pairs[slots]]
        entry_rows = math.ceil(len(slots) / len(tiles))
        rows = entry_rows + diagonal_rows(entry_rows, shots)
        pairs, is_entry = np.empty((rows, len(tiles), 2), np.intp), np.zeros((rows, len(tiles)), bool)
        for tile, own in zip(
            rng.permutation(len(tiles)), np.array_split(entry_pairs, len(tiles)), strict=True
        ):
            # The diagonal is measured at the tile's own inputs, all through the job, to see any drift.
            diagonals = rows - len(own)
            is_entry[:, tile] = True
            is_entry[np.arange(diagonals) * rows // diagonals, tile] = False
            pairs[is_entry[:, tile], tile] = own
            pairs[~is_entry[:, tile], tile] = rng.choice(own[:, 1], diagonals)[:, None]
        survival = np.array(
            [expected_survival(request.template, self._device, tile, request.fold) for tile in tiles]
        )
        pub = Pub(request.template, tiles, request.fold, request.angles[used], pairs, draft.twirled)
        return Layout(pub, coverage.inputs[used], is_entry, survival.clip(1e-12))


def _grouped(coverage: Coverage, entries: np.ndarray, by: int) -> np.ndarray:
    """Jobs share out rows, and tiles columns: a simulator's work grows with those that a tile meets."""
    entries = np.sort(entries)
    return entries[np.argsort(coverage.inputs[coverage.request.pairs[entries, by]], kind="stable")]


def _shot_groups(missing: Sequence[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each shot count to use, and the needs that it serves; a greater need is met by repeating the row."""
    every = np.concatenate([[0], *missing])
    needs = np.unique(every)[1:]
    if not len(needs):
        return
    common = int(np.gcd.reduce(needs))
    # Repeats save a job and its wait in the queue, but every one of them has to be uploaded.
    together = every.sum() // common <= 2 * np.count_nonzero(every) + _SPARE_SLOTS and common >= min(
        needs[0], 8
    )
    for shots, served in [(common, needs)] if together else [(int(need), need) for need in needs]:
        yield math.ceil(shots / math.ceil(shots / _MOST_SHOTS_PER_ROW)), served
