"""Flags that several commands share, and that are no options of a run."""

from pathlib import Path

import click

store_option = click.option(
    "--store",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Runs and cache.  [default: QKHW_STORE or .qkhw]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Approve without asking.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace files that qkhw did not write.")
data_argument = click.argument("data", required=False)
