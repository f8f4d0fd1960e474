"""The `qkhw` command: how errors, warnings and signals end it."""

import os
import signal
import sys
import warnings
from typing import Any

import click

from qkhw.errors import Paused, QkhwError


def say(message: str) -> None:
    click.echo(message, err=True)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: say(f"warning: {message}")
                return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            say(f"error: {' '.join(error.format_message().split())}")
            ctx.exit(error.exit_code)
        except QkhwError as error:
            say(f"{'paused' if isinstance(error, Paused) else 'error'}: {error}")
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            say("stopped; nothing is lost, and jobs already sent stay queued")
            ctx.exit(Paused.exit_status)
        except BrokenPipeError:
            raise  # click ends quietly, as a reader such as `head` expects
        except OSError as error:
            say(f"error: {error.filename or 'output'}: {error.strerror or error}")
            ctx.exit(QkhwError.exit_status)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="qkhw")
def cli() -> None:
    """Find a quantum kernel for your data and measure it on IBM devices or their noisy simulations.

    Exit status: 0 done, 1 failed, 2 bad input, 3 paused and resumable.
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        cli(prog_name="qkhw")
    except SystemExit as ending:
        if ending.code == Paused.exit_status:
            # A simulation may still be running on a thread that Python would wait for.
            sys.stdout.flush()
            os._exit(Paused.exit_status)
        raise
