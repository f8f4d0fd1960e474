from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RUN = ("adhoc", "--feature-map", "zz", "--scaling", "none", "--train", 25, "--validation", 25)
SPLITS = ("study", "splits", *RUN)


@pytest.mark.slow
def test_each_split_is_the_run_with_its_seed_and_is_kept(qkhw):
    qkhw(*SPLITS, "--seed", 3, "--repeats", 2, "--workers", 1)
    study = qkhw(*SPLITS, "--seed", 3, "--repeats", 4, "--workers", 1, "--json")
    run, cell, comparison = qkhw("run", *RUN, "--seed", 5, "--json"), study["cells"][2], study["comparison"]
    assert study["reused_cells"] == 2 and comparison.keys() == run["comparison"].keys()
    assert cell["test"].items() <= run["test"].items() and cell["ablation"] == run["ablation"]
    assert comparison["verdict"] == study["ablation"]["gain"]["verdict"] == "better"
    cells = pd.read_csv("study-splits/cells.csv")
    lead = cells.balanced_accuracy - cells[f"{comparison['against']}_balanced_accuracy"]
    assert (
        comparison["difference"] == pytest.approx(lead.mean()) and comparison["standard_error"] > lead.sem()
    )
    assert "the seeds 3 to 6" in Path("study-splits/methods.txt").read_text("utf-8")


def test_a_regression_is_searched_anew_in_each_split(qkhw):
    X = np.random.default_rng(0).normal(size=(90, 2))
    np.save("table.npy", np.column_stack([X, X @ [1, 2]]))
    options = ("--task", "regression", "--backend", "exact", "--effort", 0.05, "--repeats", 2, "--workers", 1)
    shown = qkhw("study", "splits", "table.npy", *options).stdout
    assert (
        shown.startswith("Over 2 splits") and "is better" not in shown and "linear ridge regression" in shown
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--repeats", 1), "no spread"),
        (("--split", "ordered"), "same rows"),
        (("--test", "other.csv"), "same rows"),
        (("--backend", "ibm_fez"), "never spend"),
        (("--values", "1,2"), "--repeats"),
        (("--run", "abc"), "has seen"),
    ],
)
def test_what_cannot_be_split_is_refused(qkhw, options, cause):
    assert cause in qkhw(*SPLITS, *options, status=2).stderr
