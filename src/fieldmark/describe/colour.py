"""Colour as a descriptor of its own: the mean and deviation of Lab in a patch's cells."""

import cv2
import numpy as np
from PIL import Image

from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.describe.local import grid_corners
from fieldmark.describe.resizing import SHORTEST_SIDE, ShrinkingDescriber, fitted


def colour_planes(pixels: Array) -> Array:
    """Lab with its chroma compressed, so that shades of brown differ about as much as red and yellow."""
    chroma = (np.arange(256) - 128) / 64
    chroma = np.sign(chroma) * (np.sqrt(np.abs(chroma) + 0.02) - np.sqrt(0.02))
    table = np.dstack([np.arange(256) / 255, chroma, chroma]).astype(np.float32)
    return cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab), table)


def colour_cells(planes: Array, corners: Array, size: int) -> Array:
    """Each plane's mean and root deviation in 3×3 cells of size / 4, mirrored so that the right is the lighter."""
    cell, width = size // 4, planes.shape[1]
    means, squares = (cv2.blur(each, (cell, cell), anchor=(0, 0)).reshape(-1, 3) for each in (planes, planes * planes))
    at = ((corners + cell // 2) @ (1, width))[:, None, None] + cell * np.add.outer(width * np.arange(3), np.arange(3))
    lightness = means[:, 0]
    leftwards = (lightness[at[:, :, 2]] - lightness[at[:, :, 0]]).sum(axis=1) < 0
    at[leftwards] = at[leftwards, :, ::-1]
    means, squares = means.take(at, axis=0), squares.take(at, axis=0)
    root_deviations = np.sqrt(np.sqrt(np.maximum(squares - means * means, 1e-6)))
    return np.concatenate([means, root_deviations], axis=-1).reshape(len(corners), 54)


@with_settings
class ColourCells(ShrinkingDescriber):
    """One channel of colour cells on a grid.

    Parameters
    ----------
    colour_size : the patches' side in pixels, a multiple of 4
    colour_step : the grid's spacing in pixels
    longest_side : larger pictures are shrunk to this many pixels
    """

    colour_size: int = 24
    colour_step: int = 8
    longest_side: int = 320

    def validate(self) -> None:
        require(self, "colour_size", self.colour_size in range(8, SHORTEST_SIDE, 4), "a multiple of 4 from 8 to 44")
        require(self, "colour_step", 1 <= self.colour_step <= 128, "from 1 to 128")
        super().validate()

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        picture = fitted(picture, self.longest_side)
        corners = grid_corners(picture.size, self.colour_size, self.colour_step)
        vectors = colour_cells(colour_planes(np.asarray(picture)), corners, self.colour_size)
        points = (corners + self.colour_size / 2) / picture.size
        return {"colour_cells": LocalFeatures(vectors, points.astype(np.float32))}
