"""An evidence map as colour over its photo."""

import numpy as np
from PIL import Image

from fieldmark.core.types import Array

FOR, AGAINST = (235, 94, 0), (21, 101, 192)
"""Orange for the answer and blue for the rival, which colour-blind readers can tell apart."""
OPACITY = 0.8
"""At the strongest cell, where the photo should still show through."""


def overlay(evidence: Array, size: tuple[int, int]) -> Image.Image:
    """An RGBA picture of this width and height. Both signs are on one scale, that of the strongest cell."""
    scaled = (evidence / (np.abs(evidence).max() or 1)).astype(np.float32)
    smooth = np.asarray(Image.fromarray(scaled).resize(size, Image.Resampling.BICUBIC)).clip(-1, 1)[..., None]
    pixels = np.dstack([np.where(smooth >= 0, FOR, AGAINST), 255 * OPACITY * np.abs(smooth)])
    return Image.fromarray(pixels.astype(np.uint8))


def painted(image: Image.Image, evidence: Array) -> Image.Image:
    """The map over a pale grey copy of the photo, so that none of the photo's own colours passes for evidence."""
    pale = image.convert("L").point(lambda value: 70 + value * 185 // 255).convert("RGBA")
    return Image.alpha_composite(pale, overlay(evidence, image.size)).convert("RGB")
