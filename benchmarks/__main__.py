"""Run the benchmarks, each in a process of its own. docs/benchmarks.md lists the files of FOLDER."""

import subprocess
import sys

import click

from benchmarks.harness import folder_argument

WITH_DATA = (
    "spending",
    "harsh",
    "fixed_map",
    "published_search",
    "commands",
    "evidence_time",
    "accuracy",
    "tables",
    "trainable",
    "transfer",
    "kernels_and_tasks",
    "wide",
    "papers",
)
WITHOUT_DATA = (
    "mitigation",
    "grams",
    "wide_speed",
    "entry_points",
    "cache",
    "coverage",
    "verdicts",
    "limits",
    "chaos",
)


@click.command(help=__doc__)
@folder_argument
@click.argument("only", nargs=-1, type=click.Choice(WITH_DATA + WITHOUT_DATA))
def main(folder, only):
    for name in only or WITH_DATA + WITHOUT_DATA:
        print(f"\n## {name}\n", flush=True)
        data = [str(folder)] if name in WITH_DATA else []
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data], check=True)


main()
