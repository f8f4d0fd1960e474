"""This checkout's time over a released one's, on the work of the speed benchmarks, taking turns in one run.

CHECKOUT is the release's source, as from `git worktree add`. Each figure is the best of its repeats.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.commands import write_table
from benchmarks.grams import EXACT_SIZES, NOISY_ROWS, SHOTS
from benchmarks.harness import folder_argument, print_rows, timed

HERE = Path(__file__).parents[1]
GRAMS = "from benchmarks.grams import _calls, with_qkhw; print(_calls({}, {}, {}, with_qkhw, [{!r}], {})[0])"


def python(checkout, scratch, *arguments):
    environment = os.environ | {"PYTHONPATH": str(checkout), "QKHW_STORE": str(scratch / "store")}
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(
        command, cwd=scratch, env=environment, capture_output=True, text=True, check=True
    ).stdout


def command(name, *arguments, after=()):
    def seconds(checkout, scratch):
        qkhw = partial(python, checkout, scratch, "-m", "qkhw")
        run = [json.loads(qkhw(*after, "--json"))["run_id"]] if after else []
        return {name: timed(qkhw, arguments[0], *run, *arguments[1:])[0]}

    return name, seconds


def grams(name, *settings):
    def seconds(checkout, scratch):
        first, *later = json.loads(python(checkout, scratch, "-c", GRAMS.format(*settings)))
        return {f"{name}, first call": first, f"{name}, later calls": float(np.median(later))}

    return name, seconds


def cache(checkout, scratch):
    rates = re.findall(r"\| ([\d.,]+) \|$", python(checkout, scratch, "-m", "benchmarks.cache"), re.MULTILINE)
    names = ("write", "read", "`estimate`, all cached", "`estimate`, none cached")
    return {
        f"Cache: {name}": 1 / float(rate.replace(",", "")) for name, rate in zip(names, rates, strict=True)
    }


def workloads(data, tables):
    for qubits in (4, 6, 8):
        for tiles, mitigation in ((1, "none"), (None, "rescale")):
            options = {"shots": SHOTS, "tiles": tiles, "mitigation": mitigation}
            yield grams(
                f"Noisy Gram, {qubits} qubits, {tiles or 'all'} tiles",
                qubits,
                NOISY_ROWS,
                4,
                "fake_fez",
                options,
            )
    for qubits, rows in EXACT_SIZES:
        yield grams(f"Exact Gram, {qubits} × {rows:,}", qubits, rows, 12, "exact", {})
    yield "Cache", cache
    perovskites, small = data / "perovskites.csv", ["run", "--effort", 0.1, "--train", 10, "--validation", 10]
    yield command("`--help`", "--help")
    yield command("`status`", "status", after=small)
    yield command("`run`", "run")
    yield command("`run perovskites.csv`", "run", perovskites)
    yield command("The same on `exact`", "run", perovskites, "--backend", "exact")
    for table in ("balance", "bupa", "car", "german", "glass", "vehicle", "wdbc"):
        yield command(
            f"A search on `exact`, `{table}`",
            "run",
            data / f"tables/classification/{table}.csv",
            "--backend",
            "exact",
        )
    yield command("`run perovskites.csv` with `--budget 60s`", "run", perovskites, "--budget", "60s")
    yield command("The published search", "run", tables / "published.toml")
    yield command("`study shots`", "study", "shots", perovskites, "--feature-map", "zz")
    yield command("`run`, 100,000 rows × 100 columns", "run", tables / "wide.csv")
    for rows in (100, 1000):
        split = ["run", tables / f"{rows}.csv", "--train", rows, "--validation", 100, "--split", "stratified"]
        yield command(f"A search, {rows:,} training rows", *split)
        yield command(f"The Z map, {rows:,} training rows", *split, "--feature-map", "z")
    trained = ["run", tables / "100.csv", "--feature-map", "z"]
    for rows, backend in ((10_000, "exact"), (100_000, "exact"), (10_000, "fake_fez"), (100_000, "fake_fez")):
        name = f"`predict`, {rows:,} rows, `{backend}`"
        yield command(name, "predict", tables / f"{rows}.csv", "--backend", backend, after=trained)


def write_tables(data, tables):
    write_table(tables / "wide.csv", 100_000, 99)
    for name, rows in ((100, 300), (1000, 1200), (10_000, 10_000), (100_000, 100_000)):
        write_table(tables / f"{name}.csv", rows)
    shutil.copy(data / "perovskites.csv", tables)
    job = (HERE / "jobs" / "torabian-krems.toml").read_text()
    (tables / "published.toml").write_text(job.replace('"perovskites"', '"perovskites.csv"'))


def compared(seconds, checkout, repeats):
    best = {checkout: {}, HERE: {}}
    for _ in range(repeats):
        for each in best:
            with tempfile.TemporaryDirectory() as scratch:
                for name, found in seconds(each, Path(scratch)).items():
                    best[each][name] = min(found, best[each].get(name, found))
    for name, then in best[checkout].items():
        yield {
            "Work": name,
            "Released, s": then,
            "Now, s": best[HERE][name],
            "Ratio": best[HERE][name] / then,
        }


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@folder_argument
@click.option("--repeats", default=3, type=click.IntRange(1))
@click.option("--only", default="", help="A regular expression for the names of the work.")
def main(checkout, folder, repeats, only):
    with tempfile.TemporaryDirectory() as tables:
        write_tables(folder.absolute(), Path(tables))
        chosen = (each for name, each in workloads(folder.absolute(), Path(tables)) if re.search(only, name))
        print_rows(row for seconds in chosen for row in compared(seconds, checkout, repeats))


if __name__ == "__main__":
    main()
