import io
import threading
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy

from qkhw.budget import Budget
from qkhw.devices import Summary, choose_tiles, load_device
from qkhw.devices.circuits import parameter_rows, qiskit_circuit
from qkhw.errors import Paused
from qkhw.kernels import GramRequest
from qkhw.kernels.fidelity import Fidelity, exact_gram, overlap, overlap_program
from qkhw.maps import Angle, FeatureMap, Gate, zz_map
from qkhw.options import MeasureOptions
from qkhw.runs.executor import Executor
from qkhw.scheduler import Request, Scheduler
from tests.circuits import followed_by
from tests.recording import Recording, executions, measured, with_qubit

ROWS = np.random.default_rng(0).uniform(2.5, 3.8, size=(400, 4))
ZZ = zz_map(4, 1, "linear")


def entries_bought(store):
    return store.query("SELECT total(entries) FROM blocks")[0][0]


def test_symmetry_repeated_rows_and_the_cache_are_not_bought(store):
    backend = Recording()
    gram = measured(store, backend, ZZ, ROWS[[0, 1, 2, 3, 1, 0]], 64)
    assert entries_bought(store) == 6
    np.testing.assert_array_equal(gram.values, gram.values.T)
    block = measured(store, backend, ZZ, ROWS[[3, 4]], 64, columns=ROWS[[2, 1, 3]])
    assert entries_bought(store) == 6 + 3
    np.testing.assert_array_equal(block.values[0], gram.values[3, [2, 1, 3]])


def test_a_map_is_compiled_once_however_many_entries(store, monkeypatch):
    routed, route = [], overlap.route
    monkeypatch.setattr(overlap, "route", lambda *a: routed.append(a) or route(*a))
    fresh = followed_by(ZZ, Gate("rx", (0,), 0.123 * Angle.feature(1)))
    measured(store, Recording(), fresh, ROWS[:100], 8)
    measured(store, Recording(), fresh, ROWS[100:120], 8, columns=ROWS[:100])
    assert len(routed) == 1


def test_planning_400_rows_builds_no_circuit(store, monkeypatch):
    monkeypatch.setattr(QuantumCircuit, "__init__", lambda *a, **k: pytest.fail("a circuit was built"))
    backend = Recording()
    with Scheduler(store, backend) as scheduler:
        executor = Executor(scheduler, MeasureOptions(), backend.device(), 0)
        price = executor.price(
            lambda meter: meter.grams("kernel", [GramRequest(Fidelity(), ZZ, ROWS, None, 100)])
        )
    assert (price.entries, backend.jobs) == (79_800, [])


def test_eleven_million_executions_are_split_under_the_job_limit(store):
    backend = Recording()
    measured(store, backend, ZZ, ROWS[:150], 1000, tiles=1)
    assert len(backend.jobs) == 2
    assert max(map(executions, backend.jobs)) <= 10_000_000
    assert entries_bought(store) == 11_175


def test_jobs_share_out_the_rows_and_tiles_the_columns(store):
    backend = Recording(executions=32_000)
    gram = measured(store, backend, ZZ, ROWS[20:200], 32, columns=ROWS[:20], tiles=2)
    assert len(backend.jobs) == 2
    for entries, _readout in (job.pubs for job in backend.jobs):
        assert len(entries.angles) < 120
        assert len(np.unique(entries.rows[:, 0, 1])) <= 11
    assert np.corrcoef(gram.values.ravel(), exact_gram(ZZ, ROWS[20:200], ROWS[:20]).ravel())[0, 1] > 0.9


def test_entries_go_as_one_circuit_and_an_array_that_survive_qpy(store):
    backend = Recording()
    measured(store, backend, zz_map(4), ROWS[:20], 100, tiles=1)
    ((pub, _readout),) = (job.pubs for job in backend.jobs)
    overlaps = pub.copies(backend.device())
    circuit, rows = qiskit_circuit(overlaps, 156), parameter_rows(overlaps, pub.angles, pub.rows)
    assert circuit.num_clbits == 4
    assert 190 < len(rows) < 200
    stream = io.BytesIO()
    qpy.dump(circuit, stream)
    assert qpy.load(io.BytesIO(stream.getvalue()))[0].assign_parameters(rows[7]) == circuit.assign_parameters(
        rows[7]
    )


