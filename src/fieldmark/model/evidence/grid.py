"""Laying values that belong to patches on one grid, so that the cells add up to the regions' terms."""

from collections.abc import Iterable

import numpy as np

from fieldmark.core.evidence import PatchValues
from fieldmark.core.types import WHOLE_BOX, Array

CELLS = 1024
"""About how many a map has: 32 × 32 is finer than any method's patches."""


def grid_shape(size: tuple[int, int], cells: int = CELLS) -> tuple[int, int]:
    """The rows and columns of nearly square cells, for a frame of this width and height."""
    rows = min(max(round((cells * size[1] / size[0]) ** 0.5), 1), cells)
    return rows, max(round(cells / rows), 1)


def _overlaps(starts: Array, stops: Array, cells: int) -> Array:
    """The share of each span that lies in each cell, counting only what is inside the frame."""
    edges = np.linspace(0, 1, cells + 1)
    starts = np.clip(starts, 0, 1 - 1e-6, dtype=float)[:, None]
    stops = np.clip(stops[:, None], starts + 1e-6, 1)
    return np.diff(edges.clip(starts, stops), axis=1) / (stops - starts)


def lay(boxes: Array, values: Array, shape: tuple[int, int]) -> Array:
    """Each value spread evenly over its box."""
    left, top, right, bottom = boxes.T
    return (_overlaps(top, bottom, shape[0]).T * values) @ _overlaps(left, right, shape[1])


def on_grid(patches: Iterable[PatchValues], terms: Array, boxes: Array, size: tuple[int, int]) -> Array:
    """A map whose cells add up to the `terms`, one for each region.

    What the patches leave of a term, such as a bias, lies evenly on that region's box; or on the whole frame, if
    the box is all 0.
    """
    shape, rest = grid_shape(size), terms.astype(float)
    evidence = np.zeros(shape)
    for some in patches:
        values = some.values.astype(float)
        evidence += lay(some.boxes, values.sum(axis=0), shape)
        rest = rest - values.sum(axis=1)
    return evidence + lay(np.where(boxes.any(axis=1, keepdims=True), boxes, WHOLE_BOX), rest, shape)
