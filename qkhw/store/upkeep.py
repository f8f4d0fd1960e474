"""Looking at the cache, and pruning it."""

from typing import NamedTuple

from qkhw.store.database import Database

# Counts stay while a run that has a share in them may still be resumed.
_PRUNABLE = """
    ended < :before AND (:paid OR NOT paid)
    AND NOT EXISTS (SELECT 1 FROM shares JOIN runs ON runs.id = shares.run
                    WHERE shares.job = tag AND kind = 'run' AND runs.state NOT IN ('done', 'cancelled'))
"""


class Holdings(NamedTuple):
    backend: str
    paid: bool
    entries: int
    shots: int
    bytes: int
    oldest: float


def holdings(database: Database) -> list[Holdings]:
    return _summary(database, "1", {})


def prunable(database: Database, before: float, paid: bool) -> list[Holdings]:
    return _summary(database, _PRUNABLE, {"before": before, "paid": paid})


def prune(database: Database, before: float, paid: bool) -> None:
    """Delete counts measured before a time. Runs, models and the record of spending stay."""
    with database.transaction():
        database.change(
            f"""DELETE FROM blocks
                WHERE id IN (SELECT id FROM blocks JOIN jobs ON tag = job WHERE {_PRUNABLE})""",
            {"before": before, "paid": paid},
        )
        database.change("DELETE FROM bits WHERE job NOT IN (SELECT job FROM blocks)")
        database.change(
            """DELETE FROM purchases WHERE NOT EXISTS (
                   SELECT 1 FROM json_each(purchases.jobs) AS bought JOIN blocks ON job = bought.key)"""
        )
        database.change("DELETE FROM block_inputs WHERE block NOT IN (SELECT id FROM blocks)")
    database.query("VACUUM")


def _summary(database: Database, condition: str, values: dict[str, object]) -> list[Holdings]:
    rows = database.query(
        f"""SELECT substr(backend, 1, instr(backend || '|', '|') - 1), paid,
                   sum(entries), sum(entries * shots), sum(bytes), min(ended)
            FROM (SELECT backend, paid, shots, ended, sum(entries) AS entries,
                         sum(length(layout) + length(arrays))
                         + (SELECT coalesce(sum(length(packed)), 0) FROM bits WHERE bits.job = tag) AS bytes
                  FROM blocks JOIN jobs ON tag = job JOIN counts ON block = id WHERE {condition} GROUP BY tag)
            GROUP BY 1, 2""",
        values,
    )
    return [Holdings(backend, bool(paid), *figures) for backend, paid, *figures in rows]
