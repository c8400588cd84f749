"""One box for each object, from those of all the tiles and scales."""

from collections.abc import Sequence

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import Objects, areas, intersections, joined, overlaps, sizes, touching_pairs
from fieldmark.find.scales import BLURRED

MOST_OBJECTS = 100_000
"""In one photo. Each becomes a row of answers, and all of a photo's are held at once."""
SAME = 0.55
"""The overlap from which two boxes are one object. Touching objects overlap less."""
NESTED = 0.8
"""The share of a box that lies in another, from which one of the two is likely a piece or a clump."""
NESTED_FACTOR = 0.4
"""What is left of the weaker one's score then."""


def merge_scales(found: Sequence[Objects], scales: Sequence[float]) -> Objects:
    """From each scale's objects, the finest first."""
    sharp = [each[sizes(each.boxes) * scale >= BLURRED] for each, scale in zip(found[1:], scales[1:], strict=True)]
    everything = joined([found[0], *sharp])
    return Objects(*merge(everything.boxes, everything.confidences))


def merge(boxes: Array, scores: Array) -> tuple[Array, Array]:
    """The best box of each object, averaged with those that agree with it; in falling order of score."""
    order = np.argsort(-scores, kind="stable")
    boxes, scores = boxes[order], scores[order]
    better, worse = touching_pairs(boxes, boxes)
    better, worse = better[better < worse], worse[better < worse]

    owner = np.arange(len(boxes))
    same = overlaps(boxes[better], boxes[worse]) >= SAME
    for first, second in zip(better[same].tolist(), worse[same].tolist(), strict=True):  # the best come first
        if owner[first] == first and owner[second] == second:
            owner[second] = first
    kept = owner == np.arange(len(boxes))
    weights = scores**2
    sums = np.zeros_like(boxes)
    np.add.at(sums, owner, weights[:, None] * boxes)
    merged = sums[kept] / np.bincount(owner, weights, len(boxes))[kept, None]

    smaller = np.minimum(areas(boxes[better]), areas(boxes[worse]))
    nested = kept[better] & (intersections(boxes[better], boxes[worse]) >= NESTED * smaller)
    scores[np.unique(worse[nested])] *= NESTED_FACTOR
    order = np.argsort(-scores[kept], kind="stable")
    return merged[order], scores[kept][order]