@pytest.mark.parametrize("wants, bought", [((100, 100, 400),) * 2, ((101, 101, 400), (101, 101, 404))])
def test_every_entry_gets_its_shots_though_a_job_has_one_shot_count(store, wants, bought):
    backend = Recording()
    compiled = overlap_program(ZZ, backend.device())
    angles = np.random.default_rng(0).normal(size=(4, len(compiled.angles)))
    requests = [Request(compiled, angles, np.array([[at, 3]]), shots) for at, shots in enumerate(wants)]
    with Scheduler(store, backend) as scheduler:
        coverages = scheduler.measure(store.runs.create("kernel", {}, "running"), "kernel", requests)
    assert (
        tuple(sum(len(each.entries) * each.result.shots for each in c.samples) for c in coverages) == bought
    )
    assert [job.shots for job in backend.jobs] == [wants[0]]


def test_equal_entries_get_independent_draws_in_every_job_and_top_up(store):
    rotation = FeatureMap(1, 1, (Gate("rx", (0,), Angle.feature(0)),))
    rows, column = np.pi / 2 + 2 * np.pi * np.arange(200.0)[:, None], np.zeros((1, 1))
    backend = Recording("depolarizing:0", executions=1700)
    first = measured(store, backend, rotation, rows, 100, column, 1, "none").values
    assert len(backend.jobs) == 20
    topped_up = 2 * measured(store, backend, rotation, rows, 200, column, 1, "none").values - first
    for half in (first, topped_up):
        assert half.std() == pytest.approx(0.05, rel=0.2)
        assert len({tuple(job) for job in half.reshape(20, 10).round(6)}) == 20
    assert abs(np.corrcoef(first.ravel(), topped_up.ravel())[0, 1]) < 0.25


def test_later_counts_do_not_change_what_a_request_reads(store):
    backend = Recording()
    before = measured(store, backend, ZZ, ROWS[:10], 32)
    measured(store, backend, ZZ, ROWS[:15], 500)
    np.testing.assert_array_equal(measured(store, backend, ZZ, ROWS[:10], 32).values, before.values)


@pytest.mark.parametrize(
    "fault", [{"flip_to_one": 0.5}, {"flip_to_one": 0.0, "flip_to_zero": 0.59}], ids=["noisy", "stuck"]
)
@pytest.mark.parametrize("tiles", [None, 1])
def test_entries_of_a_tile_that_turns_out_bad_are_measured_again_elsewhere(store, fault, tiles):
    device = load_device("fake_fez")
    bad = choose_tiles(device, overlap_program(ZZ, device).shape, tiles)[0]
    broken = with_qubit(with_qubit(device, bad[1], **fault), bad[2], **fault)
    backend = Recording(device, broken)
    gram = measured(store, backend, ZZ, ROWS[:20], 2000, tiles=tiles)
    first, again = backend.jobs
    assert bad in first.pubs[0].tiles
    assert not set(bad) & {qubit for tile in again.pubs[0].tiles for qubit in tile}
    np.testing.assert_allclose(gram.values, exact_gram(ZZ, ROWS[:20]), atol=0.1)


def test_runs_that_ask_together_share_a_job_and_a_poor_one_stops_only_itself(store):
    backend, outcomes = Recording(), {}
    runs = [store.runs.create("kernel", {}, "running") for _ in range(3)]
    store.ledger.set_budget(runs[2].account, Budget(10, "executions"))

    def ask(executor, index):
        try:
            wanted = GramRequest(Fidelity(), ZZ, ROWS[5 * index : 5 * index + 10], None, 50)
            outcomes[index] = executor.meter(runs[index]).grams("kernel", [wanted])[0].values.shape
        except Paused:
            outcomes[index] = "paused"

    with Scheduler(store, backend, gather_seconds=2) as scheduler:
        executor = Executor(scheduler, MeasureOptions(), backend.device(), 0)
        threads = [threading.Thread(target=ask, args=(executor, index)) for index in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    (job,) = backend.jobs
    assert outcomes == {0: (10, 10), 1: (10, 10), 2: "paused"}
    assert entries_bought(store) == 45 + 45 - 10
    assert sum(store.ledger.usage(run.id).executions for run in runs) == executions(job)


def test_a_mirrored_program_with_another_summary_condemns_no_tile(store):
    backend = Recording()
    program = replace(overlap_program(ZZ, backend.device()), summary=Summary.MARGINALS)
    angles = np.random.default_rng(0).normal(size=(2, len(program.angles)))
    with Scheduler(store, backend) as scheduler:
        request = Request(program, angles, np.array([[0, 1], [1, 0]]), 100, tiles=1)
        (coverage,) = scheduler.measure(store.runs.create("kernel", {}, "running"), "kernel", [request])
    assert len(backend.jobs) == 1 and coverage.samples[0].counts.shape == (2, 4)
