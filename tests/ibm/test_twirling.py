"""What is twirled and decoupled, and what that does to a job's size."""

import numpy as np
import pytest
from qiskit_ibm_runtime.fake_provider.executor.broadcast_sample import broadcast_sample

from qkhw.backends.ibm import IbmBackend
from tests.ibm.commands import BUDGET, FIXED_MAP, RUN, assert_books_agree, limit_jobs, qkhw, qkhw_json
from tests.ibm.jobs import make_job, measure


def items(standin):
    return [item for job in standin.ledger.jobs for item in job.program.items]


def test_two_qubit_gates_are_twirled_by_default_in_few_frames_that_differ_between_entries(standin):
    assert_books_agree(qkhw_json(*RUN, "--shots", 128), standin.ledger)
    assert {(item.twirled, item.frames) for item in items(standin)} == {(True, 2)}
    source = items(standin)[0].source
    equal_rows = (
        source.samplex.inputs().make_broadcastable().bind(parameter_values=0 * items(standin)[0].values)
    )
    drawn = broadcast_sample(source.samplex, equal_rows, source.shape, np.random.default_rng(0))
    circuits = drawn["parameter_values"].reshape(items(standin)[0].rows, -1)
    assert len(np.unique(circuits.round(6), axis=0)) == len(circuits)


@pytest.mark.parametrize("words", [("--feature-map", "z"), ("--no-twirling",)])
def test_a_map_without_them_or_a_run_told_not_to_is_not_twirled(standin, words):
    qkhw(*RUN, *words)
    assert not any(item.twirled for item in items(standin))


def test_twirled_and_plain_counts_are_pooled_only_where_they_are_the_same(standin):
    for name in ("z", "zz"):
        qkhw(*RUN, "--feature-map", name, "--no-twirling")
    assert qkhw_json("plan", *FIXED_MAP, "--feature-map", "z")["jobs"] == 0
    assert qkhw_json("plan", *FIXED_MAP)["cached_entries"] == 0


def test_the_frames_are_priced_on_a_device_and_in_its_dry_run(standin):
    options = ["plan", "moons", "--feature-map", "zz", "--shots", 256]
    snapshot = qkhw("calibration", "save", "ibm_smallcz").stdout.strip()
    real, dry = (qkhw_json(*options, "--backend", name)["qpu_seconds"] for name in ("ibm_smallcz", snapshot))
    plain = qkhw_json(*options, "--backend", "ibm_smallcz", "--no-twirling")["qpu_seconds"]
    assert real == dry and 1.02 * plain < real < 1.06 * plain


def test_the_expanded_job_keeps_to_the_limit_on_control_instructions(standin, monkeypatch):
    limit_jobs(monkeypatch, instructions=40_000)
    options = [*FIXED_MAP, "--shots", 256, "--tiles", 1]
    assert qkhw_json("plan", *options)["jobs"] > qkhw_json("plan", *options, "--no-twirling")["jobs"]
    assert_books_agree(qkhw_json("run", *options, *BUDGET), standin.ledger)
    weights = {"rz": 1, "sx": 2, "x": 2, "cz": 5}  # IBM's, with 60 to start and measure a qubit
    for job in standin.ledger.jobs:
        qubit = job.program.items[0].measured[0]
        each = (
            item.rows * (60 + sum(weights[step.name] for step in item.steps if qubit in step.qubits))
            for item in job.program.items
        )
        assert sum(each) <= 40_000


@pytest.mark.parametrize("twirling", [False, True])
def test_decoupling_pulses_only_the_qubits_in_use(standin, twirling):
    backend = IbmBackend("ibm_fez", twirling=twirling, decoupling=True)
    measure(backend, make_job(backend))
    (item,) = items(standin)
    assert {qubit for step in item.steps for qubit in step.qubits} == set(item.measured)


@pytest.mark.slow
def test_a_run_states_the_shots_that_it_really_used(standin):
    qkhw(*RUN, "--shots", 512)
    result = qkhw_json(*RUN)
    assert result["usage"]["jobs"] == 0
    assert [result["backend"][key] for key in ("shots", "new_row_shots", "shots_asked_for")] == [512, 512, 64]
    plan = qkhw_json("plan", *FIXED_MAP)
    assert plan["jobs"] == 0 < plan["full_price"]["jobs"]
