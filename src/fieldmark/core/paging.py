"""Reading an array that lies in a scratch file, without coming to hold all of it in memory.

A page of a mapped file counts as the program's memory from its first use until it is released.
"""

import mmap
from typing import Any

import numpy as np

from fieldmark.core.arrays import strips
from fieldmark.core.types import Array

BETWEEN_RELEASES = 200_000_000
"""Bytes of rows. The system maps far more than the columns that were asked for, up to all of each row."""


def release(array: Any) -> None:
    """Hand back the pages of the file that `array` is a view of, if any. Its values stay as they are."""
    while isinstance(array, np.ndarray) and getattr(array, "mode", None) != "c":  # those changes are in no file
        array = array.base
    if isinstance(array, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.madvise(mmap.MADV_DONTNEED)


def take(array: Array, rows: Array) -> Array:
    """`array[rows]`, releasing as it goes. `array` may be a view of some columns."""
    out = np.empty((len(rows), *array.shape[1:]), array.dtype)
    for strip in strips(len(rows), max(BETWEEN_RELEASES // max(abs(array.strides[0]), 1), 1)):
        out[strip] = array[rows[strip]]
        release(array)
    return out
