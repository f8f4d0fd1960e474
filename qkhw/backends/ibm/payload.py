"""A job as the Sampler takes it, and its result as counts."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import PrimitiveResult

from qkhw.backends.ibm.limits import MAX_JOB_SECONDS
from qkhw.backends.interface import BackendError, Counts, Fault, Job, Limits, Pub
from qkhw.backends.load import job_load
from qkhw.devices import Device, job_seconds, row_seconds, twirling_frames
from qkhw.devices.circuits import REGISTER, parameter_rows, qiskit_circuit

_BITS_AT_ONCE = 1 << 24


def sampler_pubs(job: Job, device: Device, limits: Limits) -> list[tuple[QuantumCircuit, np.ndarray]]:
    """The client checks nothing, and IBM only after hours in the queue, so bad jobs are refused here."""
    for pub in job.pubs:
        for tile in pub.tiles:
            if not pub.program.fits(device, tile):
                raise BackendError(Fault.OUTDATED, f"qubits {list(tile)} of {device.name} no longer all work")
    load = job_load(job.pubs, job.shots)
    for name in load.shares(limits):
        _check_size(getattr(load, name), getattr(limits, name), name)
    _check_size(device_seconds(job, device), MAX_JOB_SECONDS, "device seconds")
    pubs = [_sampler_pub(pub, device) for pub in job.pubs]
    if not all(np.isfinite(rows).all() for _, rows in pubs):
        raise BackendError(Fault.FATAL, "the feature map gives an angle that is not a finite number")
    return pubs


def device_seconds(job: Job, device: Device) -> float:
    each = (row_seconds(pub.program, device, pub.tiles, pub.fold, job.shots, job.twirled) for pub in job.pubs)
    return job_seconds(sum(len(pub.rows) * seconds for pub, seconds in zip(job.pubs, each, strict=True)))


def sampler_options(job: Job, *, twirling: bool, decoupling: bool) -> dict[str, Any]:
    options: dict[str, Any] = {
        "max_execution_time": min(job.time_limit, MAX_JOB_SECONDS),
        "environment": {"job_tags": [job.tag]},
        # Otherwise the client pulses every qubit of the chip, though the unused ones rest in |0⟩.
        "dynamical_decoupling": {"enable": decoupling, "skip_reset_qubits": True},
    }
    if twirling or job.twirled:
        frames = twirling_frames(job.shots)
        options["twirling"] = {
            "enable_gates": True,
            # Twirled gates leave a circuit without two-qubit gates as it was, so its counts can be pooled.
            "enable_measure": twirling,
            "num_randomizations": frames,
            "shots_per_randomization": job.shots // frames,
        }
    return options


def read_counts(result: PrimitiveResult | None, job: Job) -> list[Counts]:
    if result is None:
        raise ValueError("the result is not there yet")
    counts = []
    for pub, pub_result in zip(job.pubs, result, strict=True):
        bits = pub_result.data[REGISTER]
        if (bits.shape, bits.num_bits) != ((len(pub.rows),), len(pub.tiles) * pub.program.width):
            raise ValueError(f"{bits.shape} rows of {bits.num_bits} bits are not what was asked for")
        step = max(_BITS_AT_ONCE // (bits.num_shots * bits.num_bits), 1)
        tallies = []
        for first in range(0, len(pub.rows), step):
            some = bits[first : first + step].to_bool_array(order="little")
            tallies.append(pub.program.tally(some.reshape(*some.shape[:2], len(pub.tiles), -1)))
        # Qiskit puts the highest byte first.
        counts.append(Counts(np.concatenate(tallies), bits.num_shots, bits.array[..., ::-1]))
    return counts


def _sampler_pub(pub: Pub, device: Device) -> tuple[QuantumCircuit, np.ndarray]:
    copies = pub.copies(device)
    return qiskit_circuit(copies, len(device.qubits)), parameter_rows(copies, pub.angles, pub.rows)


def _check_size(size: float, limit: float, unit: str) -> None:
    if size > limit:
        raise BackendError(Fault.TOO_LARGE, f"a job of {size:,.0f} {unit} is over the limit of {limit:,.0f}")
