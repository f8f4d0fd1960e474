"""How often a run's 95% interval holds its model's true balanced accuracy, on generated tables."""

import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from benchmarks.harness import print_rows
from qkhw.kernels import ExactMeter
from qkhw.runs import load_spec, run
from qkhw.runs.finished import FinishedRun
from qkhw.store import Store

TRUTH_ROWS = 20_000


def individuals(rng, count, rows_each=1, spread=0.0, positives=0.5):
    """Each has a label, a place that tells something of it, and rows scattered round that place."""
    y = rng.permutation(count) < positives * count
    places = rng.normal(size=(count, 2)) + 1.2 * y[:, None]
    X = np.repeat(places, rows_each, axis=0) + spread * rng.normal(size=(count * rows_each, 2))
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": np.repeat(y, rows_each).astype(int)})


def copies(rng):
    return individuals(rng, 60, 9), individuals(rng, TRUTH_ROWS)


def groups(rng):
    table = individuals(rng, 30, 20, spread=0.3)
    table.insert(0, "patient_id", np.repeat(np.arange(30), 20))
    return table, individuals(rng, TRUTH_ROWS, spread=0.3)


def rare_positives(rng):
    return individuals(rng, 2000, positives=0.01), individuals(rng, TRUTH_ROWS)


TABLES = {
    "60 rows, 9 times each": copies,
    "30 patients of 20 rows": groups,
    "1% positives in 2,000": rare_positives,
}


def trial(make, seed):
    table, fresh = make(np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(path := Path(scratch) / "table.csv", index=False)
        result = run(load_spec(path, backend="exact", effort=0.05, seed=seed, store=scratch))
        with Store(scratch) as store:
            model = FinishedRun.load(store, result["run_id"]).model
    votes = model.predict(model.preprocessor.transform(fresh), ExactMeter())
    truth = balanced_accuracy_score(fresh.label, votes.outputs.argmax(axis=1))
    low, high = result["test"]["interval"]
    return low <= truth <= high, high - low


def row(name, trials):
    covered, widths = np.array([trial(TABLES[name], seed) for seed in range(trials)]).T
    error = np.sqrt(covered.var() / trials)
    return {"Table": name, "Covered": f"{covered.mean():.1%} ± {error:.1%}", "Mean width": widths.mean()}


@click.command(help=__doc__)
@click.option("--trials", default=200, type=click.IntRange(1))
def main(trials):
    print_rows(row(name, trials) for name in TABLES)


if __name__ == "__main__":
    main()
