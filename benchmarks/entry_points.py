"""Every command and Python entry point, for each kernel, method and task, on a small and a large table."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.commands import cost
from benchmarks.harness import print_rows

KINDS = {
    "overlap": {},
    "states": {"method": "states"},
    "local": {"kernel": "local"},
    "projected": {"kernel": "projected"},
}
SIZES = {"small": (240, 3), "large": (3000, 12)}  # rows and features
PYTHON = """
import json, sys, time, pandas, qkhw
from benchmarks.workloads import two_layers
table, task, options = pandas.read_csv(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
X, y = table.iloc[:, :-1].to_numpy(), table["label"].to_numpy()
estimator = qkhw.QuantumKernelSVC if task == "classification" else qkhw.QuantumKernelRegressor
model, circuit, times = estimator(**options), two_layers(X.shape[1]), [time.perf_counter()]
for step in (
    lambda: model.fit(X[:200], y[:200]),
    lambda: model.predict(X[200:]),
    lambda: qkhw.QuantumKernel(circuit, "exact", **options).evaluate(X[:1000] / 4),
):
    step()
    times.append(time.perf_counter())
print(json.dumps([later - earlier for earlier, later in zip(times, times[1:])]))
"""


def write_table(path, task, rows, features, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)).round(6)
    y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] + rng.normal(scale=0.2, size=rows)
    pd.DataFrame(X).add_prefix("x").assign(label=y > 0 if task == "classification" else y).to_csv(
        path, index=False
    )


def timings(folder, task, options):
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    table = ["table.csv", "--task", task, *flags]
    commands = {
        "plan": ["plan", *table],
        "run": ["run", *table, "--name", "it"],
        "predict": ["predict", "it", "table.csv"],
        "report": ["report", "it"],
        "export": ["export", "it"],
    }
    costs = {name: cost(folder, *words, "--store", "store") for name, words in commands.items()}
    script = [sys.executable, "-c", PYTHON, folder / "table.csv", task, json.dumps(options)]
    in_python = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    return (
        {f"`{name}`": seconds for name, (seconds, _) in costs.items()}
        | {"Peak MB": max(megabytes for _, megabytes in costs.values())}
        | dict(zip(("`.fit`", "`.predict`", "`.evaluate`"), in_python, strict=True))
    )


def rows(seed, kinds):
    for size, shape in SIZES.items():
        for task in ("classification", "regression"):
            for kind in kinds:
                with tempfile.TemporaryDirectory() as folder:
                    write_table(Path(folder, "table.csv"), task, *shape, seed)
                    yield {"Table": size, "Task": task, "Kernel": kind} | timings(
                        Path(folder), task, KINDS[kind]
                    )


@click.command(help=__doc__)
@click.option("--seed", default=0, help="Of the tables.")
@click.argument("kinds", nargs=-1, type=click.Choice(list(KINDS)))
def main(seed, kinds):
    print_rows(rows(seed, kinds or KINDS))


if __name__ == "__main__":
    main()
