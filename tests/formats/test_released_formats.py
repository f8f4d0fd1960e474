"""Each numbered folder holds what a release wrote, and is never regenerated.

Its store has a finished search, a finished fixed map, and that fixed map queued again.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from qkhw.runs.inputs import Inputs
from qkhw.store import Store


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def released_files(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("QKHW_STORE", str(tmp_path))
    return int(request.param.name)


@pytest.mark.slow(but="1")
def test_a_model_and_a_stored_run_predict_as_they_did(qkhw):
    search = qkhw("status", "--json")["runs"][0]["run_id"]
    for source in ("model.json", search):
        qkhw("predict", source, "table.csv", "--backend", "exact", "--probabilities", "-o", "now.csv")
        pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv("predictions.csv"), atol=1e-5)
    assert Path(qkhw("report", search).stdout.strip()).exists()


def test_a_queued_run_finishes_on_the_stored_counts(qkhw):
    qkhw("worker", "--until-idle")
    _, earlier, queued = qkhw("status", "--json")["runs"]
    assert queued["test"].items() >= earlier["test"].items()
    assert queued["usage"]["executions"] == 0 < earlier["usage"]["executions"]


def test_a_stored_run_keeps_the_defaults_of_its_release(qkhw, tmp_path, released_files):
    queued = qkhw("status", "--json")["runs"][-1]["run_id"]
    # Since format 2 the default is to decide for each circuit.
    twirling = False if released_files == 1 else None
    with Store(tmp_path) as store:
        assert Inputs.load(store, store.runs.get(queued)).spec.twirling is twirling


def test_a_snapshot_finds_the_counts_that_it_gave(qkhw):
    same_run = ["--train", 8, "--validation", 8, "--feature-map", "zz", "--scaling", "unit", "--shots", 64]
    plan = qkhw("plan", "table.csv", "--backend", "snapshot.json", *same_run, "--json")
    assert plan["cached_entries"] == plan["entries"] > 0


def test_a_decision_of_a_newer_format_is_refused_in_one_line(qkhw, tmp_path):
    queued = qkhw("status", "--json")["runs"][-1]["run_id"]
    with Store(tmp_path) as store:
        store.runs.save(queued, "effort", b'{"format": 99, "value": {}}')
    assert "format 99" in qkhw("resume", queued, status=2).stderr.splitlines()[-1]


def test_a_run_from_before_groups_exports_a_job_file_that_ignores_ids(qkhw, released_files):
    qkhw("export", "-o", "out")
    assert ('group = "none"' in Path("out/job.toml").read_text()) == (released_files == 1)
