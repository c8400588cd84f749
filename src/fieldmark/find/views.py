"""Views to learn from: pieces of a marked photo, zoomed, mirrored and tinted at random."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from fieldmark.core.types import Array
from fieldmark.find.boxes import centres, intersections, sizes
from fieldmark.find.scales import LARGEST
from fieldmark.find.tiles import PATCH, TILE, Tile

ON_OBJECTS = 0.65
"""The share of the views that are aimed at an object. The rest lie anywhere, at about one of the finder's scales."""
TURNED = 0.4
"""The share that may also be upside down or on their side. Most stay upright, since in some photos that matters."""
STRETCH, TINT, LIGHT = 0.15, 0.06, 0.25
"""The most that a view's shape, its colours' balance and its contrast and brightness change, as logarithms."""


@dataclass(frozen=True)
class View:
    pixels: Array
    border: Array
    """Which of its tokens lie along the photo's edge."""
    boxes: Array
    """In its own pixels."""


def random_view(
    picture: Image.Image, boxes: Array, scales: Sequence[float], smallest: float, rng: np.random.Generator
) -> View:
    """`smallest` is the least size, in a view's pixels, to which an object is zoomed."""
    if len(boxes) and rng.random() < ON_OBJECTS:
        box = boxes[rng.integers(len(boxes))]
        size = float(sizes(box))
        most = min(LARGEST / size, 2 * scales[0])
        scale = math.exp(rng.uniform(math.log(min(smallest / size, most)), math.log(most)))
        tile = _tile_at(centres(box), scale, picture.size, rng)
    else:
        shares = np.array(scales) / sum(scales)  # finer scales have more backdrop to get wrong
        scale = rng.choice(scales, p=shares) * math.exp(rng.uniform(-0.3, 0.3))
        tile = _tile_at(rng.random(2) * picture.size, scale, picture.size, rng)
    seen = boxes[intersections(boxes, np.array(tile.box)) > 0]
    view = View(_tinted(tile.pixels(picture), rng), tile.border(picture.size), tile.from_picture(seen))
    if rng.random() < TURNED:
        view = transposed(view)
        if rng.random() < 2 / 3:
            view = mirrored(view)
            if rng.random() < 0.5:
                view = transposed(view)
    return mirrored(view) if rng.random() < 0.5 else view


def _tile_at(point: Array, scale: float, size: tuple[int, int], rng: np.random.Generator) -> Tile:
    """A tile that holds the point and lies within the picture."""
    token = PATCH / scale * np.exp(rng.uniform(-STRETCH, STRETCH) * np.array([0.5, -0.5]))
    counts = np.minimum(rng.integers(TILE - 5, TILE + 1, 2), np.maximum(np.rint(size / token), 1))
    extent = np.minimum(counts * token, size)
    start = (point - extent * rng.uniform(0.1, 0.9, 2)).clip(0, size - extent)
    (left, top), (right, bottom) = start.tolist(), np.minimum(start + extent, size).tolist()
    return Tile((left, top, right, bottom), (int(counts[1]), int(counts[0])))


def _tinted(pixels: Array, rng: np.random.Generator) -> Array:
    contrast, brightness = np.exp(rng.uniform(-LIGHT, LIGHT, 2))
    mean = pixels[::4, ::4].mean()
    levels = ((np.arange(256) - mean) * contrast + mean) * brightness * np.exp(rng.uniform(-TINT, TINT, (3, 1)))
    return np.asarray(Image.fromarray(pixels).point(np.rint(levels).clip(0, 255).astype(int).ravel().tolist()))


def mirrored(view: View) -> View:
    left, top, right, bottom = view.boxes.T
    width = view.pixels.shape[1]
    return View(
        view.pixels[:, ::-1], view.border[:, ::-1], np.stack([width - right, top, width - left, bottom], axis=1)
    )


def transposed(view: View) -> View:
    return View(view.pixels.transpose(1, 0, 2), view.border.T, view.boxes[:, [1, 0, 3, 2]])
