"""On a simulator the job description alone decides the result, whatever the store holds."""

import shutil

import numpy as np
import pytest
from qiskit.circuit.library import z_feature_map

from qkhw import QuantumKernel

SMALL = ("--train", 20, "--validation", 20, "--effort", 0.2)


def outcome(result):
    return {key: value for key, value in result.items() if key not in ("run_id", "usage", "created")}


@pytest.mark.parametrize("words", [(), ("--budget", "25s"), ("--budget", "40s", "--measure", "all")])
@pytest.mark.slow(but="0")
def test_earlier_runs_change_neither_size_nor_result(qkhw, words):
    qkhw("run", *SMALL, "--shots", 4096)
    qkhw("run", *SMALL, "--shots", 16)
    fresh = qkhw("run", *SMALL, *words, "--store", "empty", "--json")
    for _ in range(2):
        later = qkhw("run", *SMALL, *words, "--json")
        assert outcome(later) == outcome(fresh)
        assert later["usage"]["full_price"] == fresh["usage"]["full_price"]
    assert later["usage"]["executions"] == 0


@pytest.mark.slow
def test_a_plan_after_a_dry_run_is_sized_as_before_it_and_shows_both_prices(qkhw):
    words = ("plan", *SMALL, "--budget", "12s", "--json")
    before = qkhw(*words)
    assert qkhw("run", *SMALL, "--json")["backend"]["shots"] > before["shots"]
    after = qkhw(*words)
    assert (after["shots"], after["full_price"]) == (before["shots"], before["full_price"])
    assert after["qpu_seconds"] < before["qpu_seconds"] == before["full_price"]["qpu_seconds"]
    assert not qkhw("plan", *SMALL, "--budget", "3s", "--json")["fits"]
    assert all(row in qkhw(*words[:-1]).stdout for row in ("full price", "left to buy"))


@pytest.mark.slow
def test_two_workers_of_one_queue_agree_with_each_other_and_with_lone_runs(qkhw, store):
    jobs = [
        ("--feature-map", "z", "--train", train, "--validation", 10, "--split", "ordered", "--shots", shots)
        for train in (10, 14, 18)
        for shots in (16, 48, 64, 64)
    ]
    for job in jobs:
        qkhw("submit", *job, "--store", "first")
    shutil.copytree("first", "second")
    results = []
    for name, at_once in (("first", 16), ("second", 1)):
        qkhw("worker", "--until-idle", "--at-once", at_once, "--store", name)
        results.append([outcome(each) for each in qkhw("status", "--store", name, "--json")["runs"]])
    assert results[0] == results[1]
    assert qkhw("run", *jobs[-1], "--json")["test"] == results[0][-1]["test"]


def test_a_kernel_is_as_noisy_as_its_own_shots_make_it(tmp_path):
    circuit, rows = z_feature_map(2), np.random.default_rng(0).random((12, 2))
    QuantumKernel(circuit, shots=4096).estimate(rows)
    later, fresh = (QuantumKernel(circuit, shots=32, store=each).estimate(rows) for each in (None, tmp_path))
    np.testing.assert_array_equal(later.values, fresh.values)


@pytest.mark.slow
def test_a_repeated_job_is_not_simulated_again_unless_it_was_pruned(qkhw, store):
    def jobs():
        return store.query("SELECT count(*) FROM jobs")[0][0]

    first, count = qkhw("run", *SMALL, "--json"), jobs()
    qkhw("run", *SMALL)
    assert jobs() == count
    qkhw("cache", "prune")
    assert outcome(qkhw("run", *SMALL, "--json")) == outcome(first)
    assert jobs() == 2 * count
