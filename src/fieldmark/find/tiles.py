"""Cutting a picture into overlapping tiles."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from PIL import Image

from fieldmark.core.types import Array

PATCH = 14
"""The pixels along a token's side, in which all sizes here are given. Another backbone's tiles are resized to suit."""
TILE = 20
"""The most tokens along a tile's side. Attention makes larger tiles dear, and their margins smaller ones."""
MARGIN = 2
"""The tokens beside a seam that only give context: objects that are centred there belong to the next tile."""
SLACK = 0.5
"""In tokens. Two tiles never quite agree on a centre, so both answer for this much beyond the seam."""


@dataclass(frozen=True)
class Tile:
    box: tuple[float, float, float, float]
    """In the picture's pixels."""
    grid: tuple[int, int]
    """Its (rows, columns) of tokens."""
    core: tuple[float, float, float, float] = (-math.inf, -math.inf, math.inf, math.inf)
    """It answers for the objects whose centres lie here, in the picture's pixels."""

    @property
    def zoom(self) -> Array:
        """The tile's pixels to one of the picture's, for each of a box's four numbers."""
        left, top, right, bottom = self.box
        return PATCH * np.array([self.grid[1] / (right - left), self.grid[0] / (bottom - top)] * 2)

    def from_picture(self, boxes: Array) -> Array:
        return (boxes - self.box[:2] * 2) * self.zoom

    def to_picture(self, boxes: Array) -> Array:
        return boxes / self.zoom + self.box[:2] * 2

    def pixels(self, picture: Image.Image) -> Array:
        size = (self.grid[1] * PATCH, self.grid[0] * PATCH)
        return np.asarray(picture.resize(size, Image.Resampling.BICUBIC, self.box, reducing_gap=2))

    def border(self, size: tuple[int, int]) -> Array:
        """Which tokens lie along the edge of a picture of this size, where objects end, as they do not at a seam."""
        left, top, right, bottom = (
            np.abs(self.from_picture(np.array([0, 0, *size])) - self.from_picture(np.array(self.box))) < 1
        )
        border = np.zeros(self.grid, bool)
        border[:, 0] |= left
        border[0] |= top
        border[:, -1] |= right
        border[-1] |= bottom
        return border


def tiles(size: tuple[int, int], scale: float) -> list[Tile]:
    """All the tiles of a picture of this (width, height), at one scale."""
    found = []
    for down, across in product(_spans(size[1], scale), _spans(size[0], scale)):
        (rows, top, bottom, first_y, last_y), (columns, left, right, first_x, last_x) = down, across
        found.append(Tile((left, top, right, bottom), (rows, columns), (first_x, first_y, last_x, last_y)))
    return found


def _spans(length: int, scale: float) -> list[tuple[int, float, float, float, float]]:
    """Along one side, each tile's number of tokens, its two ends and its core's two ends."""
    tokens = max(round(length * scale / PATCH), 1)
    count = max(math.ceil((tokens - 2 * MARGIN) / (TILE - 2 * MARGIN)), 1)
    seams = [MARGIN + round(k * (tokens - 2 * MARGIN) / count) for k in range(count + 1)]
    step, spans = length / tokens, []
    for k, (first, last) in enumerate(pairwise(seams)):
        start, stop = first - MARGIN, last + MARGIN
        core_start = (first - SLACK) * step if k > 0 else -math.inf
        core_stop = (last + SLACK) * step if k < count - 1 else math.inf
        spans.append((stop - start, start * step, min(stop * step, length), core_start, core_stop))
    return spans
