"""Small jobs for testing the adapter without the scheduler."""

import time

import numpy as np
import pytest

from qkhw.backends import BackendError, Job, Phase, Pub
from qkhw.devices import choose_tiles
from qkhw.kernels.fidelity import overlap_program
from qkhw.maps import angle_table, zz_map

MAP = zz_map(3, reps=1, entanglement="linear")
INPUTS = np.random.default_rng(0).uniform(2.2, 3.6, (6, 3))


def make_job(backend, *, tiles=1, rows=4, shots=64, fold=1, feature_map=MAP, inputs=INPUTS, **fields):
    device = backend.device()
    program = overlap_program(feature_map, device)
    chosen = choose_tiles(device, program.shape, tiles)
    pairs = np.random.default_rng(1).integers(len(inputs), size=(rows, len(chosen), 2))
    pub = Pub(program, chosen, fold, angle_table(program.angles, inputs), pairs)
    return Job(**{"tag": "tag", "pubs": (pub,), "shots": shots, "seed": 0, "time_limit": 600, **fields})


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def final_status(backend, job_id):
    wait_until(lambda: backend.poll(job_id).phase not in (Phase.QUEUED, Phase.RUNNING))
    return backend.poll(job_id)


def measure(backend, job):
    job_id = backend.submit(job)
    assert final_status(backend, job_id).phase is Phase.DONE
    return backend.fetch(job_id, job)[0]


def error_of(call, *arguments):
    with pytest.raises(BackendError) as caught:
        call(*arguments)
    return caught.value
