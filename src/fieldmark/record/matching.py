"""Which of two lists of boxes in one picture are the same objects."""

from collections.abc import Sequence

import numpy as np

from fieldmark.core.arrays import strips
from fieldmark.core.types import Array
from fieldmark.photos.photo import Box

SAME_OBJECT = 0.5
"""The least overlap, as intersection over union. Detectors merge their own boxes from about here on."""
NEARLY_ALL = 0.75
"""Two boxes that overlap this much are never two objects."""
SLACK = 3
"""Pixels added on each side first, so that a tiny box may move by a pixel or two as a large one may."""


def overlaps(one: Array, other: Array) -> Array:
    """Intersection over union of boxes (x, y, width, height), each widened by `SLACK`; shape (one, other)."""
    starts = np.maximum(one[:, None, :2], other[:, :2])
    ends = np.minimum(one[:, None, :2] + one[:, None, 2:], other[:, :2] + other[:, 2:])
    shared = (ends - starts + 2 * SLACK).clip(0).prod(axis=2)
    one_area, other_area = ((boxes[:, 2:] + 2 * SLACK).prod(axis=1) for boxes in (one, other))
    return shared / (one_area[:, None] + other_area - shared)


def same_objects(new: Sequence[Box | None], old: Sequence[Box | None], least: float = SAME_OBJECT) -> dict[int, int]:
    """For each new box that has one, the place of its old box. None is the whole picture, and matches only None.

    Each is used once: equal boxes first, and then those that overlap most.
    """
    places = {box: j for j, box in reversed(list(enumerate(old)))}
    matches = {i: places.pop(box) for i, box in enumerate(new) if box in places}
    taken = set(matches.values())
    rows = [i for i, box in enumerate(new) if box and i not in matches]
    columns = [j for j, box in enumerate(old) if box and j not in taken]
    if not (rows and columns):
        return matches
    new_boxes, old_boxes = np.array([new[i] for i in rows], float), np.array([old[j] for j in columns], float)
    pairs = []
    for strip in strips(len(rows), 256):
        overlap = overlaps(new_boxes[strip], old_boxes)
        for i, j in np.argwhere(overlap >= least).tolist():
            pairs.append((-overlap[i, j], rows[strip.start + i], columns[j]))
    for _, i, j in sorted(pairs):
        if i not in matches and j not in taken:
            matches[i] = j
            taken.add(j)
    return matches
