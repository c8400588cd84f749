"""Which photos teach most.

A labelled photo covers those near it. Each next photo is the one that adds most cover to the pile, where a photo
counts by how doubtful it is (uncertainty herding; Bae et al. 2025). With no labels that picks a typical photo of each
large group, and then of the smaller ones. Later it picks doubtful photos that are unlike each other, and one from any
clump that lies far from every label, which is how a new class is found.
"""

import heapq

import numpy as np

from fieldmark.core.arrays import as_float32, strips
from fieldmark.core.types import Array

REACH = 2.0
"""One photo covers another by exp(REACH (cosine − 1))."""
DOUBT_SCALE = 0.2
"""A margin of this much lowers a photo's doubt by the factor e."""
CANDIDATES = 2000
"""Of a larger pile, only this many are weighed at a time."""


def doubt(margins: Array) -> Array:
    return np.exp(-margins / DOUBT_SCALE)


def candidates(doubts: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows drawn by their doubt, so that a huge pile's candidates are not just its oddest photos."""
    keys = np.log(doubts + 1e-30) * 4 + rng.gumbel(size=len(doubts))
    return np.argsort(-keys)[: max(CANDIDATES, count)]


def herd(vectors: Array, doubts: Array, labelled: Array, bursts: Array, count: int) -> list[int]:
    """Up to `count` rows of unit `vectors`, the most useful first. A burst gives a second only at the end."""
    weighed = vectors[:CANDIDATES]
    doubts, cover = as_float32(doubts[:CANDIDATES]), np.zeros(len(weighed), np.float32)
    for strip in strips(len(labelled)):
        cover = np.maximum(cover, np.exp(REACH * ((weighed @ labelled[strip].T).max(axis=1) - 1)))
    reach = np.exp(REACH * (vectors @ weighed.T - 1))
    # Gains only fall, so a photo whose old gain is still the best need not be compared again.
    queue = [(-gain, row) for row, gain in enumerate((np.maximum(reach - cover, 0) @ doubts).tolist())]
    heapq.heapify(queue)
    chosen: dict[int, int] = {}
    repeats = []
    while queue and len(chosen) < count:
        row = heapq.heappop(queue)[1]
        if bursts[row] in chosen:
            repeats.append(row)
        elif (gain := float(np.maximum(reach[row] - cover, 0) @ doubts)) < -min(queue[:1], default=(0,))[0]:
            heapq.heappush(queue, (-gain, row))
        else:
            chosen[bursts[row]], cover = row, np.maximum(cover, reach[row])
    return [*chosen.values(), *repeats][:count]
