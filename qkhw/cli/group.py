"""The `qkhw` command: how errors, warnings and signals end it."""

import atexit
import gc
import io
import sys
import warnings
from contextlib import suppress
from typing import Any, NoReturn

import click

from qkhw.cli.flags import Command
from qkhw.cli.signals import STOPPED, exit_now, stop_on_signals
from qkhw.errors import Paused, QkhwError

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def say(message: str) -> None:
    click.echo(message, err=True)


def _end(ctx: click.Context, message: str, status: int) -> NoReturn:
    with suppress(BrokenPipeError):  # the status still tells
        say(message)
    ctx.exit(status)


class _Group(click.Group):
    command_class, group_class = Command, type  # its subgroups are of its own kind

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: say(f"warning: {message}")
                return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            _end(ctx, f"error: {' '.join(error.format_message().split())}", error.exit_code)
        except QkhwError as error:
            _end(ctx, f"{'paused' if isinstance(error, Paused) else 'error'}: {error}", error.exit_status)
        except KeyboardInterrupt:
            _end(ctx, STOPPED, Paused.exit_status)
        except MemoryError:
            _end(
                ctx,
                "error: this machine has too little memory; use fewer rows or qubits",
                QkhwError.exit_status,
            )
        except BrokenPipeError:
            raise  # click ends quietly, as a reader such as `head` expects
        except OSError as error:
            _end(
                ctx, f"error: {error.filename or 'output'}: {error.strerror or error}", QkhwError.exit_status
            )


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="qkhw")
def cli() -> None:
    """Find a quantum kernel for your data and measure it on IBM devices or their noisy simulations.

    Exit status: 0 done, 1 failed, 2 bad input, 3 paused and resumable.
    """


def main() -> None:
    stop_on_signals()
    # The numerical libraries make a million objects that live to the end: collecting them is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a letter that the console lacks must not cost the result
    try:
        cli(prog_name="qkhw")
    except SystemExit as ending:
        if ending.code == Paused.exit_status:
            exit_now(Paused.exit_status)
        raise
