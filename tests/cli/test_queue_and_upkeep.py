import csv
import io
import json

import numpy as np
import pytest
from sklearn.datasets import make_moons

FIXED = ("--feature-map", "z", "--train", 20, "--validation", 20)


@pytest.fixture
def table(tmp_path):
    X, y = make_moons(120, noise=0.1, random_state=0)
    lines = [f"{a:.4f},{b:.4f},{['no', '=1+1'][label]}" for (a, b), label in zip(X, y, strict=True)]
    (tmp_path / "table.csv").write_text("\n".join(["a,b,kind", *lines]))
    return tmp_path / "table.csv"


def test_a_queued_run_outlives_its_file_and_a_cancelled_one_is_not_served(qkhw, table):
    kept, dropped = (qkhw("submit", table, *FIXED, "--seed", seed).stdout.strip() for seed in (0, 1))
    direct = qkhw("run", table, *FIXED, "--store", "other", "--json")
    table.unlink()
    qkhw("cancel", dropped[:6])
    qkhw("worker", "--until-idle")
    states = {run["run_id"]: run["state"] for run in qkhw("status", "--json")["runs"]}
    assert states == {kept: "done", dropped: "cancelled"}
    assert qkhw("status", kept, "--json")["test"] == direct["test"]
    assert kept in qkhw("status", kept, "--watch").stdout
    assert "cancelled" in qkhw("resume", dropped, status=2).stderr


def test_predictions_match_columns_by_name_and_keep_labels_as_text(qkhw, table, tmp_path):
    run = qkhw("run", table, *FIXED, "--json")["run_id"]
    rows = list(csv.DictReader(table.open()))
    (tmp_path / "new.csv").write_text("\n".join(["note;b;a", *(f"x;{row['b']};{row['a']}" for row in rows)]))
    for backend in ((), ("--backend", "exact")):
        found = list(
            csv.DictReader(io.StringIO(qkhw("predict", run, "new.csv", "--probabilities", *backend).stdout))
        )
        assert {row["prediction"] for row in found} == {"no", "'=1+1"}
        assert (
            np.mean(
                [new["prediction"].lstrip("'") == old["kind"] for new, old in zip(found, rows, strict=True)]
            )
            > 0.8
        )
    assert (
        "nothing was sent" in qkhw("predict", run, "new.csv", "--shots", 999, "--budget", 10, status=3).stderr
    )
    assert "overwrite" in qkhw("predict", run, "new.csv", "-o", "new.csv", status=2).stderr
    assert "not a qkhw model" in qkhw("predict", table, "new.csv", status=2).stderr


def test_a_saved_snapshot_is_a_backend(qkhw, tmp_path):
    saved = tmp_path / qkhw("calibration", "save", "fake_manila").stdout.strip()
    shown = qkhw("calibration", "show", saved.stem, "--json")
    assert (shown["qubits"], shown["tiles"]["4 qubits"], json.loads(saved.read_text())["format"]) == (5, 1, 1)
    from_file, bundled = (qkhw("run", *FIXED, "--backend", name, "--json") for name in (saved, "fake_manila"))
    assert from_file["test"] == bundled["test"]
    assert {f"calibration/{saved.name}", "fake_fez"} <= {
        each["name"] for each in qkhw("backends", "--json")["backends"]
    }


def test_the_crosstalk_check_finds_none_where_there_is_none(qkhw):
    assert qkhw("calibration", "crosstalk", "--json")["crosstalk"] is False


def test_pruning_asks_before_paid_counts_go_and_keeps_the_run(qkhw, store):
    def entries():
        return sum(each["entries"] for each in qkhw("cache", "info", "--json")["backends"])

    qkhw("run", *FIXED)
    store.change("UPDATE jobs SET paid = 1")
    run, held = qkhw("resume", "--json"), entries()
    qkhw("cache", "prune")
    qkhw("cache", "prune", "--paid", "--yes", "--older-than", "1h")
    qkhw("cache", "prune", "--paid", status=2)
    assert entries() == held > 0
    qkhw("cache", "prune", "--paid", "--yes")
    assert entries() == 0
    assert qkhw("resume", run["run_id"], "--json") == run
