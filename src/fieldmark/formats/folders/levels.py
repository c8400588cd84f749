"""Which level of nested folders names the classes. Station/species and species/station have one shape, so only the
names, or the user, can tell them apart."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.formats.folders.sorted_folder import is_sorted
from fieldmark.formats.folders.walking import visible_entries

DEEPEST = 6
"""Levels that are looked at: enough for year/region/station/camera/card/species."""
_STATION = re.compile(r"(?<![a-z])(station|site|cam(era)?|trap|ct|plot|location|deployment)[a-z]?(?![a-z])", re.I)
"""StationA, site_12 and North cam, but not camel."""
_PLACE_OR_TIME = re.compile(
    r"(north|south)?[ _-]?(east|west)?|central"
    r"|(region|area|zone|block|grid|transect|survey|season|visit|check|card|sd|batch|seq|sequence|burst|event|day|week)"
    r"([ _-]*\d+|[ _-]+[a-z])"
    r"|(19|20)\d\d([ _.-]?\d\d){0,2}"
    r"|dcim|[1-9]\d\d[a-z_]\w{4}",  # as cameras name the folders on a card
    re.IGNORECASE,
)


def levels_below(parents: list[Path]) -> Iterator[list[Path]]:
    """The folders in the parents, then the folders in those, and so on. A link that leads back up is passed over."""
    above, level = {real for parent in parents for real in parent.resolve().parents}, parents
    while level:
        above.update(folder.resolve() for folder in level)
        inner = (folder / entry.name for folder in level for entry in visible_entries(folder) if os.path.isdir(entry))  # noqa: PTH112, a link may loop
        level = [folder for folder in inner if folder.resolve() not in above and not is_sorted(folder)]
        yield level


def likely_level(parents: list[Path], source: Path) -> tuple[int, list[str]]:
    """The level of the classes, from 1, and a note if it is in some doubt. Real doubt is an error."""
    names = _names_by_level(parents)
    candidates = [level for level in names if _may_be_classes(level, names)]
    # Below classes, plain numbers count animals or visits.
    candidates = [level for level in candidates if level == candidates[0] or not all(map(str.isdigit, names[level]))]
    if len(candidates) < 2:
        return (candidates[0] if candidates else 1), []
    if candidates == [1, 2]:
        repeated = [name for name, count in names[2].items() if count > 1]
        return 1, [
            f"Several folders of {source} hold folders named {some(repeated)}. If those are the classes, pass "
            "--class-level 2; if not, --class-level 1 ends this message."
        ]
    options = ", or ".join(f"--class-level {level} for {some(list(names[level]), 3)}" for level in candidates)
    raise InputError(f"Which folders of {source} are the classes? Pass {options}.")


def _names_by_level(parents: list[Path]) -> dict[int, Counter[str]]:
    """How often each name occurs, down to the last level that most folders reach."""
    names, above = dict[int, Counter[str]](), list[Path]()
    for level, folders in enumerate(islice(levels_below(parents), DEEPEST), 1):
        if not folders or len({folder.parent for folder in folders}) <= len(above) / 2:
            break
        names[level], above = Counter(folder.name for folder in folders), folders
    return names


def _may_be_classes(level: int, names: dict[int, Counter[str]]) -> bool:
    """Below the top, classes show by coming again in several folders, or by lying within stations."""
    own = names[level]
    if all(_STATION.search(name) or _PLACE_OR_TIME.fullmatch(name) for name in own):
        return False
    if level == 1:
        return True
    in_stations = all(map(_STATION.search, names[level - 1]))
    return len(own) > 1 and (in_stations or max(own.values()) > 1)
