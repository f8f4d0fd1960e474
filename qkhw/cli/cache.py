"""Commands about the cache of counts."""

import time

import click

from qkhw.budget import parse_seconds
from qkhw.cli.group import cli, say
from qkhw.cli.interaction import confirmed, print_json
from qkhw.cli.options import json_option, store_option, yes_option
from qkhw.errors import InputError
from qkhw.store import Store, upkeep


@cli.group()
def cache() -> None:
    """Look at the cached counts, or delete some."""


@cache.command()
@store_option
@json_option
def info(store: str | None, as_json: bool) -> None:
    """Show the counts held for each backend."""
    from qkhw.report.tables import moment, print_table

    with Store(store) as opened:
        held = upkeep.holdings(opened)
    if as_json:
        return print_json({"store": str(opened.folder), "backends": [each._asdict() for each in held]})
    say(f"Store: {opened.folder}")
    return print_table([each._asdict() | {"oldest": moment(each.oldest)} for each in held])


@cache.command()
@click.option("--older-than", metavar="TIME", default="0s", help="Only counts older than this, such as 30d.")
@click.option("--paid", is_flag=True, help="Counts from real devices too; asks first.")
@store_option
@yes_option
def prune(older_than: str, paid: bool, store: str | None, yes: bool) -> None:
    """Delete simulated counts. Runs, models and the counts of unfinished runs stay."""
    if (age := parse_seconds(older_than)) is None:
        raise InputError(f"--older-than {older_than!r} is not a time such as 12h or 30d")
    before = time.time() - age
    with Store(store) as opened:
        doomed = upkeep.prunable(opened, before, paid)
        bought = sum(each.entries for each in doomed if each.paid)
        if bought and not confirmed(f"Delete {bought:,} entries that were paid for on real devices?", yes):
            raise InputError(f"nothing was deleted: {bought:,} entries were paid for; confirm, or give --yes")
        upkeep.prune(opened, before, paid)
    say(f"Deleted {sum(each.entries for each in doomed):,} entries.")
