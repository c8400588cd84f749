"""The compiled loop of the additive histogram kernels."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array

TILE = 256
"""Bins and columns at a time, which then fit the processor's cache."""


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def additive(rows: Array, columns: Array, harmonic: bool) -> Array:
    """Σ_bins min(x, y), or with `harmonic` Σ_bins 2xy / (x + y), for rows (n, bins) and columns (bins, m).

    Both terms are 0 where x is, so only a row's filled bins are visited, a tile of columns at a time.
    """
    n, (bins, m) = len(rows), columns.shape
    out = np.zeros((n, m), np.float32)
    filled = np.empty(TILE, np.int64)
    for first in range(0, bins, TILE):
        for start in range(0, m, TILE):
            width = min(TILE, m - start)
            for i in range(n):
                count, sums = 0, out[i, start:]
                for b in range(first, min(first + TILE, bins)):
                    filled[count] = b
                    count += rows[i, b] > 0
                for j in range(0, count, 2):
                    # Two bins at a time share one division. A missing second bin has height 0.
                    b, c = filled[j], filled[min(j + 1, count - 1)]
                    x, u, ys, vs = (
                        rows[i, b],
                        rows[i, c] * np.float32(j + 1 < count),
                        columns[b, start:],
                        columns[c, start:],
                    )
                    if harmonic:
                        for k in range(width):
                            p, q = x + ys[k], u + vs[k] + np.float32(1e-15)
                            sums[k] += ((x + x) * ys[k] * q + (u + u) * vs[k] * p) / (p * q)
                    else:
                        for k in range(width):
                            sums[k] += min(x, ys[k]) + min(u, vs[k])
    return out
