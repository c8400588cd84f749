"""Closed contours: the watershed and ultrametric contour map of Arbeláez, Maire, Fowlkes and Malik (2011).

The watershed of the edge strength cuts the picture into small regions. The two with the weakest mean border are
merged, again and again, and a border's level is the mean at which it vanished.
"""

import heapq

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fieldmark.core.types import Array


def watershed(strength: Array) -> Array:
    """Each pixel's basin, numbered from 0: where it arrives by always stepping to its lowest neighbour."""
    height, width = strength.shape
    padded = np.pad(strength, 1, constant_values=np.inf)
    steps = np.array(list(np.ndindex(3, 3)))
    lowest = np.argmin([padded[y : y + height, x : x + width] for y, x in steps], axis=0)
    targets = np.arange(strength.size) + ((steps - 1) @ (width, 1))[lowest.ravel()]
    links = sparse.csr_array((np.ones(len(targets)), targets, np.arange(len(targets) + 1)), (len(targets),) * 2)
    return connected_components(links, directed=False)[1].reshape(height, width)


def merge_levels(pairs: Array, sums: Array, lengths: Array) -> Array:
    """The mean strength at which each border vanishes. `pairs` holds the two regions of each, once."""
    sums, lengths, levels = sums.tolist(), lengths.tolist(), np.zeros(len(pairs))
    ends, members = pairs.tolist(), [[border] for border in range(len(pairs))]
    borders: list[dict[int, int]] = [{} for _ in range(pairs.max(initial=0) + 1)]
    for border, (one, other) in enumerate(ends):
        borders[one][other] = borders[other][one] = border
    queue = sorted((sums[border] / lengths[border], border, lengths[border]) for border in range(len(pairs)))
    while queue:
        mean, border, length = heapq.heappop(queue)
        if length != lengths[border]:  # it has since grown, or become part of another
            continue
        levels[members[border]] = mean
        gone, kept = sorted(ends[border], key=lambda region: len(borders[region]))
        del borders[gone][kept], borders[kept][gone]
        for neighbour, moved in borders[gone].items():
            del borders[neighbour][gone]
            joined = borders[kept][neighbour] = borders[neighbour][kept] = borders[kept].get(neighbour, moved)
            ends[joined] = [kept, neighbour]
            if joined != moved:
                sums[joined] += sums[moved]
                lengths[joined] += lengths[moved]
                members[joined] += members[moved]
                lengths[moved] = 0
                heapq.heappush(queue, (sums[joined] / lengths[joined], joined, lengths[joined]))
    return levels


def contour_map(relief: Array, strength: Array) -> Array:
    """The borders between the basins of `relief`, each pixel as the mean of its own `strength` and its border's level.

    The level alone, as published, scores lower: it gives a long border's faint stretches the credit of its clear ones.
    """
    basins, index = watershed(relief).ravel(), np.arange(relief.size).reshape(relief.shape)
    one, other = np.r_[index[:, :-1].ravel(), index[:-1].ravel()], np.r_[index[:, 1:].ravel(), index[1:].ravel()]
    apart = basins[one] != basins[other]
    one, other = one[apart], other[apart]
    low, high = np.sort([basins[one], basins[other]], axis=0).astype(np.int64)
    keys, border = np.unique(low * relief.size + high, return_inverse=True)
    own = strength.ravel()[one]
    levels = merge_levels(np.column_stack(np.divmod(keys, relief.size)), np.bincount(border, own), np.bincount(border))
    out = np.zeros(relief.size)
    np.maximum.at(out, one, (levels[border] + own) / 2)
    return out.reshape(relief.shape).astype(np.float32)
