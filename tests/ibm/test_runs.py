"""Whole runs through the command line on a service that behaves."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import qpy
from qiskit.circuit.library import zz_feature_map

from qkhw import QuantumKernel
from qkhw.maps.qiskit_io import to_qiskit
from qkhw.runs.finished import FinishedRun
from qkhw.store import Store
from tests.ibm.commands import (
    BUDGET,
    DATA,
    FIXED_MAP,
    SEARCH,
    assert_books_agree,
    qkhw,
    qkhw_json,
    write_table,
)


def finished(result):
    with Store() as store:
        return FinishedRun.load(store, result["run_id"])


def z_scores(first, second):
    """Of the difference between two runs' matrices, entry by entry."""
    between = np.triu_indices(len(first.matrices["raw"]), 1)
    spread = np.hypot(first.matrices["standard_errors"], second.matrices["standard_errors"])
    return (first.matrices["mitigated"] - second.matrices["mitigated"])[between] / spread[between]


@pytest.mark.parametrize("name", ["ibm_smallcz", "ibm_smallecr"])
@pytest.mark.slow(but="cz")
def test_a_search_agrees_with_its_dry_run_and_its_plan(standin, name):
    # Classes that only the product of the features tells apart.
    points = np.random.default_rng(0).uniform(-1, 1, (30, 2))
    rows = np.column_stack([points, points.prod(axis=1) > 0])
    np.savetxt("table.csv", rows, "%.4g", ",", header="a,b,label", comments="")
    search = [*SEARCH, "--backend", name, *BUDGET]
    plan = qkhw_json("plan", *search)
    assert not standin.ledger.jobs
    result = qkhw_json("run", *search)
    assert_books_agree(result, standin.ledger)
    assert standin.ledger.billed == pytest.approx(plan["qpu_seconds"], rel=0.25)

    snapshot = qkhw("calibration", "save", name).stdout.strip()
    measured, dry = finished(result), finished(qkhw_json("run", *search, "--backend", snapshot))
    assert measured.exploration.to_json() == dry.exploration.to_json()
    # Shot noise may crown another finalist in the dry run, so its snapshot measures the real winner.
    winner = measured.model.members[0].candidate
    kernel = QuantumKernel(to_qiskit(winner.feature_map), backend=snapshot, shots=100_000)
    expected = kernel.evaluate(winner.inputs(measured.inputs.known.X))
    # An entry that happens to read 0 or 1 in every shot understates its own error.
    # Rescaling takes noise's own share off an entry near 0, and is unsure by as much as that share's counts.
    chances = expected.clip(1 - result["backend"]["diagonal"], 1)
    binomial = np.sqrt(chances * (1 - chances) / result["backend"]["shots"])
    between = np.triu_indices(len(expected), 1)
    spread = np.maximum(measured.matrices["standard_errors"], binomial)[between]
    scores = (measured.matrices["mitigated"] - expected)[between] / spread
    assert np.sqrt(np.mean(scores**2)) < 1.4 and np.abs(scores).max() < 5


@pytest.mark.parametrize("name", ["ibm_smallcz", "ibm_smallecr"])
@pytest.mark.slow
def test_an_entangling_map_with_folded_and_readout_circuits_agrees_with_its_dry_run(standin, name):
    options = [*FIXED_MAP, "--backend", name, "--shots", 256, "--mitigation", "readout,rescale,zne", *BUDGET]
    result = qkhw_json("run", *options)
    assert_books_agree(result, standin.ledger)
    snapshot = qkhw("calibration", "save", name).stdout.strip()
    scores = z_scores(finished(result), finished(qkhw_json("run", *options, "--backend", snapshot)))
    assert np.sqrt(np.mean(scores**2)) < 1.4
    items = standin.ledger.jobs[0].program.items
    entanglers = sorted(sum(len(step.qubits) == 2 for step in item.steps) for item in items)
    assert entanglers == [0, entanglers[1], 3 * entanglers[1]]


