"""What can tell two classes apart without the object: a camera's banner, and the backdrop.

Both are judged on the photos' square thumbnails, of shape (photos, side, side, 3).
"""

import numpy as np

from fieldmark.core.types import Array

SAME_COLOUR, STEADY = 12, 0.8
"""A pixel is steady in a class if this share of its photos keep within so many grey levels of its median."""
BAND, RIM = 0.2, 0.125
"""Shares of the side: a banner lies within `BAND` of the top or bottom, and the backdrop is sampled within `RIM`."""
STRAY = 0.05
"""If more than this share of the sides gives the class away as well, it is a backdrop and no banner."""
BLUR = 2
"""Rows past a banner's last whole one, into which shrinking may have smeared it."""
LEVELS = 8
"""Of each of red, green and blue in a histogram."""
UNDER_PART = 0.02
"""The weight of a pixel of the rim that a part covers: it counts only where the parts leave no other."""


def banner_rows(thumbnails: Array, first: Array) -> tuple[int, int]:
    """How many rows at the top and at the bottom hold something that is steady in one class and absent in the other."""
    side, telling = thumbnails.shape[1], np.zeros(thumbnails.shape[1:3], bool)
    for own in (first, ~first):
        usual = np.abs(thumbnails - np.median(thumbnails[own], axis=0)).max(axis=-1) <= SAME_COLOUR
        telling |= (usual[own].mean(axis=0) >= STEADY) & (usual[~own].mean(axis=0) <= 1 - STEADY)
    band, rim = round(BAND * side), round(RIM * side)
    if telling[band:-band, np.r_[:rim, -rim:0]].mean() > STRAY:
        return 0, 0
    top, bottom = (np.flatnonzero(rows[:band].sum(axis=1) > 1) for rows in (telling, telling[::-1]))
    return int(top[-1]) + 1 + BLUR if len(top) else 0, int(bottom[-1]) + 1 + BLUR if len(bottom) else 0


def _histogram(thumbnail: Array, weights: Array) -> Array:
    colours = (thumbnail // (256 // LEVELS)).astype(int) @ [LEVELS**2, LEVELS, 1]
    return np.bincount(colours.ravel(), weights.ravel(), LEVELS**3) / weights.sum()


def _rim(side: int, boxes: Array) -> Array:
    """A weight for each pixel: the rim, outside these boxes of the photo's parts."""
    at = (np.arange(side) + 0.5) / side
    (left, top, right, bottom), edge = boxes.T[..., None, None], np.minimum(at, 1 - at) < RIM
    covered = ((at > left) & (at < right) & (at[:, None] > top) & (at[:, None] < bottom)).any(axis=0)
    return (edge | edge[:, None]) * np.where(covered, UNDER_PART, 1)


def backdrop_cue(thumbnails: Array, boxes: Array) -> list[Array]:
    """Two channels: the roots of each rim's colour histogram, and its mean colour."""
    rims = np.stack([_rim(thumbnails.shape[1], own) for own in boxes])
    means = np.einsum("nyx,nyxc->nc", rims, thumbnails) / rims.sum(axis=(1, 2))[:, None]
    return [np.sqrt(list(map(_histogram, thumbnails, rims, strict=True))), means]
