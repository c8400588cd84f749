"""The store: work that is kept on disk because it would take long to do again.

It is only ever a shortcut, so an entry that is damaged, or cannot be read or written, is computed instead.
Entries are written whole or not at all, so runs can share it.

Each is filed under a key made from all that shaped it: a photo's content, or where reading the photo is the work to be
spared, its `stamp`. A shelf drops the entries that were used longest ago.
"""

import math
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fieldmark.core.files import DRAFTS, replacing
from fieldmark.core.scratch import cache_folder
from fieldmark.core.trees import Tree, read_cached, tree_to_bytes
from fieldmark.photos.identity import short_key

RESERVE = 1_000_000_000
"""Nothing is written to a disk with less than this free."""
SUFFIX = ".features"
ABANDONED_DRAFT = 600
"""Seconds after which a half-written entry must be that of a killed run."""


@dataclass
class Shelf:
    """One kind of entry. A copy that is sent to another machine uses that machine's folder."""

    name: str
    max_bytes: float
    """With 0 it is only read."""
    max_age: float = math.inf
    """Seconds for which an unused entry is kept."""
    folders: int = 256
    """Its entries are dealt to this many folders, each quick to list and trimmed alone."""
    root: Callable[[], Path] = cache_folder
    _room: dict[Path, float] = field(default_factory=dict, repr=False)

    def _path(self, key: object) -> Path:
        name = short_key(key)
        return self.root() / self.name / f"{name[0] % self.folders:02x}" / (name.hex() + SUFFIX)

    def holds(self, key: object) -> bool:
        return self._path(key).exists()

    def file(self, key: object) -> Path | None:
        """An entry's file, which now counts as used."""
        with suppress(OSError):
            os.utime(path := self._path(key))
            return path
        return self._path(key) if self.holds(key) else None

    def get(self, key: object) -> Tree | None:
        path = self.file(key)
        return read_cached(path) if path else None

    def put(self, key: object, tree: Tree, reserve: int = 0) -> None:
        if self.max_bytes:
            self.put_bytes(key, tree_to_bytes(tree), reserve)

    def put_bytes(self, key: object, data: bytes, reserve: int = 0) -> None:
        """Unless the disk has less than `reserve` bytes to spare."""
        path = self._path(key)
        with suppress(OSError):
            self.root().mkdir(parents=True, exist_ok=True, mode=0o700)
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if shutil.disk_usage(path.parent).free > RESERVE + reserve + len(data):
                with replacing(path, durable=False) as file:
                    file.write(data)
                room = self._room.get(path.parent, 0) - len(data)
                self._room[path.parent] = room if room >= 0 else self._trim(path.parent)

    def delete(self, key: object) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def _trim(self, folder: Path) -> float:
        """Bring a folder within its share, keeping its newest entry, and return how much to write before trimming
        again: a tenth of the share at most, since other runs may be filling it too. Only our own files are touched."""
        share = self.max_bytes / self.folders
        for draft in folder.glob(DRAFTS):
            if draft.stat().st_mtime < time.time() - ABANDONED_DRAFT:
                draft.unlink()
        entries = sorted((s.st_mtime, s.st_size, path) for path in folder.glob("*" + SUFFIX) for s in [path.stat()])
        room = share - sum(size for _, size, _ in entries)
        wanted = share / 10 if room < 0 else 0
        for used, size, path in entries[:-1]:
            if room < wanted or used < time.time() - self.max_age:
                path.unlink(missing_ok=True)
                room += size
        return min(room, share / 10)
