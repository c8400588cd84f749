"""The feature cache: arrays filed under a hash of the photo's content and of the settings that made them.

Entries are written whole or not at all, so runs can share a cache. It is only ever a shortcut: an entry
that cannot be read or written is computed instead.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fieldmark.files import replacing
from fieldmark.types import Array

MAX_BYTES = 4_000_000_000
SUFFIX = ".features"


class FeatureCache:
    """At most `max_bytes`, spread over 256 folders that each drop their least recently used entries."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.folder = Path(os.environ.get("FIELDMARK_CACHE") or user_cache_path("fieldmark") / "features")
        self.share = max_bytes // 256
        self._room: dict[Path, int] = {}
        self._lock = threading.Lock()

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / (key + SUFFIX)

    def get(self, key: str) -> dict[str, Array] | None:
        with suppress(OSError, SafetensorError):
            arrays = load(self._path(key).read_bytes())
            with suppress(OSError):
                os.utime(self._path(key))
            return arrays
        return None

    def put(self, key: str, arrays: dict[str, Array]) -> None:
        path = self._path(key)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with replacing(path, durable=False) as file:
                size = file.write(save({name: array.copy() for name, array in arrays.items()}))  # it needs C order
            with self._lock:
                room = self._room.get(path.parent, 0) - size
                self._room[path.parent] = room if room >= 0 else self._trim(path.parent)

    def _trim(self, folder: Path) -> int:
        """Bring a folder within its share, and return the room left. Only entries of ours are touched."""
        entries = sorted((s.st_mtime_ns, s.st_size, path) for path in folder.glob("*" + SUFFIX) for s in [path.stat()])
        room = self.share - sum(size for _, size, _ in entries)
        for _, size, path in entries if room < 0 else ():
            if room >= self.share // 10:
                break
            path.unlink(missing_ok=True)
            room += size
        return room
