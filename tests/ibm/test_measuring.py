"""What the adapter sends, and whether the bits come back to the right entries."""

from dataclasses import replace

import numpy as np
import pytest

from qkhw.backends import Fault, SimulatedBackend
from qkhw.backends.ibm import IbmBackend, calibration, payload
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps import Angle, FeatureMap, Gate
from tests.ibm.jobs import INPUTS, MAP, error_of, make_job, measure, wait_until


def largest_z_score(counts, backend, job):
    """Against qkhw's own noisy simulator, over every row, tile and outcome."""
    many = 10**9
    expected = SimulatedBackend(backend.device()).fetch("", replace(job, shots=many))[0].outcomes / many
    spread = np.sqrt(counts.shots * expected * (1 - expected) + 1)
    return np.abs((counts.outcomes - counts.shots * expected) / spread).max()


@pytest.mark.parametrize("name", ["ibm_smallcz", "ibm_smallecr", "ibm_fez"])
@pytest.mark.parametrize("fold", [1, 3])
def test_a_packed_job_is_native_and_agrees_with_the_dry_run(name, fold):
    backend = IbmBackend(name)
    job = make_job(backend, tiles=3, shots=4000, fold=fold)
    counts = measure(backend, job)
    assert counts.outcomes.shape == (4, 3, 4)
    assert largest_z_score(counts, backend, job) < 4.5


def test_a_bad_tile_spoils_its_own_entries_and_no_others(standin, backend):
    job = make_job(backend, tiles=4, rows=8, shots=4000)
    pub = job.pubs[0]
    standin.chips["ibm_smallcz"].bad_qubits = {pub.tiles[2][1]}
    counts = measure(backend, job)
    exact = exact_gram(MAP, INPUTS)[pub.rows[..., 0], pub.rows[..., 1]]
    errors = np.abs(counts.outcomes[..., 0] / counts.shots - exact).max(axis=0)
    assert (errors > 0.25).tolist() == [False, False, True, False]
    assert counts.outcomes[:, 2, 1:].sum(axis=0).argmax() == 1


@pytest.mark.parametrize("name", ["ibm_smallcz", "ibm_smallecr"])
def test_twirled_and_decoupled_jobs_run_exactly_the_shots_asked_for(standin, name):
    backend = IbmBackend(name, twirling=True, decoupling=True)
    job = make_job(backend, tiles=2, shots=1000)
    counts, pairs = measure(backend, job), job.pubs[0].rows
    sent = standin.ledger.jobs[0].program
    assert sent.items[0].twirled and "delay" in sent.items[0].source.circuit.count_ops()
    assert (counts.shots, sent.executions) == (1000, 4000)
    exact = exact_gram(MAP, INPUTS)[pairs[..., 0], pairs[..., 1]]
    assert np.abs(counts.outcomes[..., 0] / 1000 - exact).max() < 0.2


def test_many_entries_go_as_one_circuit_with_few_bits_a_tag_and_a_time_limit(standin):
    backend = IbmBackend("ibm_fez")
    standin.ledger.run_at_most = 0
    backend.submit(make_job(backend, rows=190, tag="mine", time_limit=17))
    (sent,) = standin.ledger.jobs
    assert [(item.rows, len(item.measured)) for item in sent.program.items] == [(190, 3)]
    assert (sent.tags, sent.time_limit) == (["mine"], 17)


def test_angles_survive_the_trip_for_products_of_twelve_features():
    x = [Angle.feature(index) for index in range(12)]
    gates = [Gate("ry", (i % 2,), 0.1 * (i + 1) * x[i] * x[(i + 1) % 11]) for i in range(11)]
    entangled = [step for gate in gates for step in (gate, Gate("cx", (gate.qubits[0], 1 - gate.qubits[0])))]
    feature_map, inputs = (
        FeatureMap(2, 12, tuple(entangled)),
        np.random.default_rng(0).uniform(0, 1.5, (6, 12)),
    )
    backend = IbmBackend("ibm_smallcz")
    job = make_job(backend, rows=8, shots=4000, feature_map=feature_map, inputs=inputs)
    assert largest_z_score(measure(backend, job), backend, job) < 4.5


def test_a_result_read_in_blocks_gives_the_same_counts(backend, monkeypatch):
    job = make_job(backend, tiles=3, rows=7)
    whole = measure(backend, job)
    monkeypatch.setattr(payload, "_BITS_AT_ONCE", 2 * 64 * 9)
    assert np.array_equal(measure(backend, job).outcomes, whole.outcomes)


def test_the_estimate_is_the_bill(standin, backend):
    job = make_job(backend, tiles=3, shots=2000)
    measure(backend, job)
    assert backend.bill("job00000") == pytest.approx(payload.device_seconds(job, backend.device()), rel=1e-3)


@pytest.mark.parametrize("limit", [{"executions": 255}, {"bits": 767}, {"parameters": 10}])
def test_a_job_over_a_limit_is_not_sent(standin, backend, limit):
    backend.limits = backend.limits._replace(**limit)
    assert error_of(backend.submit, make_job(backend)).fault is Fault.TOO_LARGE
    assert not standin.requests["submit"]


def test_an_angle_that_is_no_number_is_not_sent(standin, backend):
    job = make_job(backend)
    job.pubs[0].angles[:] = np.nan
    assert error_of(backend.submit, job).fault is Fault.FATAL
    assert not standin.requests["submit"]


def test_a_gate_that_the_device_lacks_is_not_sent(standin):
    chip = standin.chips["ibm_smallcz"]
    others = {"basis_gates": ["cz", "rz", "x"], "supported_instructions": ["cz", "rz", "x", "measure"]}
    chip.configuration = {**chip.configuration, **others}
    backend = IbmBackend("ibm_smallcz")
    error = error_of(backend.submit, make_job(backend))
    assert error.fault is Fault.FATAL and "sx" in str(error)
    assert not standin.requests["submit"]


def test_the_device_is_the_same_object_until_it_is_recalibrated(standin, backend):
    before = backend.device()
    job = make_job(backend)
    backend.submit(job)
    assert backend.device() is before
    lost = job.pubs[0].tiles[0][0]
    standin.chips["ibm_smallcz"].recalibrate(dead_qubits=[lost])
    assert error_of(backend.submit, job).fault is Fault.OUTDATED
    assert not backend.device().qubits[lost].alive
    assert measure(backend, make_job(backend)).shots == 64


def test_a_recalibration_is_noticed_without_a_submission(standin, monkeypatch):
    monkeypatch.setattr(calibration, "_RECHECK_SECONDS", 1)
    backend = IbmBackend("ibm_smallcz")
    before = backend.device()
    standin.chips["ibm_smallcz"].recalibrate()
    wait_until(lambda: backend.device() is not before)
    assert backend.device().calibrated_at > before.calibrated_at
