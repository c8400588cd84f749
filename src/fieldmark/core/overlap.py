"""Histogram intersection of sparse rows through inverted lists, which visits only the bins that they share."""

import numpy as np
from numba import njit
from scipy import sparse

from fieldmark.core.types import Array


def overlaps(rows: sparse.csr_array, lists: sparse.csr_array) -> Array:
    """Σ_bins min(row, item) for `rows` (n, bins) and `lists` (bins, items); shape (n, items)."""
    out = np.zeros((rows.shape[0], lists.shape[1]), np.float32)
    _accumulate(rows.indptr, rows.indices, rows.data, lists.indptr, lists.indices, lists.data, out)
    return out


@njit(cache=True, nogil=True)
def _accumulate(
    ends: Array, bins: Array, values: Array, list_ends: Array, items: Array, heights: Array, out: Array
) -> None:
    for row in range(len(out)):
        sums = out[row]
        for at in range(ends[row], ends[row + 1]):
            value = values[at]
            for entry in range(np.uint64(list_ends[bins[at]]), np.uint64(list_ends[bins[at] + 1])):
                sums[np.uint64(items[entry])] += min(value, heights[entry])
