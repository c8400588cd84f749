"""What the files in and around a sorted folder hold. It is cached, so that only a changed file is read again."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldmark.photos.identity import file_hash, short_hash, stamp
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.record.reading import Reading, read_file
from fieldmark.run.store import Shelf

LAYOUT = 1
"""Of the stored entry. It is part of its key."""


class Seen(NamedTuple):
    picture: PictureHash | None
    byte_hashes: list[str]
    """Its own first; then that of ExifTool's backup, if that has the same picture. None for a missing file."""

    def holds(self, picture: PictureHash | None) -> bool:
        return same_picture(self.picture, picture)


def same_picture(one: PictureHash | None, other: PictureHash | None) -> bool:
    """However either has been turned."""
    return bool(one and other and (one.turn_to(other) or other.turn_to(one)))


class SeenFiles:
    def __init__(self, folder: Path) -> None:
        self._shelf, self._key = Shelf("answers", 1e9, folders=1), ["sorted", LAYOUT, str(folder.resolve())]
        entry = self._shelf.get(self._key)
        self._earlier: dict[str, list] = json.loads(entry["json"].tobytes()) if entry else {}
        self._used: dict[str, list] = {}

    def __getitem__(self, path: Path | str) -> Seen:
        name = str(Path(path).absolute())
        if not (stamped := stamp(name)):
            return Seen(None, [])
        known = self._used.get(name) or self._earlier.get(name)
        if not known or known[0] != stamped:
            reading = read_file(name)
            if isinstance(reading, Reading):
                known = [stamped, str(reading.hash), [short_hash(digest) for digest in reading.byte_hashes]]
            else:
                known = [stamped, "", [file_hash(name)]]
        self._used[name] = known
        return Seen(PictureHash.parse(known[1]), known[2])

    def save(self) -> None:
        if self._used != self._earlier:
            self._shelf.put(self._key, {"json": np.frombuffer(json.dumps(self._used).encode(), np.uint8)})
