"""How often a difference is claimed between two models that are equally good. It should be 5% at most.

In the first table two learners get one feature each, and the features are alike. In the second, the whole
tool runs on labels that nothing can predict.
"""

import json
import subprocess
import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import print_rows
from qkhw.runs import load_spec, run
from qkhw.tasks import TASKS
from qkhw.tasks.differences import difference_over_splits

SPLITS = 10
# Rows, of which known, the classes' shares or none for a regression, and rows in a group.
TABLES = {
    "90 rows": (90, 60, (0.5, 0.5), 1),
    "300 rows": (300, 200, (0.5, 0.5), 1),
    "600 rows": (600, 200, (0.5, 0.5), 1),
    "2,000 rows": (2000, 200, (0.5, 0.5), 1),
    "3% positives in 1,000": (1000, 500, (0.97, 0.03), 1),
    "5 classes in 400": (400, 200, (0.4, 0.2, 0.2, 0.1, 0.1), 1),
    "30 groups of 20": (600, 300, (0.5, 0.5), 20),
    "Regression, 100 rows, heavy tails": (100, 66, (), 1),
    "Regression, 600 rows, heavy tails": (600, 200, (), 1),
}


def table(rng, rows, shares, group_size):
    units = rows // group_size
    y = np.repeat(range(len(shares)), np.multiply(shares, units).round().astype(int))
    y = y if shares else rng.normal(size=units)
    X = 1.5 * y[:, None] + (rng.normal(size=(units, 2)) if shares else rng.standard_t(4, (units, 2)))
    groups = np.arange(units).repeat(group_size)
    return X[groups] + 0.3 * rng.normal(size=(rows, 2)), y[groups], groups


def smooth(x, y, new):
    if y.dtype.kind == "f":
        return np.polyval(np.polyfit(x, y, 1), new)
    return np.abs(new[:, None] - np.bincount(y, x) / np.bincount(y).clip(1)).argmin(axis=1)


def nearest(x, y, new):
    """The nearest neighbour, which changes much with its training rows."""
    order = np.argsort(x)
    return y[order][np.searchsorted((x[order][1:] + x[order][:-1]) / 2, new)]


def claims(job):
    """By a single run of two equally good rules, and by splits with each kind of learner."""
    (rows, known, shares, group_size), seed = job
    rng = np.random.default_rng(seed)
    X, y, groups = table(rng, rows, shares, group_size)
    task = TASKS["classification"](tuple(map(str, shares))) if shares else TASKS["regression"]()

    def split():
        strata, is_known = y[::group_size] * bool(shares), np.zeros(rows // group_size, bool)
        for units in (np.flatnonzero(strata == each) for each in np.unique(strata)):
            is_known[rng.permutation(units)[: round(len(units) * known / rows)]] = True
        return is_known[groups], ~is_known[groups]

    def compared(learner, is_one_rule=False):
        train, test = split()
        answers = (learner(X[train, 0 if is_one_rule else at], y[train], X[test, at]) for at in (0, 1))
        return task.compared(y[test], *answers, groups[test])

    found = [compared(smooth, is_one_rule=True)]
    for learner in (smooth, nearest):
        means, errors, *_ = np.array([compared(learner) for _ in range(SPLITS)]).T
        found.append(difference_over_splits(means, errors, (rows - known) / known))
    return [each.verdict != "level" for each in found]


def claimed_by_the_tool(job):
    command, seed = job
    rng = np.random.default_rng(seed)
    options = {"backend": "exact", "effort": 0.05, "train": 30, "validation": 30}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        np.save(
            path := Path(folder, "noise.npy"),
            np.column_stack([rng.normal(size=(200, 3)), np.arange(200) % 2]),
        )
        if command == "run":
            return run(load_spec(path, store=folder, **options))["comparison"]["verdict"] != "level"
        flags = [f"--{key}={value}" for key, value in (options | {"repeats": 4, "workers": 1}).items()]
        words = [sys.executable, "-m", "qkhw", "study", "splits", path, *flags, "--store", folder, "--json"]
        printed = subprocess.run(words, cwd=folder, check=True, capture_output=True).stdout
        return json.loads(printed)["comparison"]["verdict"] != "level"


def share(found):
    mean = np.mean(found)
    return f"{100 * mean:.1f} ± {100 * np.sqrt(mean * (1 - mean) / len(found)):.1f}"


@click.command(help=__doc__)
@click.option("--first-seed", default=0)
@click.option("--trials", default=2000, type=click.IntRange(1))
@click.option("--runs", default=200, help="Of the whole tool, with a quarter as many studies.")
def main(first_seed, trials, runs):
    columns = ("One run, %", "Splits, a smooth learner, %", "Splits, nearest neighbour, %")
    with Pool(2) as pool:
        print_rows(
            {"Table": name}
            | dict(
                zip(
                    columns,
                    map(
                        share,
                        np.transpose(pool.map(claims, [(sizes, first_seed + at) for at in range(trials)])),
                    ),
                    strict=True,
                )
            )
            for name, sizes in TABLES.items()
        )
        print_rows(
            {
                "Command": command,
                "Trials": count,
                "Claims, %": share(
                    pool.map(claimed_by_the_tool, [(command, first_seed + at) for at in range(count)])
                ),
            }
            for command, count in (("run", runs), ("study splits", runs // 4))
            if count
        )


if __name__ == "__main__":
    main()
