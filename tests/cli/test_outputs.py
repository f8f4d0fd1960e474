"""No command replaces a file that qkhw did not write, and none spends before it knows that it can write."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_moons

from qkhw import InputError, QuantumKernelSVC

FIXED = ("--feature-map", "z", "--train", 10, "--validation", 10)
STUDY = ("study", "shots", "table.csv", *FIXED, "--values", 8, "--repeats", 1, "--workers", 1)


@pytest.fixture
def run(qkhw):
    np.savetxt(
        "table.csv", np.column_stack(make_moons(40, random_state=0)), "%.3g", ",", header="a,b,y", comments=""
    )
    return qkhw("run", "table.csv", *FIXED, "--json")["run_id"]


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (("predict", "RUN", "table.csv", "-o", "out/mine.csv"), "mine.csv"),
        (("report", "-o", "out/mine.html"), "mine.html"),
        (("export", "-o", "out"), "result.json"),
        (("calibration", "save", "fake_manila", "-o", "out/mine.json"), "mine.json"),
        ((*STUDY, "-o", "out"), "cells.csv"),
    ],
)
@pytest.mark.slow(but="mine.csv|result.json")
def test_only_qkhws_own_untouched_files_are_replaced_unasked(qkhw, run, words, file):
    words, path = [run if word == "RUN" else word for word in words], Path("out", file)
    qkhw(*words)
    qkhw(*words)
    path.write_text(edited := path.read_text() + "my notes\n")
    before = {each: each.read_bytes() for each in path.parent.iterdir()}
    assert "--overwrite" in qkhw(*words, status=2).stderr
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == before
    qkhw(*words, "--overwrite")
    assert path.read_text() != edited


@pytest.mark.parametrize("told", [(), ("--overwrite",)])
def test_an_input_is_never_replaced(qkhw, run, told):
    table = Path("table.csv").read_bytes()
    Path("link.csv").symlink_to("table.csv")
    qkhw(*STUDY, "-o", ".", *told, status=2)
    qkhw("predict", run, "table.csv", "-o", "link.csv", *told, status=2)
    assert Path("table.csv").read_bytes() == table


def test_an_output_that_cannot_be_written_is_found_before_spending(qkhw, run):
    runs = len(qkhw("status", "--json")["runs"])
    assert "cannot write" in qkhw("predict", run, "table.csv", "-o", "table.csv/p.csv", status=2).stderr
    assert len(qkhw("status", "--json")["runs"]) == runs
    qkhw("predict", run, "table.csv", "-o", "missing/p.csv")
    assert len(Path("missing/p.csv").read_text().splitlines()) == 41
    qkhw("predict", run, "table.csv", "-o", "/dev/null")


def test_predict_tells_of_rows_that_get_no_prediction_and_writes_no_false_workbook(qkhw, run):
    Path("new.csv").write_text("a,b\n0.5,0.1\n,\n0.2,0.3\n0.4,0.4\n\n")
    assert "blank rows at line 3. These get no prediction" in qkhw("predict", run, "new.csv").stderr
    assert "are CSV" in qkhw("predict", run, "new.csv", "-o", "p.xlsx", status=2).stderr


def test_saving_a_model_follows_the_same_rule(tmp_path):
    model, path = QuantumKernelSVC(feature_map="z").fit(*make_moons(20, random_state=0)), tmp_path / "mine"
    path.write_text("notes")
    with pytest.raises(InputError, match="no model"):
        model.save(path)
    model.save(path, overwrite=True)
    model.save(path)
    assert len(QuantumKernelSVC.load(path).classes_) == 2


def test_an_exported_job_file_runs_from_anywhere_and_tells_if_its_data_changed(qkhw, run, monkeypatch):
    first, table = qkhw("status", run, "--json"), Path("table.csv").absolute()
    qkhw("export", "-o", "out")
    monkeypatch.chdir("out")
    again = qkhw("run", "job.toml", "--json")
    assert (again["test"], again["data"]["notes"]) == (first["test"], first["data"]["notes"])
    table.write_text(table.read_text() + "0.5,0.5,1\n")
    assert "data differ" in qkhw("run", "job.toml").stderr
    shutil.copy(table, "other.csv")
    assert "data differ" not in qkhw("run", "other.csv", *FIXED).stderr


def test_an_exported_circuit_of_twelve_features_binds_by_position(qkhw):
    from qiskit import qasm3

    from tests.circuits import qiskit_gram

    rows = np.random.default_rng(0).normal(size=(60, 12)) * np.arange(1, 13)
    np.savetxt("wide.csv", np.column_stack([rows, rows[:, 10] > 0]), "%.4g", ",")
    qkhw("run", "wide.csv", "--backend", "exact", "--effort", 0.05)
    qkhw("export", "-o", "out")
    circuit, stored = qasm3.load("out/circuit.qasm"), np.load("out/gram.npz")
    found = qiskit_gram(circuit, stored["X"][:6], circuit.parameters)
    assert found == pytest.approx(stored["exact"][:6, :6], abs=1e-7)
