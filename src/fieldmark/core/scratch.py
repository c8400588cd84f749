"""Arrays that may be larger than memory."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from platformdirs import user_cache_path

from fieldmark.core.arrays import STRIP, strips
from fieldmark.core.errors import InputError
from fieldmark.core.paging import release
from fieldmark.core.types import Array

IN_MEMORY = 4_000_000_000
"""Bytes; a quarter of a common laptop's memory."""


def cache_folder() -> Path:
    return Path(os.environ.get("FIELDMARK_CACHE") or user_cache_path("fieldmark") / "features")


def weights_folder() -> Path:
    return Path(os.environ.get("FIELDMARK_WEIGHTS") or user_cache_path("fieldmark") / "weights")


def empty_or_memmap(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array. A large one lies in a nameless file in the cache's folder, since /tmp may itself be memory."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= IN_MEMORY:
        return np.empty(shape, dtype)
    (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < 1.2 * size:
        raise InputError(
            f"Training needs {1.2 * size / 1e9:.0f} GB of disk and {folder} has {free / 1e9:.0f}; "
            "make room, or set FIELDMARK_CACHE to a folder on a larger disk."
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def in_strips(work: Callable[[Any], Array], rows: Any, size: int = STRIP) -> Array:
    """`work(rows)` for work that treats each row alone, a strip at a time, so that its temporaries stay small."""
    out = first = work(rows[:size])
    if len(rows) > size:
        out = empty_or_memmap((len(rows), *first.shape[1:]), first.dtype)
        for strip in strips(len(rows), size):
            out[strip] = work(rows[strip]) if strip.start else first
            release(rows)
    return out
