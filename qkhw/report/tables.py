"""Plain tables for the terminal."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

_WIDTH_WHEN_PIPED = 160


def console() -> Console:
    """Markup is off, since names and labels are the user's own text."""
    plain = Console(markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = _WIDTH_WHEN_PIPED
    return plain


def shortened(name: str, length: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= length else name[: length - 1] + "…"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def table(rows: Sequence[Mapping[str, Any]], plain_headings: bool = False) -> Table | Text:
    """Headings are keys, whose underscores become spaces, unless they are `plain_headings` already."""
    if not rows:
        return Text("Nothing yet.")
    laid_out = Table(box=None, pad_edge=False)
    for name, value in rows[0].items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        laid_out.add_column(
            Text(name if plain_headings else name.replace("_", " ")),
            justify="right" if is_number else "left",
            overflow="fold",
        )
    for row in rows:
        laid_out.add_row(*(Text(_shown(value)) for value in row.values()))
    return laid_out


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    console().print(table(rows))


def print_facts(facts: Mapping[str, Any]) -> None:
    console().print(facts_grid(facts))


def facts_grid(facts: Mapping[str, Any]) -> Table:
    grid = Table.grid(padding=(0, 2))
    for name, value in facts.items():
        grid.add_row(Text(name.replace("_", " "), "bold"), Text(_shown(value)))
    return grid


def _shown(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.3g}"
        case dict():
            return (
                "; ".join(f"{name.replace('_', ' ')}: {_shown(each)}" for name, each in value.items())
                or "none"
            )
        case list():
            return ", ".join(map(_shown, value)) or "none"
    return str(value)
