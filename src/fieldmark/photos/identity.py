"""What makes two files the same: where they lie, and their bytes. For their pictures, see `picture_hash`."""

import hashlib
import os
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

HASH_LENGTH = 16
"""Of a hash in a table. It tells one file's contents apart, so 60 bits are plenty."""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def short_hash(digest: str) -> str:
    """A digest as tables hold it. Its first letter keeps spreadsheets from reading a number."""
    return digest and "f" + digest[: HASH_LENGTH - 1]


def bytes_hash(data: bytes) -> str:
    return short_hash(digest_of(data))


def file_hash(path: str | os.PathLike) -> str:
    """The `short_hash` of a file's bytes, or nothing if it cannot be read."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return short_hash(hashlib.file_digest(file, "sha256").hexdigest())
    return ""


def stamp(path: str | os.PathLike) -> str:
    """Changes whenever a file's content does."""
    with suppress(OSError, ValueError):
        found = os.stat(path)  # noqa: PTH116, making a Path takes longer
        return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    return ""


def places() -> Callable[[str | os.PathLike], str]:
    """A function that gives each file one name, however its path is spelled. It looks at each folder once.

    A link to a file stays a place of its own, since data sets are often laid out as folders of links.
    """
    real = cache(os.path.realpath)

    def place(path: str | os.PathLike) -> str:
        folder, name = os.path.split(os.fspath(path).replace("\0", ""))
        return unicodedata.normalize("NFC", os.path.normcase(real(folder) + os.sep + name))

    return place


def short_key(*facts: object) -> bytes:
    """Stands for the facts in a set or dictionary of millions."""
    return hashlib.blake2b(ascii(facts).encode(), digest_size=15).digest()
