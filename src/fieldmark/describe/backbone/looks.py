"""One look at a picture: a box of it, resized to a grid of patches and put through the backbone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.describe.backbone.transformer import Tokens
from fieldmark.graph.forms import arange, largest, one_hot
from fieldmark.graph.traced import op, vector

SALIENT = 0.15
"""The share of the patches that count as wholly on the object."""
TAILS = 0.04
"""The share of the attention that an object's box leaves out on each side, before its margin is added."""
SMALLEST_BOX = 0.4
"""Of each side of the picture."""


@dataclass(frozen=True)
class Look:
    tokens: Tokens
    patches: Array
    """Their boxes in shares of the whole picture, shape (rows, columns, 4)."""

    @property
    def on_object(self) -> Array:
        """Each patch's part in the object: late blocks agree on it, though each has stray peaks of its own."""
        attention = self.tokens.attention
        return np.sqrt(attention[-1] * attention[max(len(attention) - 3, 0)])

    def places(self) -> tuple[Array, Array, Array]:
        """Each merged token's centre, its salience, and its share of the class token's last attention."""
        members, boxes = one_hot(self.tokens.owner, self.tokens.values.shape[0]), self.patches.reshape(-1, 4)
        means, density = members / members.sum(axis=1, keepdims=True), self.on_object
        level = largest(density, np.rint(SALIENT * (density.shape[0] - 1) + 1).astype(int))[-1]
        centres = means @ ((boxes[:, :2] + boxes[:, 2:]) / 2)
        return centres, np.minimum(means @ density / level, 1), members @ self.tokens.attention[-1]

    def object_box(self) -> Array:
        return object_box(self.on_object.reshape(*self.patches.shape[:2]))


def patch_grid(width: Any, height: Any, patches: int) -> tuple[Any, Any]:
    """The rows and columns, about `patches` in all, that come closest to a picture's shape."""
    few = np.rint(np.sqrt(patches * np.minimum(width / height, height / width))).clip(2, int(patches**0.5))
    many = np.floor(patches / few + 1e-3)
    return np.where(width >= height, few, many).astype(int), np.where(width >= height, many, few).astype(int)


def object_box(attention: Array) -> Array:
    """(left, top, right, bottom), with a margin around the bulk of a (rows, columns) map."""
    mass = attention**1.5
    mass = np.maximum(mass - mass.mean() / 2, 0)
    centres, reaches = [], []
    for profile in (mass.sum(axis=0) / mass.sum(), mass.sum(axis=1) / mass.sum()):
        before = profile.cumsum(axis=0) - profile
        low, high = (((tail - before) / (profile + 1e-12)).clip(0, 1).mean() for tail in (TAILS, 1 - TAILS))
        reaches.append((0.575 * (high - low) + 0.6 / profile.shape[0]).clip(SMALLEST_BOX / 2, 0.5))  # 15% and a patch
        centres.append(((low + high) / 2).clip(reaches[-1], 1 - reaches[-1]))
    centre, reach = np.stack(centres), np.stack(reaches)
    return np.concatenate([centre - reach, centre + reach]).clip(0, 1)


def look(image: Array, box: Array, patch: int, patches: int, run: Callable[[Array], Tokens], mirrored: bool) -> Look:
    """`image` is traced RGB. `box` is in shares of it, rounded to whole pixels. `run` is the backbone."""
    size = np.stack([image.shape[1], image.shape[0]])
    start = np.minimum(np.rint(box[:2] * size).astype(int), size - 1)
    stop = np.maximum(np.rint(box[2:] * size).astype(int), start + 1)
    rows, columns = patch_grid((stop - start)[0], (stop - start)[1], patches)
    crop = op("Slice", image, start, stop, vector(1, 0))[None]
    shape = vector(1, rows * patch, columns * patch, 3)
    # These attributes make it Pillow's bicubic filter.
    pixels = op("Resize", crop, None, None, shape, mode="cubic", antialias=1, cubic_coeff_a=-0.5, exclude_outside=1)[0]

    cell = (stop - start) / np.stack([columns, rows]) / size
    across = columns - 1 - arange(columns) if mirrored else arange(columns)
    corners = start / size + cell * (
        across[:, None] * np.array([1, 0]) + arange(rows)[:, None, None] * np.array([0, 1])
    )
    tokens = run(pixels[:, ::-1] if mirrored else pixels)
    return Look(tokens, np.concatenate([corners, corners + cell], axis=-1))
