"""Commands about devices and their calibration."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qkhw.cli.group import cli, say
from qkhw.cli.interaction import attended, print_json
from qkhw.cli.options import json_option, overwrite_option, store_option, yes_option
from qkhw.errors import InputError

if TYPE_CHECKING:
    from qkhw.devices import Device

_backend = click.argument("name", metavar="[BACKEND]", required=False)


def _device(name: str | None) -> "Device":
    from qkhw.backends import current_device
    from qkhw.options import MeasureOptions

    return current_device(name or MeasureOptions().backend)


@cli.command()
@click.option("--ibm", is_flag=True, help="List the devices of your IBM account instead.")
@json_option
def backends(ibm: bool, as_json: bool) -> None:
    """List what --backend accepts."""
    from qkhw.report.tables import print_table

    if ibm:
        from qkhw.backends.ibm import list_devices

        rows = list_devices()
    else:
        from qkhw.devices.overview import simulated_devices

        rows = simulated_devices()
    if as_json:
        return print_json({"backends": rows})
    print_table(rows)
    return None if ibm else say("Also: exact, depolarizing:P, and ibm_NAME (see `qkhw backends --ibm`).")


@cli.group()
def calibration() -> None:
    """Save, show and check a device's calibration."""


@calibration.command(flags=["backend"])
@_backend
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="[default: calibration/NAME-DATE.json]",
)
@overwrite_option
def save(name: str | None, backend: str | None, output: Path | None, overwrite: bool) -> None:
    """Save today's calibration as a file that --backend simulates."""
    from qkhw.devices import SNAPSHOT_FOLDER, save_device
    from qkhw.report.outputs import Outputs

    device = _device(name or backend)
    stem = "-".join(filter(None, [device.name.replace(":", "-"), device.calibrated_at[:10]]))
    output = output or SNAPSHOT_FOLDER / f"{stem}.json"
    if output.suffix != ".json":
        raise InputError(f"name the snapshot {output}.json, so that it cannot be taken for a real device")
    outputs = Outputs(output.parent, "snapshot", overwrite)
    outputs.write(lambda draft: save_device(device, draft / output.name))
    click.echo(output)


@calibration.command(flags=["backend"])
@_backend
@json_option
def show(name: str | None, backend: str | None, as_json: bool) -> None:
    """Show a device's errors, dead parts and tiles."""
    from qkhw.devices.overview import details
    from qkhw.report.tables import print_facts

    (print_json if as_json else print_facts)(details(_device(name or backend)))


@calibration.command(flags=["backend", "budget", "seed"])
@_backend
@click.option(
    "--qubits", type=click.IntRange(2, 12), default=4, show_default=True, help="The width of a tile."
)
@click.option("--shots", type=int, default=256, show_default=True)
@store_option
@json_option
@yes_option
def crosstalk(
    name: str | None, qubits: int, store: str | None, as_json: bool, yes: bool, **options: Any
) -> None:
    """Compare entries measured on a packed chip with the same entries on one tile alone."""
    from qkhw.backends import describe_backend
    from qkhw.kernels import check_crosstalk
    from qkhw.options import MeasureOptions, validated
    from qkhw.report.tables import print_facts
    from qkhw.runs.measuring import measure

    options["backend"] = name or options["backend"]
    given = validated(MeasureOptions, {key: value for key, value in options.items() if value is not None})
    given.check_limits()
    if (backend := describe_backend(given.backend)).exact:
        raise InputError("the exact backend has no tiles")
    moment = time.time() if backend.remote else 0
    with attended(yes) as (approve, progress):
        findings, usage = measure(
            "crosstalk check",
            lambda meter: check_crosstalk(meter, qubits, options["shots"], given.seed, moment),
            given,
            store=store,
            approve=approve,
            progress=progress,
        )
    (print_json if as_json else print_facts)({"backend": given.backend, **findings, "usage": usage._asdict()})
