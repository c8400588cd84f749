"""Which of two lists of boxes in one picture are the same objects."""

from collections.abc import Mapping, Sequence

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
STRIP = 64
"""Boxes that are compared at once, and only with those that lie in their own strip of the picture."""


def overlaps(one: Array, other: Array) -> Array:
    """Intersection over union of boxes (x, y, width, height), each widened by `SLACK`; shape (one, other)."""
    starts = np.maximum(one[:, None, :2], other[:, :2])
    ends = np.minimum(one[:, None, :2] + one[:, None, 2:], other[:, :2] + other[:, 2:])
    shared = (ends - starts + 2 * SLACK).clip(0).prod(axis=2)
    one_area, other_area = ((boxes[:, 2:] + 2 * SLACK).prod(axis=1) for boxes in (one, other))
    return shared / (one_area[:, None] + other_area - shared)


def overlapping(one: Array, other: Array, least: float) -> list[tuple[float, int, int]]:
    """Each pair of boxes that overlaps by `least` or more, as (overlap, place in one, place in other)."""
    pairs, left_to_right = [], np.argsort(one[:, 0], kind="stable")
    for strip in strips(len(one), STRIP):
        rows = left_to_right[strip]
        start, end = one[rows, 0].min() - 2 * SLACK, (one[rows, 0] + one[rows, 2]).max() + 2 * SLACK
        columns = np.flatnonzero((other[:, 0] < end) & (other[:, 0] + other[:, 2] > start))
        overlap = overlaps(one[rows], other[columns])
        for i, j in np.argwhere(overlap >= least).tolist():
            pairs.append((float(overlap[i, j]), int(rows[i]), int(columns[j])))
    return pairs


def _best_first(new: Mapping[int, Box], old: Mapping[int, Box], least: float) -> list[tuple[int, int]]:
    """The keys of the pairs that overlap enough."""
    if not (new and old):
        return []
    pairs = overlapping(np.array(list(new.values()), float), np.array(list(old.values()), float), least)
    new_keys, old_keys = list(new), list(old)
    return [(new_keys[i], old_keys[j]) for _, i, j in sorted(pairs, key=lambda pair: (-pair[0], *pair[1:]))]


def _first_places(boxes: Sequence[Box | None]) -> dict[Box | None, int]:
    return {box: place for place, box in reversed(list(enumerate(boxes)))}


def same_objects(new: Sequence[Box | None], old: Sequence[Box | None], least: float = SAME_OBJECT) -> dict[int, int]:
    """For each new box that has one, the place of its old box. None is the whole picture, and matches only None.

    Each is used once: equal boxes first, and then those that overlap most.
    """
    places = _first_places(old)
    matches = {i: places.pop(box) for i, box in enumerate(new) if box in places}
    taken = set(matches.values())
    new_left = {i: box for i, box in enumerate(new) if box and i not in matches}
    old_left = {j: box for j, box in enumerate(old) if box and j not in taken}
    for i, j in _best_first(new_left, old_left, least):
        if i not in matches and j not in taken:
            matches[i] = j
            taken.add(j)
    return matches


def nearest_boxes(new: Sequence[Box | None], old: Sequence[Box | None]) -> dict[int, int]:
    """As `same_objects`, but several new boxes may have the same old one."""
    places = _first_places(old)
    matches = {i: places[box] for i, box in enumerate(new) if box in places}
    new_left = {i: box for i, box in enumerate(new) if box and i not in matches}
    for i, j in _best_first(new_left, {j: box for j, box in enumerate(old) if box}, SAME_OBJECT):
        matches.setdefault(i, j)
    return matches
