"""SIFT (Lowe 2004) on a dense lattice, and at difference-of-Gaussian keypoints.

The dense form has a flat window, as in VLFeat's fast variant: cells are pooled once for all the patches
that share them, and each of a patch's 4×4 cells is then weighted by a Gaussian at its centre.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fieldmark.core.arrays import unit
from fieldmark.core.types import Array

WINDOW = np.exp(-np.add.outer((np.arange(4) - 1.5) ** 2, (np.arange(4) - 1.5) ** 2) / 8).astype(np.float32)
WEAK = 1.0
"""A patch whose raw length is under this, per pixel of a cell, is not stretched to length 1: it is flat."""


def dense_sift(
    planes: Sequence[Array], corners: Array, size: int, *, root: bool = False, out: Array | None = None
) -> Array:
    """Descriptors of the patches of `size` pixels, a multiple of 4, at these (x, y) corners.

    `planes` hold values on the scale of 0 to 255, and give 128 dimensions each, normalised together.
    """
    from fieldmark.describe.sift_loops import assemble, cells

    out = np.empty((len(corners), 128 * len(planes)), np.float32) if out is None else out
    if len(corners):
        cell = size // 4
        pitch = math.gcd(cell, int(np.gcd.reduce(corners - corners[0], axis=None)))
        x, y = corners[0] % pitch
        pooled = []
        for plane in planes:
            smooth = cv2.GaussianBlur(np.asarray(plane, np.float32), (0, 0), cell / 6)
            padded = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
            pooled.append(cells(padded, cell, pitch, x, y))
        assemble(np.stack(pooled), corners // pitch, cell // pitch, WINDOW, WEAK * cell * cell, root, out)
    return out


def find_keypoints(grey: Array, most: int) -> Sequence[cv2.KeyPoint]:
    """The strongest difference-of-Gaussian keypoints, in a fixed order."""
    found = cv2.SIFT.create().detect(grey, None)
    return sorted(found, key=lambda k: (-k.response, k.pt, k.size, k.angle))[:most]


def keypoint_sift(planes: Sequence[Array], keypoints: Sequence[cv2.KeyPoint], *, root: bool = False) -> Array:
    """OpenCV's descriptors at each keypoint's own scale and angle, 128 dimensions for each plane."""
    if not keypoints:
        return np.zeros((0, 128 * len(planes)), np.float32)
    sift = cv2.SIFT.create()
    vectors = np.hstack(
        [sift.compute(cv2.convertScaleAbs(plane - min(plane.min(), 0)), keypoints)[1] for plane in planes]
    )
    return unit(np.sqrt(vectors) if root else vectors)
