"""Objects as boxes, and their geometry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldmark.core.types import Array

ELONGATED = 1.6
"""A box is as large as its longer side over this, at least, so that a thin object too fits what the head sees."""


@dataclass(frozen=True)
class Objects:
    """Those of one photo."""

    boxes: Array
    confidences: Array
    """That each is an object; 1 if a person marked it."""
    labels: Array | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Array) -> Objects:
        return Objects(self.boxes[rows], self.confidences[rows], None if self.labels is None else self.labels[rows])


def certain(boxes: Array, labels: Array | None = None) -> Objects:
    return Objects(boxes, np.ones(len(boxes)), labels)


def joined(parts: Sequence[Objects]) -> Objects:
    """Without their labels."""
    return Objects(np.concatenate([part.boxes for part in parts]), np.concatenate([part.confidences for part in parts]))


def sides(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _product(pairs: Array) -> Array:
    return pairs[..., 0] * pairs[..., 1]


def areas(boxes: Array) -> Array:
    return _product(sides(boxes))


def sizes(boxes: Array) -> Array:
    """One length for each box: the side of a square of its area, or more if it is long and thin."""
    return np.maximum(np.sqrt(areas(boxes)), sides(boxes).max(axis=-1) / ELONGATED)


def around(points: Array, lengths: Array) -> Array:
    """Boxes with these centres and sides."""
    return np.concatenate([points - lengths / 2, points + lengths / 2], axis=-1)


def intersections(one: Array, other: Array) -> Array:
    """The areas that boxes share. The two arrays are broadcast against each other."""
    shared = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    return _product(np.maximum(shared, 0))


def overlaps(one: Array, other: Array) -> Array:
    """Intersection over union. The two arrays are broadcast against each other."""
    shared = intersections(one, other)
    return shared / np.maximum(areas(one) + areas(other) - shared, 1e-12)


def touching_pairs(one: Array, other: Array) -> tuple[Array, Array]:
    """The rows in `one` and in `other` of every two boxes that intersect, in time that grows with their number."""
    if not len(one) or not len(other):
        return np.zeros(0, int), np.zeros(0, int)
    both = np.concatenate([one, other])
    # Squares of twice the usual box hold few boxes each; the second term keeps a huge box from covering too many.
    step = max(2 * np.median(sides(both)), np.sqrt(np.mean(sides(both).max(axis=1) ** 2)), 1e-9)
    origin = both[:, :2].min(axis=0)
    rows, squares = _squares((one - np.tile(origin, 2)) / step)
    other_rows, other_squares = _squares((other - np.tile(origin, 2)) / step)
    order = np.argsort(other_squares, kind="stable")
    starts, stops = (np.searchsorted(other_squares[order], squares, side) for side in ("left", "right"))
    entry, place = _runs(stops - starts)
    pairs = np.unique(rows[entry] * len(other) + other_rows[order[starts[entry] + place]])
    first, second = np.divmod(pairs, len(other))
    touch = intersections(one[first], other[second]) > 0
    return first[touch], second[touch]


def _squares(boxes: Array) -> tuple[Array, Array]:
    """For each unit square that each box reaches: the box's row, and a number for the square."""
    corners = boxes.astype(np.int64)
    spans = sides(corners) + 1
    rows, place = _runs(spans.prod(axis=1))
    down, across = np.divmod(place, spans[rows, 0])
    return rows, (corners[rows, 1] + down) * 2**31 + corners[rows, 0] + across


def _runs(lengths: Array) -> tuple[Array, Array]:
    """For runs of these lengths laid end to end: each item's run, and its place in it."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]
