import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import qasm3, qpy
from qiskit.quantum_info import Statevector

from qkhw.data import Scaling
from qkhw.kernels.fidelity import Fidelity, exact_gram
from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.report.export import export_run
from qkhw.report.export.circuits import standalone_circuit
from qkhw.runs import load_spec
from qkhw.runs.model import Model
from qkhw.search import Candidate
from qkhw.store import Store

SMALL_EXACT_RUN = ("run", "moons", "--backend", "exact", "--train", 10, "--validation", 10)


@pytest.fixture(scope="module")
def exported(hostile_run, hostile_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    with Store(hostile_store) as store:
        export_run(hostile_run, store, folder)
    return folder


def qiskit_gram(circuit, rows):
    states = np.array([Statevector(circuit.assign_parameters(row)).data for row in rows])
    return np.abs(states.conj() @ states.T) ** 2


@pytest.mark.parametrize(("member", "name"), [(0, "circuit"), (1, "circuit_2")])
def test_circuits_give_each_members_kernel_on_unscaled_rows(hostile_run, exported, member, name):
    rows, candidate = np.load(exported / "gram.npz")["X"][:6], hostile_run.model.members[member].candidate
    with (exported / f"{name}.qpy").open("rb") as stream:
        circuits = [qpy.load(stream)[0], qasm3.load(exported / f"{name}.qasm")]
    for circuit in circuits:
        assert qiskit_gram(circuit, rows) == pytest.approx(
            exact_gram(candidate.feature_map, candidate.inputs(rows)), abs=1e-7
        )
    assert circuits[0].metadata["features"] == list(hostile_run.inputs.data.features)


@pytest.mark.parametrize("name", ["circuit.qasm", "circuit.qpy"])
def test_a_circuit_trains_again_with_the_same_kernel(qkhw, exported, name):
    again = ("--feature-map", exported / name, "--scaling", "none", "--backend", "exact", "--ensemble", 1)
    qkhw("run", exported / "job.toml", *again)
    qkhw("export", "-o", "again")
    assert np.load("again/gram.npz")["exact"] == pytest.approx(
        np.load(exported / "gram.npz")["exact"], abs=1e-7
    )


@pytest.mark.parametrize(
    ("centre", "spread", "built_in"),
    [(0, 1, True), (2000, 5, True), (1e7, 1, False), (0, 1e20, False), (0, 1e-20, False)],
)
def test_scaling_is_built_in_only_where_it_stays_accurate(centre, spread, built_in):
    a, c = Angle.feature(0), Angle.feature(2)  # feature 1 is unused
    gates = (Gate("ry", (0,), a), Gate("rxy", (1, 0), a * c + 1), Gate("cz", (0, 1)), Gate("rx", (1,), c))
    rows = np.random.default_rng(0).normal(centre, spread, (5, 3))
    candidate = Candidate(Fidelity(), FeatureMap(2, 3, gates), Scaling.fit("pi", rows), "bic")
    circuit, scaling = standalone_circuit(candidate, rows)
    wanted = pytest.approx(exact_gram(candidate.feature_map, candidate.inputs(rows)), abs=1e-7)
    assert (scaling.name == "none") == built_in
    assert qiskit_gram(circuit, scaling.apply(rows)) == wanted
    assert exact_gram(from_qiskit(circuit), scaling.apply(rows)) == wanted


def test_files_hold_what_the_run_found(hostile_run, exported):
    assert Model.load(exported / "model.json").to_json() == hostile_run.model.to_json()
    assert json.loads((exported / "result.json").read_text()) == hostile_run.result
    assert load_spec(exported / "job.toml").model_dump() == hostile_run.inputs.spec.model_dump()
    for name in ("exact", "raw", "mitigated", "standard_errors", "repaired"):
        assert np.array_equal(np.load(exported / "gram.npz")[name], hostile_run.matrices[name])
        assert np.loadtxt(exported / f"gram_{name}.csv", delimiter=",") == pytest.approx(
            hostile_run.matrices[name]
        )
    test = pd.read_csv(exported / "test_predictions.csv")
    assert (test.label == test.prediction).mean() == pytest.approx(hostile_run.result["test"]["accuracy"])
    candidates = pd.read_csv(exported / "candidates.csv")
    assert candidates.bic[0] == pytest.approx(hostile_run.result["validation"]["bic"])
    assert candidates.table.value_counts().to_dict() == {
        "finalists": len(hostile_run.ranking),
        "trade_off": len(hostile_run.exploration.front),
        "history": len(hostile_run.exploration.history),
    }


@pytest.mark.parametrize("name", ["test_predictions.csv", "gram_rows.csv"])
def test_names_are_no_formulas(exported, name):
    table = pd.read_csv(exported / name)
    assert table.columns[0] == "<script>alert(1)</script>"
    assert table.columns[1].startswith("'=$x$")
    assert set(table.label) == {"'=1+1", "</svg><img src=x>", r"$\frac$ 温度"}


def test_an_export_replaces_an_earlier_one_and_nothing_else(qkhw, hostile_store):
    qkhw("export", "--store", hostile_store, "-o", "out")
    Path("out/notes.txt").write_text("mine")
    qkhw(*SMALL_EXACT_RUN, "--feature-map", "z")
    written = set(map(Path, qkhw("export", "-o", "out").stdout.splitlines()))
    assert set(Path("out").iterdir()) == written | {Path("out/notes.txt")}
    assert not {Path("out/gram_raw.csv"), Path("out/circuit_2.qasm")} & written

    Path("out/job.toml").write_text("seed = 7")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert "job.toml" in qkhw("export", "--store", hostile_store, "-o", "out", status=2).stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    ("command", "output"), [("export", "."), ("export", "model.json"), ("report", "model.json")]
)
def test_a_users_file_is_kept(qkhw, hostile_store, command, output):
    Path("model.json").write_text("mine")
    (line,) = qkhw(command, "--store", hostile_store, "-o", output, status=2).stderr.splitlines()
    assert "model.json" in line
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize("command", ["export", "report"])
def test_only_a_finished_run_will_do(qkhw, command):
    queued = qkhw("submit", *SMALL_EXACT_RUN[1:]).stdout.strip()
    assert "no finished run" in qkhw(command, status=2).stderr
    assert "queued" in qkhw(command, queued, status=2).stderr
