"""The files that `predict --draw` writes. Each says in its JPEG comment what it shows, so the folder needs no list."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from fieldmark.core.errors import InputError
from fieldmark.photos.identity import short_key
from fieldmark.photos.names import namesake_names
from fieldmark.photos.pixels.hashing import jpeg_hash

ENDING = ".counted.jpg"
HEAD = 4096
"""Bytes within which the comment lies."""
_COMMENT = re.compile(rb"Drawn by Fieldmark: (\w{16}) (\w{16}) (\w{16})")
_UNSEALED = "0" * 16


class Mark(NamedTuple):
    picture: str
    """Stands for the photo's pixels."""
    content: str
    """Stands for all that is drawn on them."""

    @property
    def comment(self) -> bytes:
        """To save the JPEG with, before it is `sealed`."""
        return f"Drawn by Fieldmark: {self.picture} {self.content} {_UNSEALED}".encode()


def key(*facts: object) -> str:
    return short_key(*facts).hex()[:16]


def sealed(data: bytes, mark: Mark) -> bytes:
    """With the hash of its own pixels in its comment, which tells later whether someone has painted on it."""
    return data.replace(mark.comment, mark.comment.removesuffix(_UNSEALED.encode()) + key(jpeg_hash(data)).encode(), 1)


def is_drawn(path: str) -> bool:
    with suppress(OSError):
        if path.endswith(ENDING) and Path(path).is_file():
            with Path(path).open("rb") as file:
                return bool(_COMMENT.search(file.read(HEAD)))
    return False


def mark_in(path: Path) -> Mark | None:
    """None unless the file is one that was drawn here, with its pixels as they were."""
    if path.is_symlink() or not is_drawn(str(path)):
        return None
    data = path.read_bytes()
    found = _COMMENT.search(data[:HEAD])
    return Mark(found[1].decode(), found[2].decode()) if found and found[3].decode() == key(jpeg_hash(data)) else None


def require_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written to now, not after the work."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} cannot be written to; name another.")


class DrawnFolder:
    """Gives each photo a file: its earlier drawing, or else a name that nothing has."""

    def __init__(self, folder: Path, photos: Iterable[str]) -> None:
        self._folder, self._given = folder, set[str]()
        self._namesakes = Counter(_base(Path(photo).name).casefold() for photo in photos)

    def place(self, photo: str, picture: str) -> tuple[Path, Mark | None]:
        """The file, and what it shows now. `picture` is as in a `Mark`."""
        path = Path(photo).absolute()
        names = [_base(name) + ENDING for name in namesake_names(path, len(ENDING))]
        last_resort = f"{path.stem[:50]}_{picture[:8]}_"
        is_shared = self._namesakes[_base(path.name).casefold()] > 1
        # The earlier drawing may have been made before the photo had a namesake.
        for name in [*names, f"{last_resort}1{ENDING}"]:
            mark = None if name.casefold() in self._given else mark_in(self._folder / name)
            if mark and mark.picture == picture:
                return self._give(name), mark
        numbered = (f"{last_resort}{n}{ENDING}" for n in count(1))
        unused = (name for name in chain(names[is_shared:], numbered) if name.casefold() not in self._given)
        return self._give(next(name for name in unused if not os.path.lexists(self._folder / name))), None

    def _give(self, name: str) -> Path:
        self._given.add(name.casefold())
        return self._folder / name


def _base(name: str) -> str:
    """Any other extension stays, so that 1.jpg and 1.png stay apart."""
    return name[:-4] if name.lower().endswith(".jpg") else name
