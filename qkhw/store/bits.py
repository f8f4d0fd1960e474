"""Every shot that a device gave. Kernels read the smaller counts in `cache`; these are for exports."""

import io
import json
import zlib
from collections.abc import Iterable

import numpy as np

from qkhw.store.database import Database

_QUICK = 1  # shots are mostly noise, so more effort gains little


def packed(bits: np.ndarray) -> bytes:
    """Apart from `Bits.keep`, so that the time it takes is not spent inside a transaction."""
    stream = io.BytesIO()
    np.save(stream, bits, allow_pickle=False)
    return zlib.compress(stream.getvalue(), _QUICK)


class Bits:
    def __init__(self, database: Database) -> None:
        self._db = database

    def keep(self, tag: str, pub: int, bits: bytes) -> None:
        self._db.change("INSERT INTO bits VALUES (?, ?, ?)", [tag, pub, bits])

    def of_pub(self, tag: str, pub: int) -> np.ndarray | None:
        """As in `Counts.bits`. None for a simulated job, and for one that ended before format 3."""
        rows = self._db.query("SELECT packed FROM bits WHERE job = ? AND pub = ?", [tag, pub])
        return np.load(io.BytesIO(zlib.decompress(rows[0][0])), allow_pickle=False) if rows else None

    def record_reads(self, run_id: str, blocks: Iterable[int]) -> None:
        self._db.change(
            """INSERT OR IGNORE INTO block_reads
               SELECT ?, id FROM blocks WHERE id IN (SELECT value FROM json_each(?))""",
            [run_id, json.dumps(list(blocks))],
        )

    def blocks_of(self, run_id: str) -> dict[str, set[int]]:
        """By job, oldest first, the blocks with bits that the run bought or read."""
        rows = self._db.query(
            """SELECT job, id FROM blocks
               WHERE (run = :run OR id IN (SELECT block FROM block_reads WHERE run = :run))
               AND job IN (SELECT job FROM bits) ORDER BY id""",
            {"run": run_id},
        )
        jobs: dict[str, set[int]] = {}
        for tag, block in rows:
            jobs.setdefault(tag, set()).add(block)
        return jobs
