"""Lists and counts for one-line messages."""

from collections.abc import Iterable


def listing(items: Iterable[str], limit: int = 8, separator: str = ", ") -> str:
    shown = [" ".join(item.split()) for item in items]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return separator.join(shown[:limit]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
