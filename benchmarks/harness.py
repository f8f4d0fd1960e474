"""What the benchmarks share: the data folder, a stopwatch and Markdown tables."""

import time
from pathlib import Path

import click

folder_argument = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
seeds_option = click.option("--seeds", default=8, type=click.IntRange(1), help="Seeds 0 to this, less one.")


def timed(function, *arguments):
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def print_rows(rows):
    """Each row as soon as it is known, since some take minutes."""
    for index, row in enumerate(rows):
        if not index:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(_shown, row.values()))} |", flush=True)
    print()


def _shown(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return str(value)
