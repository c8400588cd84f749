"""One name for each part: "part 3" or what a user called it, with the same number on every badge and in `--part`."""

from collections.abc import Mapping
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.types import WHOLE_PHOTO
from fieldmark.core.wording import some
from fieldmark.photos.names import class_name

LONGEST = 40
"""Characters in a name, which has to fit beside a picture of its part."""


def named(defaults: list[str], given: Mapping[str, str]) -> list[str]:
    """Each region's name. `given` holds the user's, by the locator's."""
    return [str(given.get(name, name)) for name in defaults]


def part_numbers(names: list[str]) -> list[int | None]:
    """Each region's number, from 1. The whole photo has none."""
    count = iter(range(1, len(names) + 1))
    return [None if name == WHOLE_PHOTO else next(count) for name in names]


def part_title(name: str, number: int | None) -> str:
    """The name, with the number where the name does not hold it."""
    return name if number is None or name in (f"part {number}", f"region {number}") else f"{name} (part {number})"


def _key(part: Any) -> str:
    return class_name(str(part)).casefold()


def _number_in(key: str) -> int | None:
    digits = key.removeprefix("part ")
    return int(digits) if digits.isdecimal() and len(digits) <= LONGEST else None


def find_region(names: list[str], part: Any) -> int:
    """The region that a number, "part N" or a name means, in any case."""
    key, keys, numbers = _key(part), [*map(_key, names)], part_numbers(names)
    if key in keys:
        return keys.index(key)
    if (number := _number_in(key)) and number in numbers:
        return numbers.index(number)
    count = len(names) - numbers.count(None)
    cure = f"give a number from 1 to {count}, or a name" if count else "it has only"
    raise InputError(f"The model has no part {part!r}; {cure}: {some(names)}.")


def renamed(defaults: list[str], given: Mapping[str, str], changes: Mapping[Any, str | None]) -> dict[str, str]:
    """`given` after the changes, which are by number or present name. An empty name brings back the locator's."""
    before, after = named(defaults, given), dict(given)
    for part, text in changes.items():
        default, name = defaults[find_region(before, part)], class_name(str(text or ""))
        if default == WHOLE_PHOTO:
            raise InputError("The whole photo is not a part, and keeps its name.")
        after.pop(default, None)
        if not name or _key(name) == default:
            continue
        if _key(name) in defaults or _key(name) == WHOLE_PHOTO or _number_in(_key(name)) is not None:
            raise InputError(f"The name {name!r} would be taken for another part; use a word, such as bill.")
        if len(name) > LONGEST or not name.isprintable():
            raise InputError(f"A part's name must be at most {LONGEST} printable characters, not {name!r}.")
        after[default] = name
    keys = [*map(_key, after.values())]
    if twice := [name for name in after.values() if keys.count(_key(name)) > 1]:
        raise InputError(f"Two parts would be called {twice[0]!r}; give each its own name, such as '{twice[0]} 2'.")
    return after
