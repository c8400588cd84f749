"""The scales at which photos are searched, chosen from the sizes of the marked objects.

One head serves all scales, and answers only for objects of a few tokens. So every marked object, zoomed to that size,
teaches it about the small ones and the large ones alike.
"""

import math

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.tiles import PATCH

LARGEST = 96
"""The size in a tile's pixels up to which the head answers for an object. A larger one is left to a coarser scale."""
TINIEST = 6
"""In a photo's pixels: a smaller object has no shape to know it by."""
SMALL_SHARE = 0.05
"""The share of the marked objects that may be smaller than what the finest scale is made for."""
AMPLE, LEAST = 32, 18
"""The size to which the finest scale brings small objects: if that is cheap, and in any case."""
CHEAP = 4000
"""Tokens for a photo at the finest scale, which take about a second."""
BLURRED = 28
"""A box below this size is loose, and is left to a finer scale if there is one."""
STEP = 2
"""From one scale to the next."""


def small_size(sizes: Array) -> float:
    return max(float(np.quantile(sizes, SMALL_SHARE)), TINIEST)


def choose_scales(sizes: Array, pixels: float) -> list[float]:
    """From fine to coarse, for objects of these sizes in photos of about so many pixels."""
    small = small_size(sizes)
    finest = float(np.clip(PATCH * math.sqrt(CHEAP / pixels), LEAST / small, AMPLE / small))
    steps = math.ceil(math.log(max(sizes.max() * finest * STEP**0.5 / LARGEST, 1), STEP))
    return [finest / STEP**step for step in range(steps + 1)]
