"""From wanted entries to the jobs that would buy what is missing. Nothing here is stored or sent."""

import copy
import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qkhw.backends import Backend, Load, Pub, row_load
from qkhw.devices import Device, Tile, choose_tiles, expected_survival, job_seconds, row_seconds
from qkhw.errors import Paused
from qkhw.scheduler.calibration_rows import check_rows, readout_pub
from qkhw.scheduler.requests import Coverage, Request, cover
from qkhw.store.cache import BlockLayout, Cache

_SPARE_CELLS, _SPARE_SHOTS, _MOST_REPEATS_TRIED = 50_000, 0.05, 8
_FIRST_SECTION, _LAST_SECTION = 0, -1
_FEWEST_SHOTS_TO_REPEAT = 8


class Payer(NamedTuple):
    run: str
    stage: str


class Shortfall(NamedTuple):
    payer: Payer
    coverage: Coverage


@dataclass
class JobPlan:
    """A job that could be sent."""

    shots: int
    twirled: bool
    blocks: list[tuple[Payer, str, BlockLayout]] = field(default_factory=list)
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
        rows, shots, twirled = len(pub.rows), self.shots, self.twirled
        self.executions[payer] += rows * shots
        self.running_seconds += rows * row_seconds(pub.program, device, pub.tiles, pub.fold, shots, twirled)
        self.load = self.load.plus(row_load(pub.program, len(pub.tiles), pub.fold, shots, twirled), rows)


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

    def key(self, coverages: Sequence[Coverage]) -> str:
        """Equal if `cut` would make the same jobs of them."""
        bad_tiles = sorted(self._cache.bad_tiles(self._backend.identity, self._device, self._run))
        digest = hashlib.sha256(json.dumps([self._size, self._backend.limits, bad_tiles]).encode())
        for each in coverages:
            request, is_untouched = each.request, not (each.samples or each.awaited_jobs)
            facts = [
                each.series,
                each.name,
                request.program.shape,
                request.shots,
                request.tiles,
                request.twirled,
            ]
            digest.update(json.dumps(facts).encode() + (b"" if is_untouched else each.missing.tobytes()))
        return digest.hexdigest()

    def promise(self, coverage: Coverage) -> Coverage:
        """A copy that lacks only what no earlier promise will buy, and which is now counted on in turn."""
        rest = copy.copy(coverage)
        rest.missing = coverage.missing.copy()
        for earlier in self._promised[coverage.series]:
            rest.take(earlier.inputs, earlier.request.rows, earlier.missing)
        self._promised[coverage.series].append(rest)
        return rest

    def forget(self, keep: int = 0) -> None:
        """Drop the promises, except for the last few of each circuit."""
        for promises in self._promised.values():
            del promises[: max(len(promises) - keep, 0)]

    def cut(self, shortfalls: Sequence[Shortfall]) -> list[JobPlan]:
        """As few jobs as the backend's limits allow, each with a single shot count."""
        plans: list[JobPlan] = []
        for wanted_shots, needs in _shot_groups([coverage.missing for _, coverage in shortfalls]):
            # More than a row can have are split evenly over repeats of it.
            shots = math.ceil(wanted_shots / math.ceil(wanted_shots / self._backend.limits.shots))
            served = [(each, np.isin(each.coverage.missing, needs)) for each in shortfalls]
            twirled = any(each.coverage.request.twirled and wanted.any() for each, wanted in served)
            plans.append(JobPlan(shots, twirled))
            for (payer, coverage), wanted in served:
                entries = _grouped(coverage, np.flatnonzero(wanted), by=_FIRST_SECTION)
                cells = np.repeat(entries, -(-coverage.missing[entries] // shots))
                while len(cells):
                    placed = self._place(plans[-1], payer, coverage, cells)
                    cells = cells[placed:]
                    plans += [JobPlan(shots, twirled)] if len(cells) else []
        return plans

    def _tiles(self, request: Request) -> tuple[Tile, ...]:
        bad = self._cache.bad_tiles(self._backend.identity, self._device, self._run)
        tiles = choose_tiles(self._device, request.program.shape, request.tiles, bad)
        if not tiles and self._device.keeps_qubits:
            raise Paused(
                f"the circuit's qubits on {self._device.name} failed their check: one is misread half the "
                "time or more, or the gates leave almost no signal"
            )
        if not tiles:
            raise Paused(
                f"no working patch of {self._device.name} holds this circuit; "
                "resume after its next calibration, or start again with fewer --qubits"
            )
        return tiles

    def _place(self, plan: JobPlan, payer: Payer, coverage: Coverage, cells: np.ndarray) -> int:
        """Put as many of the cells into the plan as fit, and return how many those are."""
        request, limits, shots = coverage.request, self._backend.limits, plan.shots
        tiles = self._tiles(request)[: len(cells)]
        readout = readout_pub(tiles, shots, request.program.calibration)
        taken = plan.load.shares(limits)
        each = row_load(request.program, len(tiles), request.fold, shots, plan.twirled).shares(limits)
        room = min((self._size - taken[name]) / share for name, share in each.items() if share) + 1e-6
        rows = int(room) - len(readout.rows) - check_rows(request.program, int(room), shots)
        if rows < 1 and plan.blocks:
            return 0
        cells = _grouped(coverage, cells[: max(rows, 1) * len(tiles)], by=_LAST_SECTION)
        plan.contents.update(coverage.series.encode() + coverage.inputs[request.rows[cells]].tobytes())
        plan.contents.update(f"{shots} {(request.shots - coverage.missing[cells]).sum()}".encode())
        layout = self._lay_out(coverage, cells, tiles, plan)
        if all(
            (other.pub.tiles, other.calibration) != (tiles, layout.calibration) for _, _, other in plan.blocks
        ):
            plan.charge(payer, readout, self._device)
        plan.charge(payer, layout.pub, self._device)
        plan.blocks.append((payer, coverage.series, layout))
        return len(cells)

    def _lay_out(
        self, coverage: Coverage, cells: np.ndarray, tiles: tuple[Tile, ...], plan: JobPlan
    ) -> BlockLayout:
        request, shots, rng = coverage.request, plan.shots, np.random.default_rng(plan.seed)
        used = np.bincount(request.rows[cells].ravel(), minlength=len(request.angles)) > 0
        entries = (np.cumsum(used) - 1)[request.rows[cells]]
        entry_rows = math.ceil(len(cells) / len(tiles))
        height = entry_rows + check_rows(request.program, entry_rows, shots)
        rows = np.empty((height, len(tiles), entries.shape[1]), np.intp)
        is_entry = np.ones((height, len(tiles)), bool)
        for tile, own in zip(rng.permutation(len(tiles)), np.array_split(entries, len(tiles)), strict=True):
            # Spare cells take one of the tile's inputs throughout, and lie all along the job to see drift.
            spare = height - len(own)
            is_entry[np.arange(spare) * height // max(spare, 1), tile] = False
            rows[is_entry[:, tile], tile] = own
            rows[~is_entry[:, tile], tile] = rng.choice(own[:, -1], spare)[:, None]
        survival = np.array(
            [expected_survival(request.program, self._device, tile, request.fold) for tile in tiles]
        )
        pub = Pub(request.program, tiles, request.fold, request.angles[used], rows, plan.twirled)
        return BlockLayout(
            pub, coverage.inputs[used], is_entry, survival.clip(1e-12), request.program.calibration
        )


def _grouped(coverage: Coverage, entries: np.ndarray, by: int) -> np.ndarray:
    """Jobs share out first inputs and tiles last ones: a simulator's work grows with those it meets."""
    entries = np.sort(entries)
    return entries[np.argsort(coverage.inputs[coverage.request.rows[entries, by]], kind="stable")]


def _shot_groups(missing: Sequence[np.ndarray]) -> list[tuple[int, np.ndarray]]:
    """Each shot count to use, and the needs that it serves; a greater need is met by repeating the row."""
    every = np.concatenate([[0], *missing])
    needs = np.unique(every)[1:]
    if not len(needs):
        return []
    # One count for all saves jobs and their waits in the queue, but every repeat has to be uploaded.
    # After a top-up few needs are whole multiples, and some shots too many cost less than another job.
    others = np.outer(needs[[0, -1]], 1 / np.arange(1, _MOST_REPEATS_TRIED + 1))
    for common in [int(np.gcd.reduce(needs)), *np.unique(np.ceil(others)).astype(int)[::-1].tolist()]:
        cells = int((-(-every // common)).sum())
        uploads_little_more = cells <= 2 * np.count_nonzero(every) + _SPARE_CELLS
        buys_little_more = cells * common <= (1 + _SPARE_SHOTS) * every.sum()
        if uploads_little_more and buys_little_more and common >= min(needs[0], _FEWEST_SHOTS_TO_REPEAT):
            return [(common, needs)]
    return [(int(need), need) for need in needs]
