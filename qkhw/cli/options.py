"""Options that several commands share. One that is not given is None, so a job file's value stands."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import Choice, option

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


store_option = option(
    "--store",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Runs and cache.  [default: QKHW_STORE or .qkhw]",
)
json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object.")
yes_option = option("--yes", "-y", is_flag=True, help="Approve without asking.")
budget_option = option(
    "--budget", metavar="CAP", help="A hard cap: device time (300s, 5min) or executions (2e6)."
)
overwrite_option = option("--overwrite", is_flag=True, help="Replace files that qkhw did not write.")
unfamiliar_option = option(
    "--allow-unfamiliar",
    is_flag=True,
    default=None,
    help="Go on although a column is mostly out of the training range, unseen or empty.",
)
seed_option = option("--seed", type=int, help="Seeds every random choice.  [default: 0]")

measure_options = together(
    option(
        "--backend",
        metavar="NAME",
        help="exact, fake_*, a snapshot file, depolarizing:P or ibm_*.  [default: fake_fez]",
    ),
    option("--engine", type=Choice(["fast", "aer"]), help="How a simulated device is computed."),
    budget_option,
    option("--shots", type=int, help="The same number for every entry.  [default: automatic]"),
    option("--tiles", type=int, help="At most so many entries side by side.  [default: all that fit]"),
    option("--mitigation", metavar="LIST", help="none, or any of readout,rescale,zne.  [default: automatic]"),
    option("--twirling/--no-twirling", default=None, help="Pauli twirling.  [default: of two-qubit gates]"),
    option("--decoupling/--no-decoupling", default=None, help="Dynamical decoupling, on IBM devices."),
    option("--max-age", metavar="TIME", help="Reuse a device's counts up to this age.  [default: 30d]"),
    seed_option,
)

file_options = together(
    option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    option("--decimal", type=Choice([".", ","]), help="The decimal mark."),
    option("--encoding", metavar="NAME", help="Of a text file, such as cp1251."),
    option("--sheet", metavar="NAME", help="Of an Excel file."),
)

run_options = together(
    click.argument("data", required=False),
    option("--label", metavar="COLUMN", help="The class column, by name or position.  [default: the last]"),
    option("--features", metavar="LIST", help="Feature columns, by name or position."),
    option("--train", type=int, help="Training rows.  [default: up to 100]"),
    option("--validation", type=int, help="Validation rows.  [default: up to 100]"),
    option("--test", metavar="FILE", help="Test rows.  [default: the rest]"),
    option("--split", type=Choice(["balanced", "stratified", "ordered"]), help="How rows are drawn."),
    option(
        "--group",
        metavar="COLUMN",
        help="Keep the rows that share a value on one side; or none.  [default: an id that repeats]",
    ),
    unfamiliar_option,
    option("--qubits", type=int, help="[default: one per feature, at most 8]"),
    option(
        "--reduction", type=Choice(["auto", "select", "pca", "none"]), help="For more features than qubits."
    ),
    file_options,
    option("--search", type=Choice(["bic", "ga", "both", "none"]), help="[default: both]"),
    option("--feature-map", metavar="MAP", help="Train zz, z, covariant, or an OpenQASM 3 or QPY file."),
    option(
        "--scaling",
        metavar="NAME",
        help="none, standard, unit, symmetric, pi or two_pi.  [default: searched]",
    ),
    option("--effort", type=float, help="Multiplies the number of candidates tried.  [default: 1]"),
    option("--ensemble", type=int, metavar="N", help="Weigh the N best maps by BIC."),
    option("--measure", type=Choice(["finalists", "all"]), help="What is measured on the backend."),
    measure_options,
    store_option,
)
