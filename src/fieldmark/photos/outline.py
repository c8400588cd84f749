"""A picture's outline: its size and 25 grey values, as a short text.

Turning a photo upright rewrites its pixels, so no hash of them lasts. The outline tells that case from another photo
under the same name. It is never used to join pictures that lie the same way, since two frames of a burst that differ by
one small animal have the same outline.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode

import numpy as np
from PIL import Image

from fieldmark.core.types import Array
from fieldmark.photos.photo import SIDEWAYS
from fieldmark.photos.turns import TURNS, turned_pixels, turned_size, undone

SIDE = 5
LENGTH = 36
"""Characters: a byte for each grey value and for each side, in base 64."""
SAMPLES = 255
"""Pixels a side that are averaged. Taking all would cost a tenth of a large photo's time."""
NOISE = 3
"""Grey levels by which compressing again, or decoding at another size, moves a value."""
CLEARLY = 5
"""Every other turn must fit this many times worse, or a plain picture would pass for any other."""
TRIMMED = 15
"""Pixels that turning a JPEG without loss may cut from a side."""


def outline_of(upright: Image.Image, size: tuple[int, int], orientation: int) -> str:
    """Of the pixels as the file stores them. `upright` may be smaller than the original's `size`."""
    sample = upright.resize((SAMPLES, SAMPLES), Image.Resampling.NEAREST)
    grey = sample.getchannel(0) if sample.mode == "LAB" else sample.convert("L")
    values = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    sides = bytes(side % 256 for side in turned_size(size, orientation))
    return urlsafe_b64encode(turned_pixels(values, undone(orientation)).tobytes() + sides).decode()


def _parsed(outline: str) -> tuple[Array, Array]:
    numbers = np.frombuffer(urlsafe_b64decode(outline), np.uint8).astype(int)
    return numbers[:-2].reshape(SIDE, SIDE), numbers[-2:]


def turn_of(before: str, after: str) -> int | None:
    """The turn that made the second picture of the first, if one clearly did."""
    if not (before and after):
        return None
    (old, old_sides), (new, new_sides) = _parsed(before), _parsed(after)
    misfits = {}
    for turn in TURNS:
        lost = ((old_sides[::-1] if turn in SIDEWAYS else old_sides) - new_sides) % 256
        if lost.max() <= TRIMMED:
            misfits[turn] = np.abs(turned_pixels(old, turn) - new).max()
    if not misfits:
        return None
    best = min(misfits, key=misfits.__getitem__)
    misfit = misfits.pop(best)
    clear = all(other >= CLEARLY * max(misfit, 1) for other in misfits.values())
    return best if best != 1 and misfit <= NOISE and clear else None
