"""Thin commands. Each imports what it needs when it runs, so that `--help` and `status` start at once.

Importing a module adds its commands to the group.
"""

from qkhw.cli import cache, devices, predicting, queue, reporting, running, studying  # noqa: F401
from qkhw.cli.group import cli, main

__all__ = ["cli", "main"]
