"""Normalised pixel patches (Fei-Fei and Perona 2005)."""

from collections.abc import Sequence

import cv2
import numpy as np

from fieldmark.core.types import Array

SIDE = 11
NOISE = 2.0
"""In grey levels; keeps a flat patch from being stretched into noise."""


def pixel_patches(planes: Sequence[Array], centres: Array, sizes: Array) -> Array:
    """The square of each size around each (x, y), resampled to 11×11, less its mean grey and over its length."""
    out = np.empty((len(centres), len(planes), SIDE * SIDE), np.float32)
    steps = (np.arange(SIDE, dtype=np.float32) - SIDE // 2) / SIDE
    octaves = np.rint(2 * np.log2(np.maximum(sizes / SIDE, 1))) / 2
    for octave in np.unique(octaves):
        smooth = [cv2.GaussianBlur(np.asarray(plane, np.float32), (0, 0), 0.4 * 2**octave) for plane in planes]
        rows = np.flatnonzero(octaves == octave)
        for chunk in np.array_split(rows, len(rows) // 30_000 + 1):  # the most that OpenCV takes at once
            x, y = (
                (centres[chunk, axis, None] - 0.5 + sizes[chunk, None] * offsets.ravel()).astype(np.float32)
                for axis, offsets in enumerate(np.meshgrid(steps, steps))
            )
            for i, plane in enumerate(smooth):
                out[chunk, i] = cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    out[:, 0] -= out[:, 0].mean(axis=1, keepdims=True)
    vectors = out.reshape(len(centres), len(planes) * SIDE * SIDE)
    return vectors / np.sqrt(np.square(vectors).sum(axis=1, keepdims=True) + (NOISE * SIDE) ** 2)
