"""Writing files so that a failed or killed run never leaves half of one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFTS = "." + "[0-9a-f]" * 32 + ".part"
"""The pattern of the names under which files are being written."""


@contextmanager
def replacing(path: Path, *, durable: bool = True, like: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has finished.

    `durable` also waits for the disk, so that a power cut cannot lose both the old and the new file.
    It keeps the old file's permissions. A new one is as private as `like`, the file that its content comes from.
    """
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    exists = target.exists()
    shared = like.stat().st_mode & 0o066 if like and like.exists() else 0o066
    mode = 0o600 if exists else 0o600 | shared  # private until it has the old file's group and permissions
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if exists:
                _copy_access(target, draft)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, draft, str(draft)):  # the draft's name means nothing to a user
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_access(source: Path, target: Path) -> None:
    """The group, owner and permissions, as far as the disk has them and this user may set them."""
    if os.name == "posix":
        found = source.stat()
        with suppress(OSError):
            os.chown(target, -1, found.st_gid)
            os.chown(target, found.st_uid, -1)
    with suppress(OSError):
        shutil.copymode(source, target)
