"""From the name in a list of photos to the file that it means."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.formats.splits import SPLITS
from fieldmark.photos.decode import extensions

_PHOTO_FOLDER = re.compile(r"(jpeg)?images?|imgs?|photos?|pictures|media|data|(train|test|val).*", re.IGNORECASE)
"""Where data sets keep the photos that their lists name without a folder."""


def is_url(name: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9]+://", name, re.IGNORECASE))


def split_in(name: str) -> str:
    """The split that a name such as instances_val2017 stands for, or nothing."""
    return next((SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLITS), "")


def listed_file(text: str, listing: Path) -> Path:
    """The file that a table or detector's output means: beside the list itself, or else in the working folder."""
    named = Path(text if os.path.lexists(listing.parent / text) else text.replace("\\", "/"))
    path, beside = respelled(named), respelled(listing.parent / named)
    if not os.path.exists(path) or beside == path:  # noqa: PTH110, Path.exists raises on over-long names
        return beside
    if beside.exists() and not beside.samefile(path):
        raise InputError(f"{listing} names {text}, which could be {beside} or ./{path}; run from the list's folder.")
    return beside if beside.exists() else path


def respelled(path: Path) -> Path:
    """The path as the disk spells it, where each name may have its accents composed or decomposed."""
    if str(path).isascii() or os.path.lexists(path):
        return path
    found = Path()
    for name in path.parts:
        if not os.path.lexists(found / name):
            try:
                name = _accented_names(found.absolute(), found.stat().st_mtime_ns)[unicodedata.normalize("NFC", name)]
            except KeyError, OSError, ValueError:
                return path
        found /= name
    return found


@lru_cache(maxsize=256)
def _accented_names(folder: Path, changed: int) -> dict[str, str]:
    """Each under its composed form. The time of the folder's last change keeps the cache fresh."""
    return {unicodedata.normalize("NFC", path.name): path.name for path in folder.iterdir() if not path.name.isascii()}


class Finder:
    """Finds the photos of one list, also where it leaves out their extension, or a folder such as images/."""

    def __init__(self, listing: Path, roots: Sequence[Path] = ()) -> None:
        self.listing, self._roots = listing, [listing.parent, *roots]
        self._names, self._folders = cache(_photos_by_name), cache(self._photo_folders)

    def find(self, name: str, split: str = "") -> Path:
        """Where the file is, or else where it should have been."""
        if os.path.lexists(path := listed_file(name, self.listing)) and not path.is_dir():
            return path
        wanted = Path(unicodedata.normalize("NFC", name.replace("\\", "/")))
        places = dict.fromkeys(respelled(folder / wanted.parent) for folder in self._folders())
        found = [place / file for place in places for file in self._names(place).get(wanted.name, ())]
        found = [file for file in found if file.parent == self.listing.parent] or found
        if len(found) > 1 and (split := split or split_in(f"{self.listing.stem} {self.listing.parent.name}")):
            found = [file for file in found if split in map(split_in, file.parent.parts[-2:])] or found
        if len(found) > 1 and not all(file.samefile(found[0]) for file in found):
            raise InputError(f"{self.listing} names {name}, which could be {found[0]} or {found[1]}; give its path.")
        return found[0] if found else path

    def has(self, name: str) -> bool:
        return bool(name) and os.path.isfile(self.find(name))  # noqa: PTH113

    def _photo_folders(self) -> list[Path]:
        first = [folder for root in self._roots for folder in photo_folders(root)]
        return [*self._roots, *first, *(folder for parent in first for folder in photo_folders(parent))]


def photo_folders(parent: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in parent.iterdir() if _PHOTO_FOLDER.fullmatch(path.name) and path.is_dir())
    return []


def _photos_by_name(folder: Path) -> dict[str, list[str]]:
    """Each photo under its name, with and without the extension."""
    found: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        for file in sorted(folder.iterdir()):
            if file.suffix.lower() in extensions():
                for name in (file.name, file.stem):
                    found.setdefault(unicodedata.normalize("NFC", name), []).append(file.name)
    return found
