"""The cache of raw counts, in blocks of arrays."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from qkhw.backends import Pub
from qkhw.devices import Device, Program, Summary, Tile
from qkhw.store.database import Database


@dataclass(frozen=True)
class BlockLayout:
    """A pub, and what its cells mean. A cell is a row on a tile; one that is no entry checks or pads it."""

    pub: Pub
    inputs: np.ndarray  # the id of each row of pub.angles
    is_entry: np.ndarray  # (rows, tiles)
    expected_survival: np.ndarray  # (tiles,), by the calibration at planning
    calibration: Summary  # of the readout rows that go with it


class BlockCounts(NamedTuple):
    """A block's counts with the calibration measured beside them."""

    counts: np.ndarray  # (rows, tiles, outcomes of the program's summary)
    shots: int
    readout: np.ndarray  # (tiles, prepared, outcomes of the layout's calibration)
    readout_shots: int
    good_tiles: np.ndarray  # (tiles,)


class Block(NamedTuple):
    id: int
    job: str
    run: str
    shots: int  # as ordered
    layout: BlockLayout
    result: BlockCounts | None  # None until the job is done


# A program that is still in memory need not be parsed and compiled again when its block is read back.
_PROGRAMS_WRITTEN = WeakValueDictionary[str, Program]()

_BLOCKS = """
    SELECT id, job, run, shots, circuit, layout, arrays
    FROM blocks JOIN jobs ON tag = job LEFT JOIN counts ON block = id WHERE
"""


class Cache:
    """An input's id covers its series (backend, circuit and noise scale), so ids alone find the blocks."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def reserve(self, job: str, run: str, series: str, layout: BlockLayout) -> int:
        pub, (circuit, arrays) = layout.pub, _written(layout)
        lefts = layout.inputs[np.bincount(pub.rows[..., 0][layout.is_entry]).nonzero()]
        with self._db.transaction():
            ((block,),) = self._db.query(
                """INSERT INTO blocks (job, run, series, entries, circuit, layout)
                   VALUES (?, ?, ?, ?, ?, ?) RETURNING id""",
                [job, run, series, int(layout.is_entry.sum()), circuit, arrays],
            )
            self._db.change(
                "INSERT INTO block_inputs SELECT value, ? FROM json_each(?)",
                [block, json.dumps(lefts.tolist())],
            )
        return block

    def fill(self, block: int, result: BlockCounts) -> None:
        arrays = _packed(_narrow(result.counts), *map(np.asarray, result[1:]))
        self._db.change("INSERT INTO counts VALUES (?, ?)", [block, arrays])

    def of_job(self, tag: str) -> list[Block]:
        return [_block(*row) for row in self._db.query(_BLOCKS + "job = ? ORDER BY id", [tag])]

    def holding(
        self,
        series: str,
        inputs: np.ndarray,
        fresh_after: float,
        run: str | None,
        only_before_twirling: bool = False,
    ) -> Iterator[Block]:
        """Done and pending blocks that may hold an entry of these inputs, in planning order.

        Given a run, only the blocks of its own jobs, in the order in which it came to need them.
        `only_before_twirling` keeps to those of runs from format 1.
        """
        ids = self._db.query(
            """SELECT id FROM (
                   SELECT id, (SELECT min(rowid) FROM shares WHERE shares.job = tag AND run = :run) AS turn
                   FROM blocks JOIN jobs ON tag = job
                   WHERE series = :series AND state != 'failed'
                   AND (NOT :old OR blocks.run IN (SELECT id FROM runs WHERE predates_twirling))
                   AND (ended IS NULL OR NOT paid OR ended >= :after)
                   AND id IN (SELECT block FROM block_inputs
                              WHERE input IN (SELECT value FROM json_each(:inputs))))
               WHERE :run IS NULL OR turn NOT NULL ORDER BY turn, id""",
            {
                "inputs": json.dumps(inputs.tolist()),
                "series": series,
                "after": fresh_after,
                "run": run,
                "old": only_before_twirling,
            },
        )
        for (block,) in ids:
            yield from (_block(*row) for row in self._db.query(_BLOCKS + "id = ?", [block]))

    def mark_bad(self, scope: str, device: Device, tile: Tile) -> None:
        """`scope` is a backend's identity, or a job's tag to tell only the runs that have that job."""
        self._db.change(
            "INSERT OR IGNORE INTO bad_tiles VALUES (?, ?, ?)",
            [scope, device.fingerprint_of(tile), json.dumps(tile)],
        )

    def bad_tiles(self, backend: str, device: Device, run: str | None) -> frozenset[Tile]:
        """Those that failed their check, and whose own calibration has not changed since."""
        rows = self._db.query(
            """SELECT calibration, qubits FROM bad_tiles
               WHERE backend = ? OR backend IN (SELECT job FROM shares WHERE run = ?)""",
            [backend if run is None else None, run],
        )
        marked = ((calibration, tuple(json.loads(qubits))) for calibration, qubits in rows)
        # Format 1 marked a tile with the date of the whole calibration.
        return frozenset(
            tile for mark, tile in marked if mark in (device.fingerprint_of(tile), device.calibrated_at)
        )


def _written(layout: BlockLayout) -> tuple[str, bytes]:
    pub = layout.pub
    circuit = {
        "program": pub.program.to_json(),
        "tiles": pub.tiles,
        "fold": pub.fold,
        "twirled": pub.twirled,
        "calibration": layout.calibration.value,
    }
    arrays = pub.angles, _narrow(pub.rows), layout.inputs, layout.is_entry, layout.expected_survival
    _PROGRAMS_WRITTEN[text := json.dumps(circuit)] = pub.program
    return text, _packed(*arrays)


def _narrow(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max()))


def _packed(*arrays: np.ndarray) -> bytes:
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def _unpacked(packed: bytes) -> Iterator[np.ndarray]:
    stream = io.BytesIO(packed)
    while stream.tell() < len(packed):
        yield np.load(stream, allow_pickle=False)


@lru_cache(maxsize=256)  # a run reads its blocks many times, and a program remembers its native gates
def _circuit(text: str) -> tuple[Program, tuple[Tile, ...], int, bool, Summary]:
    stored = json.loads(text)
    return (
        _PROGRAMS_WRITTEN.get(text) or Program.from_json(stored["program"]),
        tuple(map(tuple, stored["tiles"])),
        stored["fold"],
        stored["twirled"],
        Summary(stored.get("calibration", Summary.LONE_ONES)),  # the only kind before format 4
    )


def _block(
    block: int, job: str, run: str, shots: int, circuit: str, layout: bytes, counts: bytes | None
) -> Block:
    program, tiles, fold, twirled, calibration = _circuit(circuit)
    angles, rows, inputs, is_entry, survival = _unpacked(layout)
    pub = Pub(program, tiles, fold, angles, rows.astype(np.intp), twirled)
    result = None
    if counts is not None:
        tallies, shots_run, readout, readout_shots, good_tiles = _unpacked(counts)
        result = BlockCounts(tallies, int(shots_run), readout, int(readout_shots), good_tiles)
    return Block(block, job, run, shots, BlockLayout(pub, inputs, is_entry, survival, calibration), result)
