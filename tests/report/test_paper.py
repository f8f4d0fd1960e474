"""The export's material for a paper."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

from qkhw.report.paper.results import latex_text


@pytest.mark.in_full
def test_an_export_leads_back_to_the_table_and_agrees_with_the_result(qkhw):
    X, y = make_friedman1(80, 5, random_state=0)
    table = pd.DataFrame(X[:, 3:], columns=["a", "b"]).assign(y=y).round(6)
    table.loc[3, "y"] = None
    Path(name := "50%_of $\\input{x} & co.csv").write_text("A title\n\n" + table.to_csv(index=False))
    options = ("--task", "regression", "--feature-map", "zz", "--method", "states", "--mitigation", "readout")
    result = qkhw("run", name, *options, "--seed", 5, "--json")
    qkhw("export", "--output", "out")
    tested, known = (pd.read_csv(f"out/{each}.csv") for each in ("test_predictions", "gram_rows"))
    for rows in (tested, known):
        np.testing.assert_allclose(table.y[rows.source_row - 4], rows.label)
    results = pd.read_csv("out/results.csv", index_col="model").r2
    assert results["quantum kernel"] == pytest.approx(r2_score(tested.label, tested.prediction))
    assert results["random forest"] == pytest.approx(r2_score(tested.label, tested.baseline_forest))
    for kind, each in result["baselines"].items():
        assert each["r2"] == pytest.approx(r2_score(tested.label, tested[f"baseline_{kind}"]))

    assert r"50\%\_of \$\textbackslash{}input\{x\} \& co.csv" in Path("out/results.tex").read_text("utf-8")
    methods, listed, notes = Path("out/methods.txt").read_text("utf-8").split("\n\n")
    assert "Dropped 1 row with no label" in notes
    for fact in (name, "the seed 5", f"had {result['backend']['shots']:,} shots", "No quantum hardware"):
        assert fact in methods
    assert "rescaling" not in methods and "search" not in methods
    cited = set(re.findall(r"\[\d+\]", methods))
    assert len(cited) == len(listed.splitlines()) == Path("out/references.bib").read_text("utf-8").count("@")

    figures = {path.stem.removeprefix("figure_"): path.read_bytes() for path in Path("out").glob("*.pdf")}
    assert set(figures) == {"errors", "gram", "spectrum", "concentration", "chip", "circuit"}
    assert all(each.startswith(b"%PDF") and b"/Type3" not in each for each in figures.values())
    matrices = np.load("out/diagnostics.npz")
    np.testing.assert_allclose(matrices["quantum"], np.load("out/gram.npz")["exact"], atol=1e-9)
    stored = json.loads(Path("out/result.json").read_text("utf-8"))["diagnostics"]["laplace"]["concentration"]
    assert stored["mean"] == pytest.approx(matrices["laplace"][~np.eye(len(known), dtype=bool)].mean())


def test_latex_gets_no_command_from_a_user():
    escaped = latex_text("a\n\n\\def\\x{^^5c} ~ #1 <b>--|")
    assert not re.search(r"[\\{}^~#<>|\n]|--", re.sub(r"\\text[a-z]+\{\}|\\[{}#]|-\{\}", "", escaped))
