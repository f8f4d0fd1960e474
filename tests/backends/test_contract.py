"""What every backend has to do. `EXAMPLES` opens one or more of each provider."""

import uuid
from dataclasses import replace

import numpy as np
import pytest

from qkhw import InputError, Paused, QuantumKernel
from qkhw.backends import Fault, Job, Phase, Pub, describe_backend, open_backend, simulated_device
from qkhw.backends.catalog import PROVIDERS
from qkhw.devices import Summary, choose_tiles, readout_program
from qkhw.kernels import KERNELS
from qkhw.maps import angle_table, zz_map
from qkhw.options import MeasureOptions
from qkhw.simulate.noisy import outcome_probabilities
from tests.ibm.jobs import error_of, final_status

EXAMPLES = {
    "simulated": [{"backend": "fake_fez"}, {"backend": "fake_sherbrooke", "engine": "aer"}],
    "ibm": [{"backend": "ibm_smallcz"}, {"backend": "ibm_smallecr"}],
}
MAP, ROWS = zz_map(3, 1, "linear"), np.random.default_rng(0).uniform(2.5, 3.6, (4, 3))
SHOTS = 2000


@pytest.fixture(
    params=[each for examples in EXAMPLES.values() for each in examples], ids=lambda each: each["backend"]
)
def options(request):
    return request.param


@pytest.fixture
def backend(options):
    return open_backend(MeasureOptions(**options))


def job_of(backend, programs):
    device, pubs, rng = backend.device(), [], np.random.default_rng(0)
    for program in programs:
        tiles = choose_tiles(device, program.shape, 2)
        rows = rng.integers(len(ROWS), size=(3, len(tiles), len(program.sections)))
        pubs.append(Pub(program, tiles, 1, angle_table(program.angles, ROWS), rows))
    return Job(uuid.uuid4().hex, tuple(pubs), SHOTS, seed=0, time_limit=600)


def test_every_provider_that_is_opened_by_name_has_an_example():
    assert EXAMPLES.keys() == {name for name, provider in PROVIDERS.items() if not provider.foreign}
    assert all(PROVIDERS[name].claims(each["backend"]) for name in EXAMPLES for each in EXAMPLES[name])


def test_it_is_what_its_name_says(backend, options):
    description = describe_backend(options["backend"])
    assert backend.description[1:] == description[1:] and not description.exact
    assert (simulated_device(options["backend"]) is None) == description.remote
    assert backend.identity == open_backend(MeasureOptions(**options)).identity
    assert not describe_backend(options["backend"] + ".json").remote
    assert backend.device() is backend.device()
    with pytest.raises(InputError):
        open_backend(MeasureOptions(**options | {"backend": options["backend"] + "x"}))


def test_it_runs_the_programs_of_every_kernel_in_one_job(backend):
    device = backend.device()
    programs = [program for kernel in KERNELS.values() for program in kernel().programs(MAP, device)]
    programs += [replace(programs[0], summary=summary) for summary in Summary]
    job = job_of(backend, programs)
    job_id = backend.submit(job)
    assert final_status(backend, job_id).phase is Phase.DONE
    for pub, counts in zip(job.pubs, backend.fetch(job_id, job), strict=True):
        chances = [
            outcome_probabilities(copy, pub.angles, pub.rows[:, at])
            for at, copy in enumerate(pub.copies(device))
        ]
        assert counts.shots == SHOTS
        np.testing.assert_allclose(counts.outcomes / SHOTS, np.stack(chances, axis=1), atol=0.05)
        assert counts.bits is not None or not backend.description.billed
        if counts.bits is not None:
            bits = np.unpackbits(counts.bits, axis=-1, count=3 * len(pub.tiles), bitorder="little")
            bits = bits.reshape(3, SHOTS, -1, 3)
            np.testing.assert_array_equal(pub.program.tally(bits.astype(bool)), counts.outcomes)


def test_a_job_that_has_ended_can_be_found_read_again_and_not_undone(backend, options):
    job = replace(job_of(backend, [readout_program(3)]), shots=50)
    final_status(backend, job_id := backend.submit(job))
    first = backend.fetch(job_id, job)[0].outcomes
    backend = open_backend(MeasureOptions(**options))  # as after a crash
    backend.cancel(job_id)
    assert backend.poll(job_id).phase is Phase.DONE
    np.testing.assert_array_equal(backend.fetch(job_id, job)[0].outcomes, first)
    # A job that is not found is sent again, which only a local backend can afford.
    assert backend.find(job.tag) == [job_id] or not backend.description.remote
    assert backend.find("another-tag") == []
    if backend.description.remote:
        assert error_of(backend.poll, "absent").fault is Fault.UNKNOWN_JOB
    assert (backend.bill(job_id) is not None) == backend.description.billed
    assert (backend.bill(job_id) or 0) <= job.time_limit


def test_it_gives_a_kernel_through_the_scheduler_and_bills_nothing_unasked(options):
    def gram(**more):
        return QuantumKernel(MAP, shots=SHOTS, tiles=2, **options, **more).evaluate(ROWS)

    if describe_backend(options["backend"]).billed:
        with pytest.raises(Paused, match="nothing was sent"):
            gram()
    np.testing.assert_allclose(gram(budget="60s"), QuantumKernel(MAP, "exact").evaluate(ROWS), atol=0.08)
