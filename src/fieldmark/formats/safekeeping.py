"""Keeping an output from being lost, to another run or to a rewrite."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.photos.identity import short_key

log = logging.getLogger(__name__)


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep other runs off an output file. The system frees the lock of a run that is killed."""
    real = path.resolve()
    lock = FileLock(real.with_name(f".fieldmark-{short_key(real.name).hex()[:12]}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing {path}; wait for it, or name another file.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def set_aside(path: Path, data: bytes) -> None:
    names = (path.with_name(f"{path.stem}.old{n}{path.suffix}") for n in count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    with replacing(aside, like=path) as file:
        file.write(data)
    log.warning(f"{path} as it stood is kept as {aside}.")
