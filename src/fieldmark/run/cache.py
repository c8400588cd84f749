"""The feature cache: arrays filed under a hash of the photo's content and of the settings that made them.

Entries are written whole or not at all, so runs can share a cache. It is only ever a shortcut: an entry
that cannot be read or written is computed instead.
"""

import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load, save

from fieldmark.files import DRAFTS, replacing
from fieldmark.scratch import cache_folder
from fieldmark.types import Array

MAX_BYTES = 4_000_000_000
RESERVE = 1_000_000_000
"""Nothing is written to a disk with less than this free."""
SUFFIX = ".features"


def read_entry(path: Path) -> dict[str, Array] | None:
    with suppress(OSError, SafetensorError):
        arrays = load(path.read_bytes())
        with suppress(OSError):
            os.utime(path)
        return arrays
    return None


def write_entry(path: Path, arrays: dict[str, Array], reserve: int = RESERVE) -> int:
    """Returns how many bytes were written: none if the disk is nearly full or refuses."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if shutil.disk_usage(path.parent).free > reserve + sum(array.nbytes for array in arrays.values()):
            with replacing(path, durable=False) as file:
                return file.write(save({name: array.copy() for name, array in arrays.items()}))  # it needs C order
    return 0


def trim(folder: Path, share: int) -> int:
    """Drop a folder's least recently used entries, never the newest, until it is within its share; return the
    room left. Drafts that a killed run left go too. Only files of ours are touched."""
    room = 0
    with suppress(OSError):  # another run may be trimming it
        for draft in folder.glob(DRAFTS):
            if draft.stat().st_mtime < time.time() - 600:
                draft.unlink()
        entries = sorted((s.st_mtime_ns, s.st_size, path) for path in folder.glob("*" + SUFFIX) for s in [path.stat()])
        room = share - sum(size for _, size, _ in entries)
        for _, size, path in entries[:-1] if room < 0 else ():
            if room >= share // 10:
                break
            path.unlink(missing_ok=True)
            room += size
    return room


class FeatureCache:
    """At most `max_bytes`, spread over 256 folders that each drop their least recently used entries.

    With 0 it is only read. A copy that is sent to another machine uses that machine's folder.
    """

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.folder, self.share = cache_folder(), max_bytes // 256
        self._room: dict[Path, int] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        return FeatureCache, (256 * self.share,)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / (key + SUFFIX)

    def get(self, key: str) -> dict[str, Array] | None:
        return read_entry(self._path(key))

    def put(self, key: str, arrays: dict[str, Array]) -> None:
        path = self._path(key)
        if self.share and (size := write_entry(path, arrays)):
            with self._lock:
                room = self._room.get(path.parent, 0) - size
                # Other runs may be filling it too, so it is measured again well before it is full.
                self._room[path.parent] = room if room >= 0 else min(trim(path.parent, self.share), self.share // 10)
