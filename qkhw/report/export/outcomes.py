"""Every shot that a device gave for a run, with what each circuit measured."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from qkhw.backends import Pub
from qkhw.data import write_csv
from qkhw.errors import InputError
from qkhw.maps import angle_table
from qkhw.maps.drawing import gates_text
from qkhw.runs.finished import FinishedRun
from qkhw.scheduler.calibration_rows import job_pubs
from qkhw.store import JobRecord, Store
from qkhw.store.bits import Bits
from qkhw.store.cache import Cache

OUTCOMES = "outcomes.npz"
_COLUMNS = ("circuit", "job", "measures", "noise_scale", "rows", "tiles", "width", "shots", "gates")


def write_outcomes(run: FinishedRun, store: Store, folder: Path) -> None:
    """Nothing for a run without any. One circuit is in memory at a time."""
    if not Bits(store).blocks_of(run.result["run_id"]):
        return
    index = []
    with zipfile.ZipFile(folder / OUTCOMES, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, (job, pub, is_entry, bits) in enumerate(_measured(run, store)):
            arrays = {
                "bits": bits,
                "qubits": np.array(pub.tiles),
                "map_qubits": np.array(pub.program.map_qubits, int),
                "angles": pub.angles,
                "inputs": pub.rows,
                "is_entry": is_entry,
                "table_rows": _table_rows(run, pub, is_entry)
                if is_entry.any()
                else np.full(len(pub.angles), -1),
            }
            for name, array in arrays.items():
                with archive.open(f"{number}_{name}.npy", "w", force_zip64=True) as stream:
                    np.save(stream, array, allow_pickle=False)
            index.append([number, " ".join(job.remote_ids), *_described(pub, bits)])
    with (folder / "outcomes.csv").open("w", encoding="utf-8", newline="") as table:
        write_csv(table, _COLUMNS, index)


def _measured(run: FinishedRun, store: Store) -> Iterator[tuple[JobRecord, Pub, np.ndarray, np.ndarray]]:
    """The run's own part of each job, and the job's readout calibration."""
    for tag, own in Bits(store).blocks_of(run.result["run_id"]).items():
        job, blocks = store.jobs.get(tag), Cache(store).of_job(tag)
        for at, pub in enumerate(job_pubs([block.layout for block in blocks], job.shots)):
            is_calibration = at >= len(blocks)
            if (is_calibration or blocks[at].id in own) and (bits := Bits(store).of_pub(tag, at)) is not None:
                is_entry = (
                    np.zeros(pub.rows.shape[:2], bool) if is_calibration else blocks[at].layout.is_entry
                )
                yield job, pub, is_entry, bits


def _described(pub: Pub, bits: np.ndarray) -> list[Any]:
    program = pub.program
    sizes = len(pub.rows), len(pub.tiles), program.width, bits.shape[1]
    return [program.label, pub.fold, *sizes, gates_text(program.sections[0].circuit)]


def _table_rows(run: FinishedRun, pub: Pub, is_entry: np.ndarray) -> np.ndarray:
    """For each input, the first row with its angles among the known and then the test rows, or -1."""
    X, best = np.vstack([run.inputs.known.X, run.inputs.data.test.X]), np.full(len(pub.angles), -1)
    for candidate in {each.candidate.scaling: each.candidate for each in run.ranking}.values():
        with suppress(InputError):  # another finalist's scaling can put an angle out of bounds
            table = angle_table(pub.program.angles, candidate.inputs(X)) + 0.0
            row_of = {angles.tobytes(): row for row, angles in reversed(list(enumerate(table)))}
            found = np.array([row_of.get(angles.tobytes(), -1) for angles in pub.angles[:, : table.shape[1]]])
            if np.count_nonzero(found >= 0) > np.count_nonzero(best >= 0):
                best[:] = found
    # The turns into a basis are inputs too, but no rows of the table.
    is_row = np.isin(
        np.arange(len(best)), pub.rows if pub.program.undoes_itself else pub.rows[..., 0][is_entry]
    )
    return np.where(is_row, best, -1)
