"""Patches drawn from the figure, described by shape and by colour so that left and right do not matter."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from fieldmark.core.arrays import grid_points, mean_and_deviation
from fieldmark.core.stage import Describer, require, with_settings
from fieldmark.core.types import CUE, MIRRORED_CUE, Array, LocalFeatures
from fieldmark.describe.colour import colour_cells, colour_planes
from fieldmark.describe.edges.detector import edge_map
from fieldmark.describe.edges.figure import SIDE, figure
from fieldmark.describe.sift import dense_sift

GROUND = 0.04
"""The ground is sampled this thinly, where the figure has 1."""
PLACE = 0.1
"""The weight of a patch's place, in deviations of the figure, beside its descriptor."""

_ROW, _COLUMN, _ANGLE = np.indices((4, 4, 8)).reshape(3, -1)
_MIRRORED = 32 * _ROW + 8 * (3 - _COLUMN) + (4 - _ANGLE) % 8
_RIGHTWARDS = np.cos(_ANGLE * np.pi / 4).astype(np.float32)


def sample_corners(chance: Array, shape: tuple[int, int], size: int, count: int) -> Array:
    """About `count` (x, y) corners, as dense as the figure is likely. They are dithered, so answers repeat."""
    pitch = next(n for n in (4, 3, 2, 1) if size // 4 % n == 0 and (n < 4 or size > 16))  # SIFT shares cells on it
    xs, ys = (np.arange(0, side - size + 1, pitch) for side in shape)
    rows, columns = (((at + size / 2) * SIDE / side).astype(int) for at, side in ((ys, shape[1]), (xs, shape[0])))
    density = chance[rows][:, columns] + GROUND
    dither = np.add.outer(0.56984029 * np.arange(len(ys)), 0.75487767 * np.arange(len(xs))) % 1
    row, column = np.nonzero(dither < density * (count / density.sum()))
    return np.column_stack([xs[column], ys[row]])


def facing_sift(grey: Array, corners: Array, size: int) -> Array:
    """RootSIFT, mirrored wherever its gradients point left on the whole."""
    vectors = dense_sift([grey], corners, size, root=True)
    leftwards = vectors @ _RIGHTWARDS < 0
    vectors[leftwards] = vectors[leftwards].take(_MIRRORED, axis=1)
    return vectors


@with_settings
class FigurePatches(Describer):
    """Channels of SIFT and of colour cells at the same patches, and the figure's silhouette as the cue.

    Parameters
    ----------
    side : the picture is resized to this many pixels squared, keeping its shape
    patch_sizes : the patches' sides in pixels, multiples of 4
    samples : about how many patches of each size
    """

    tolerance = 0.1

    side: int = 224
    patch_sizes: Sequence[int] = (12, 16, 24, 32, 48)
    samples: int = 1600

    def validate(self) -> None:
        require(self, "side", 96 <= self.side <= 1000, "from 96 to 1000")
        fits = 0 < len(self.patch_sizes) == len(set(self.patch_sizes) & set(range(8, self.side // 2 + 1, 4)))
        require(self, "patch_sizes", fits, "distinct multiples of 4 from 8 to half of side")
        require(self, "samples", 50 <= self.samples <= 50_000, "from 50 to 50000")

    @property
    def detail(self) -> int:
        return self.side

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        stretch = min(max(math.sqrt(picture.width / picture.height), 0.5), 2)
        shape = (round(self.side * stretch), round(self.side / stretch))
        picture = picture.resize(shape, Image.Resampling.BICUBIC)
        pixels, grey = np.asarray(picture), np.asarray(picture.convert("L"))
        chance = figure(pixels, edge_map(np.asarray(picture.reduce(2)), thin=False))

        grid = grid_points(*[(np.arange(SIDE) + 0.5) / SIDE] * 2)
        corners = {size: sample_corners(chance, shape, size, self.samples) for size in self.patch_sizes}
        points = (np.concatenate([at + size / 2 for size, at in corners.items()]) / shape).astype(np.float32)
        centre, deviation = mean_and_deviation(chance.reshape(1, -1) + 1e-6, grid)
        places = (points - centre) * (PLACE / (deviation + 0.01))
        places[:, 0] = np.abs(places[:, 0])

        planes = colour_planes(pixels)
        sift = np.concatenate([facing_sift(grey, at, size) for size, at in corners.items()])
        colour = np.concatenate([colour_cells(planes, at, size) for size, at in corners.items()])
        channels = {
            "sift": LocalFeatures(np.hstack([sift, places]), points),
            "colour_cells": LocalFeatures(np.hstack([colour, 2 * places]), points),
        }
        for name, view in ((CUE, chance), (MIRRORED_CUE, chance[:, ::-1])):
            channels[name] = LocalFeatures(view.reshape(-1, 1), grid, chance.shape, salience=view.ravel())
        return channels
