from pathlib import Path

import pandas as pd
import pytest

from qkhw.runs import load_spec
from qkhw.studies import workers
from qkhw.studies.sweeps import SWEEPS, load_study_options

ROWS = ["moons", "--train", 16, "--validation", 16]
FIXED_MAP = [*ROWS, "--feature-map", "zz"]
SHOTS = ["study", "shots", *FIXED_MAP, "--values", "16,256"]
HERE = ["--workers", 1]
JOBS = Path(__file__).parents[2] / "jobs"


def column(study, name):
    return [row[name] for row in study["table"]]


def test_gram_error_falls_with_the_root_of_the_shots_and_repeats_differ(qkhw):
    study = qkhw(*SHOTS, "--repeats", 3, *HERE, "--json")
    few, many = column(study, "gram_error")
    assert few / many == pytest.approx(4, rel=0.25)
    assert len({cell["gram_error"] for cell in study["cells"]}) == len(study["cells"]) == 7
    table = pd.read_csv("study-shots/table.csv")
    assert table["shots"].tolist() == [16, 256]
    assert table["balanced_accuracy"].tolist() == pytest.approx(column(study, "balanced_accuracy"), abs=1e-6)
    assert Path("study-shots/study.png").read_bytes().startswith(b"\x89PNG")


def test_the_references_are_those_of_a_run_on_exact(qkhw):
    options = [*FIXED_MAP, "--scaling", "unit", "--json"]
    study = qkhw("study", "noise", *options, "--values", "0,0.2", "--repeats", 2, *HERE)
    run = qkhw("run", *options, "--backend", "exact")
    assert study["exact"]["balanced_accuracy"] == run["test"]["balanced_accuracy"]
    assert study["rbf"] == run["baselines"]["rbf"]
    quiet, noisy = column(study, "gram_error")
    assert noisy > 1.5 * quiet


@pytest.mark.slow
def test_an_interrupted_study_goes_on_from_its_finished_cells(qkhw, monkeypatch):
    perform, cells = workers.perform, []

    def until_the_fourth_cell(key, task, scratch):
        cells.extend([key] if task.kind == "cell" else [])
        if len(cells) == 4:
            raise KeyboardInterrupt
        return perform(key, task, scratch)

    with monkeypatch.context() as patch:
        patch.setattr(workers, "perform", until_the_fourth_cell)
        assert "same command" in qkhw(*SHOTS, "--repeats", 2, *HERE, status=3).stderr
    resumed = qkhw(*SHOTS, "--repeats", 2, *HERE, "--json")
    fresh = qkhw(*SHOTS, "--repeats", 2, *HERE, "--store", "other", "--json")
    assert (resumed["reused_cells"], fresh["reused_cells"]) == (3, 0)
    assert resumed["cells"] == fresh["cells"]
    assert qkhw(*SHOTS, "--repeats", 3, *HERE, "--json")["reused_cells"] == 5


@pytest.mark.slow
@pytest.mark.in_full
def test_one_process_a_pool_and_a_dask_cluster_give_the_same_table(qkhw):
    from distributed import LocalCluster

    splits = ("study", "splits", *FIXED_MAP, "--backend", "exact", "--repeats", 2)

    def table(name, *where):
        qkhw(*SHOTS, "--repeats", 2, "--store", f"{name}-store", "--output", name, *where)
        qkhw(*splits, "--store", f"{name}-store", "--output", f"{name}/splits", *where)
        return [Path(name, folder, "table.csv").read_bytes() for folder in ("", "splits")]

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        on_cluster = table("cluster", "--cluster", cluster.scheduler_address)
    assert on_cluster == table("pool", "--workers", 2) == table("alone", *HERE)
    assert not list(Path("cluster-store").glob("*.sqlite"))


def test_mitigations_are_compared_at_equal_cost(qkhw):
    values = ["--values", "none,zne,rescale", "--shots", 4096, "--repeats", 1]
    study = qkhw("study", "mitigation", *FIXED_MAP, *values, *HERE, "--json")
    assert max(column(study, "executions")) < 1.05 * min(column(study, "executions"))
    assert "rescale has the least Gram error" in study["answer"]


def test_a_finished_runs_winner_is_studied_on_its_own_rows(qkhw):
    run = qkhw("run", *ROWS, "--effort", 0.2, "--backend", "exact", "--json")
    devices = ["--values", "fake_guadalupe,depolarizing:0", "--repeats", 1]
    study = qkhw("study", "devices", "--run", run["run_id"], *devices, *HERE, "--json")
    assert study["exact"]["balanced_accuracy"] == run["test"]["balanced_accuracy"]
    assert {cell["gate_cost"] for cell in study["cells"]} == {run["model"]["gate_cost"]}
    assert "--train cannot" in qkhw("study", "shots", "--run", run["run_id"], "--train", 9, status=2).stderr


@pytest.mark.parametrize("measure", ["finalists", "all"])
@pytest.mark.slow(but="finalists")
def test_the_whole_search_can_be_studied(qkhw, measure):
    options = ["--values", 64, "--repeats", 2, "--effort", 0.1, "--measure", measure]
    shown = qkhw("study", "shots", *ROWS, *options, *HERE).stdout
    assert "the search (both)" in shown and "tuned RBF" in shown
    assert pd.read_csv("study-shots/cells.csv")["balanced_accuracy"].min() > 0.7


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["shots", "--backend", "ibm_fez"], "never spend"),
        (["devices", "--values", "fake_fez,ibm_fez"], "never spend"),
        (["shots", "--backend", "exact"], "no noise"),
        (["shots", "--shots", 8], "--values"),
        (["shots", "--values", "8,many"], "many"),
        (["shots", "--values", "0"], "shots"),
        (["noise", "--values", "2"], "depolarizing"),
        (["mitigation", "--values", "magic"], "magic"),
        (["shots", "--repeats", 0], "repeats"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(qkhw, words, message):
    (line,) = qkhw("study", *words, *FIXED_MAP, status=2).stderr.splitlines()
    assert message in line and not list(Path().glob("study-*"))


@pytest.mark.parametrize("name", SWEEPS)
def test_each_ready_job_file_sets_its_sweep(name):
    path, sweep = JOBS / f"study-{name}.toml", SWEEPS[name]
    values = sweep.values(load_study_options(sweep.name, str(path), None, None))
    assert len({sweep.setting(load_spec(path), value) for value in values}) == len(values) > 2
