"""Time and peak memory of whole commands, each with an empty store, and how they grow with the rows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.harness import folder_argument, print_rows, timed
from qkhw.store import Store


def cost(folder, *arguments):
    """Seconds and megabytes."""

    def run():
        command = [sys.executable, "-m", "qkhw", *map(str, arguments)]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

    return timed(run)


def write_table(path, rows, features=4):
    X = np.random.default_rng(rows).normal(size=(rows, features)).round(6)
    table = pd.DataFrame(X).add_prefix("x").assign(label=np.sin(X[:, 0] * X[:, 1]) + X[:, 2] > 0)
    table.to_csv(path, index=False)


def commands(folder, data):
    yield "`qkhw --help`", ["--help"]
    yield "`qkhw run`", ["run", "--store", "moons"]
    yield "`qkhw status`", ["status", "--store", "moons"]
    yield "`qkhw run perovskites.csv`", ["run", data.absolute() / "perovskites.csv", "--store", "perovskites"]
    study = ["study", "shots", data.absolute() / "perovskites.csv", "--feature-map", "zz"]
    yield "`study shots`, 6 × 10, ZZ map on perovskites", [*study, "--store", "study"]
    write_table(folder / "wide.csv", 100_000, 99)
    yield "`run`, 100,000 rows × 100 columns", ["run", "wide.csv", "--store", "wide"]
    for rows in (100, 1000):
        write_table(folder / f"{rows}.csv", rows + 200)
        split = ["run", f"{rows}.csv", "--train", rows, "--validation", 100, "--split", "stratified"]
        yield f"A search, {rows:,} training rows", [*split, "--store", f"search-{rows}"]
        yield f"The Z map, {rows:,} training rows", [*split, "--feature-map", "z", "--store", f"z-{rows}"]
    store = ["--store", "search-100"]
    with Store(folder / store[1]) as opened:
        run = opened.runs.all()[0].id
    for rows in (10_000, 100_000):
        write_table(folder / f"{rows}.csv", rows)
        for backend in ("exact", "fake_fez"):
            yield (
                f"`predict`, {rows:,} rows, `{backend}`",
                ["predict", run, f"{rows}.csv", "--backend", backend, *store],
            )


@click.command(help=__doc__)
@folder_argument
def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        cost(scratch, "run", "--effort", 0.1, "--store", "warm")  # so that numba has compiled its loops
        print_rows(
            {"Command": name} | dict(zip(("Seconds", "Peak MB"), cost(scratch, *arguments), strict=True))
            for name, arguments in commands(Path(scratch), folder)
        )


if __name__ == "__main__":
    main()
