"""Generated pictures, on which features are checked and 8-bit arithmetic is tuned."""

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.core.types import Array


def reference_card() -> Image.Image:
    """Rings, stripes and checks in whole-number arithmetic, so that it is the same everywhere."""
    y, x = np.mgrid[:168, :224]
    radius = (x - 120) ** 2 + 2 * (y - 80) ** 2
    figure = np.dstack([220 - radius // 60 % 90, 60 + (x + 2 * y) % 24 * 5, 40 + (x // 9 + y // 9) % 2 * 90])
    ground = np.dstack([60 + x // 3, 110 + y // 2, 150 + x * y % 23])
    return Image.fromarray(np.where(radius[..., None] < 5000, figure, ground).astype(np.uint8))


def dead_leaves(count: int, scatter: float, side: int) -> Array:
    """Overlapping ellipses whose sizes follow a power law, which have much of the statistics of a photograph.

    They lie around the middle with a deviation of `scatter` sides, on a plain ground.
    """
    rng, canvas = np.random.RandomState(count), 448  # this generator's numbers never change
    picture, tint = Image.new("RGB", (canvas, canvas), tuple(rng.randint(0, 256, 3))), rng.randint(40, 220, 3)
    for radius in 1.5 / np.sqrt(np.sort(rng.uniform(1e-4, 0.1, count))):
        centre, reach = canvas * rng.normal(0.5, scatter, 2), radius * rng.uniform(0.4, 1.6) ** np.array([1, -1])
        colour = (tint + rng.normal(0, 50) + rng.normal(0, 25, 3)).clip(0, 255).astype(int)
        ImageDraw.Draw(picture).ellipse([*(centre - reach), *(centre + reach)], tuple(colour))
    return np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC))
