"""The seconds that baselines, ablation and diagnostics add to a default `qkhw run`, with their imports."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from unittest.mock import patch

import click
import pandas as pd

from benchmarks.harness import folder_argument, print_rows, timed
from qkhw import cli
from qkhw.runs import result

TABLES = ("classification/wdbc", "classification/german", "classification/yeast", "regression/concrete")


def added_seconds(arguments):
    evidence, times = result.evidence, []

    def timed_evidence(*inputs):
        seconds, found = timed(evidence, *inputs)
        times.append(seconds)
        return found

    with (
        tempfile.TemporaryDirectory() as store,
        patch.object(result, "evidence", timed_evidence),
        patch.object(sys, "argv", ["qkhw", "run", *map(str, arguments), "--store", store]),
        redirect_stdout(StringIO()),
        redirect_stderr(StringIO()),
        suppress(SystemExit),
    ):
        cli.main()
    (seconds,) = times
    return seconds


@click.command(help=__doc__)
@folder_argument
@click.option("--first-seed", default=0)
@click.option("--seeds", default=3, type=click.IntRange(2))
def main(folder, first_seed, seeds):
    sources = {"moons": ["moons"], "perovskites": [folder / "perovskites.csv"]} | {
        table: [folder / "tables" / f"{table}.csv", "--task", table.split("/")[0]] for table in TABLES
    }
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:

        def row(table, source):
            runs = [[*source, "--seed", first_seed + at] for at in range(seeds)]
            seconds = pd.Series(pool.map(added_seconds, runs))
            return {"Table": table, "Added, s": f"{seconds.mean():.1f} ± {seconds.sem():.1f}"}

        print_rows(row(*each) for each in sources.items())


if __name__ == "__main__":
    main()