def test_a_twirled_and_decoupled_run_stays_within_a_budget_of_executions(standin):
    options = [*FIXED_MAP, "--tiles", 4, "--shots", 10, "--twirling", "--decoupling"]
    planned = qkhw_json("plan", *options)["executions"]
    result = qkhw_json("run", *options, "--budget", planned)
    assert_books_agree(result, standin.ledger)
    assert standin.ledger.executions == planned
    assert all(item.twirled for job in standin.ledger.jobs for item in job.program.items)


def test_a_second_run_buys_nothing_until_the_counts_are_too_old(standin):
    first = qkhw_json("run", *FIXED_MAP, *BUDGET)
    again = qkhw_json("run", *FIXED_MAP)
    assert (again["usage"]["jobs"], again["test"]) == (0, first["test"])
    assert qkhw_json("plan", *FIXED_MAP, "--max-age", "0s")["jobs"] == len(standin.ledger.jobs)


def test_entries_of_a_bad_tile_are_measured_again_elsewhere(standin):
    options = [*FIXED_MAP, "--shots", 512]
    snapshot = qkhw("calibration", "save", "ibm_smallcz").stdout.strip()
    dry = qkhw_json("run", *options, "--backend", snapshot)
    bad_qubit = dry["backend"]["tiles"][3][1]
    standin.chips["ibm_smallcz"].bad_qubits = {bad_qubit}
    result = qkhw_json("run", *options, *BUDGET)
    assert_books_agree(result, standin.ledger)
    used = [bad_qubit in job.program.items[0].measured for job in standin.ledger.jobs]
    assert used == [True, False, False]
    assert np.abs(z_scores(finished(result), finished(dry))).max() < 4.5


@pytest.mark.parametrize("crosstalk", [0.0, 0.05])
@pytest.mark.slow
def test_the_crosstalk_check_tells_packed_from_solitary_tiles(standin, crosstalk):
    standin.chips["ibm_smallcz"].crosstalk = crosstalk
    findings = qkhw_json("calibration", "crosstalk", "ibm_smallcz", *BUDGET)
    assert findings["crosstalk"] is (crosstalk > 0)
    assert standin.ledger.billed < 15


@pytest.mark.slow
def test_a_forty_qubit_map_is_planned_and_sent_without_being_simulated(standin):
    write_table(rows=10, features=40)
    circuit = zz_feature_map(40, reps=1, entanglement="linear")
    with Path("wide.qpy").open("wb") as stream:
        qpy.dump(circuit, stream)
    options = [*DATA, "--backend", "ibm_fez", "--feature-map", "wide.qpy", "--qubits", 40, "--shots", 16]
    options += ["--scaling", "unit", "--train", 4, "--validation", 2]
    plan = qkhw_json("plan", *options)
    result = qkhw_json("run", *options, *BUDGET)
    assert_books_agree(result, standin.ledger)
    assert standin.ledger.executions == plan["executions"]
    assert len(standin.ledger.jobs[0].program.items[0].measured) % 40 == 0


def test_devices_and_their_calibration_are_shown():
    assert [each["name"] for each in qkhw_json("backends", "--ibm")["backends"]][:2] == [
        "ibm_fez",
        "ibm_smallcz",
    ]
    assert "ecr" in qkhw("calibration", "show", "ibm_smallecr").stdout


def test_states_are_measured_exported_and_set_beside_a_dry_run(standin):
    words = [
        *DATA,
        "--feature-map",
        "zz",
        "--scaling",
        "unit",
        "--shots",
        "256",
        "--method",
        "states",
        *BUDGET,
    ]
    result = qkhw_json("run", *words)
    assert_books_agree(result, standin.ledger, 60)
    distances = result["backend"]["distances"]
    assert distances["measured_from_exact"]["mitigated"] < 2 * result["backend"]["standard_error"] < 0.06
    assert distances["measured_from_exact"]["raw"] == pytest.approx(
        distances["rehearsed_from_exact"]["raw"], rel=0.7
    )
    assert distances["measured_from_rehearsed"]["mitigated"] < 3 * result["backend"]["standard_error"]
    assert qkhw_json("run", *words)["usage"]["executions"] == 0
    qkhw("export", result["run_id"], "-o", "out")
    assert "state in a Pauli basis" in Path("out/outcomes.csv").read_text()
    assert np.load("out/outcomes.npz")["0_table_rows"].max() >= 0
