"""Lists and numbers in messages."""

from typing import Any


def some(names: list[Any], most: int = 5) -> str:
    """The first few names, for a one-line message."""
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    """As in "1 photo", "no boxes" and "1,200 classes"."""
    ending = "" if count == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{count:,} {noun}{ending}" if count else f"no {noun}{ending}"
