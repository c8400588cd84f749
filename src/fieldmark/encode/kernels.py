"""The compiled loops of the encodings."""

import numpy as np
from numba import njit

from fieldmark.types import Array


@njit(cache=True, nogil=True)
def survivors(inside: Array, owner: Array, likeness: Array, words: int) -> Array:
    """Equal shares, in each region, for the descriptors that are most like their word; shape (regions, n)."""
    shares = np.zeros(inside.shape, np.float32)
    best = np.empty(words, np.int64)
    for region in range(len(inside)):
        best[:] = -1
        count = 0
        for i in range(len(owner)):
            if inside[region, i]:
                rival = best[owner[i]]
                count += rival < 0
                if rival < 0 or likeness[i] > likeness[rival]:
                    best[owner[i]] = i
        for i in best:
            if i >= 0:
                shares[region, i] = 1 / count
    return shares
