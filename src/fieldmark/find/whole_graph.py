"""All of `Finder.find` as one graph, for `export`.

The backbone, the features and the head are the finder's own code. Cutting tiles and merging boxes are spelled again
here, since the finder does those with Pillow and in Python; a test holds the two to the same boxes.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import areas, centres, intersections, overlaps, sides, sizes
from fieldmark.find.calibration import confidences
from fieldmark.find.features import features
from fieldmark.find.finder import Finder
from fieldmark.find.head import cell_outputs, peaks
from fieldmark.find.merging import NESTED, NESTED_FACTOR, SAME
from fieldmark.find.scales import BLURRED
from fieldmark.find.tiles import MARGIN, PATCH, SLACK, TILE
from fieldmark.find.tokens import trace_tokens
from fieldmark.graph.forms import Outputs, arange, falling_order, joined_results, loop, true_places

_NO_BOXES = {"boxes": np.zeros((0, 4), np.float32), "scores": np.zeros(0, np.float32)}
CUBIC = -0.5
"""The parameter of Pillow's bicubic filter."""


def trace_objects(finder: Finder, image: Array) -> tuple[Array, Array]:
    """The boxes and confidences of a traced RGB picture's objects."""
    found = [_search(finder, image, scale) for scale in finder.scales_]
    for each, scale in zip(found[1:], finder.scales_[1:], strict=True):
        sharp = true_places(sizes(each["boxes"]) * scale >= BLURRED)
        each |= {name: values[sharp] for name, values in each.items()}
    merged = _merge(*(np.concatenate([each[name] for each in found]) for name in ("boxes", "scores")))
    sure = confidences(merged["scores"], finder.curve_)
    counted = true_places(sure >= finder.threshold_)
    return merged["boxes"][counted], sure[counted]


class _Side(NamedTuple):
    """How one side of a picture is cut into tiles."""

    length: Any
    tokens: Any
    tiles: Any

    @classmethod
    def of(cls, length: Any, scale: float) -> _Side:
        tokens = np.maximum(np.rint(length * scale / PATCH), 1)
        return cls(length, tokens, np.maximum(-np.floor((2 * MARGIN - tokens) / (TILE - 2 * MARGIN)), 1))

    def span(self, number: Any) -> tuple[Array, Array, Array]:
        """A tile's two ends and its core's two ends, in pixels; and which of its tokens are at the picture's edge."""
        seams = MARGIN + np.rint((number + np.array([0, 1])) * (self.tokens - 2 * MARGIN) / self.tiles)
        outwards, step = np.array([-1, 1]), self.length / self.tokens
        is_inner = np.stack([number > 0, number < self.tiles - 1])
        core = np.where(is_inner, (seams + SLACK * outwards) * step, math.inf * outwards)
        ends = seams + MARGIN * outwards
        tokens = ends[0] + arange((ends[1] - ends[0]).astype(int))
        return ends * step, core, (tokens == 0) | (tokens == self.tokens - 1)


def _search(finder: Finder, image: Array, scale: float) -> Outputs:
    down, across = (_Side.of(image.shape[axis], scale) for axis in (0, 1))
    search_tile = partial(_search_tile, finder, image, down, across)
    return joined_results((down.tiles * across.tiles).astype(int), search_tile, _NO_BOXES)


def _search_tile(finder: Finder, image: Array, down: _Side, across: _Side, number: Any) -> Outputs:
    row = np.floor((number + 0.5) / across.tiles)
    (ys, core_ys, edge_rows), (xs, core_xs, edge_columns) = down.span(row), across.span(number - row * across.tiles)
    grid = (edge_rows.shape[0], edge_columns.shape[0])
    rows, down_weights = _resampling(ys, PATCH * grid[0], down.length)
    columns, across_weights = _resampling(xs, PATCH * grid[1], across.length)
    pixels = _resample_columns(_resample_columns(image[rows, columns], across_weights), down_weights)

    tokens = list(trace_tokens(pixels, finder.backbone, finder.precision, finder.layers_).values())
    described = features(pixels, edge_rows[:, None] | edge_columns, tokens, finder.means_, finder.axes_)
    boxes, scores = peaks(cell_outputs(finder.heads_, described, grid))

    zoom = np.stack([PATCH * grid[1] / (xs[1] - xs[0]), PATCH * grid[0] / (ys[1] - ys[0])] * 2)
    boxes = (boxes / zoom + np.stack([xs[0], ys[0]] * 2)).clip(0, np.stack([across.length, down.length] * 2))
    core = np.stack([core_xs, core_ys], axis=1)
    fits = (centres(boxes) >= core[0]) & (centres(boxes) < core[1]) & (sides(boxes) >= 1)
    kept = true_places(fits[:, 0] & fits[:, 1])
    return {"boxes": boxes[kept], "scores": scores[kept]}


def _resampling(ends: Array, count: Any, length: Any) -> tuple[slice, Array]:
    """Which of a side's pixels make so many new ones between these ends, and with which weights, shape (new, old)."""
    step = (ends[1] - ends[0]) / count
    blur = np.maximum(step, 1)
    start, stop = np.maximum(ends[0] - 2 * blur, 0).astype(int), np.minimum(ends[1] + 2 * blur + 1, length).astype(int)
    middles = ends[0] - start + (arange(count) + 0.5) * step
    x = np.abs(arange(stop - start) + 0.5 - middles[:, None]) / blur
    near, far = ((CUBIC + 2) * x - (CUBIC + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * CUBIC
    weights = np.where(x < 1, near, np.where(x < 2, far, 0))
    return slice(start, stop), weights / weights.sum(axis=1, keepdims=True)


def _resample_columns(pixels: Array, weights: Array) -> Array:
    """The result is transposed, so that doing it again resamples the rows."""
    columns = pixels.transpose(1, 0, 2).reshape(pixels.shape[1], -1).astype(np.float32)
    return np.rint(weights @ columns).clip(0, 255).astype(np.uint8).reshape(weights.shape[0], -1, 3)


def _merge(boxes: Array, scores: Array) -> Outputs:
    """As `merging.merge`, but in any order. Each box is held against all, so memory grows only with their number."""
    order = falling_order(scores)
    boxes, scores = boxes[order], scores[order]

    def step(best: Any, state: Outputs) -> Outputs:
        is_kept, box = ~state["taken"][best], boxes[best]
        members = is_kept & ~state["taken"] & (overlaps(box, boxes) >= SAME)
        weights = members.astype(np.float32) * scores**2
        mean = weights @ boxes / np.maximum(weights.sum(), 1e-12)
        score = scores[best] * np.where(state["nested"][best], NESTED_FACTOR, 1.0)
        nested = is_kept & (intersections(box, boxes) >= NESTED * np.minimum(areas(box), areas(boxes)))
        kept = true_places(is_kept[None])
        return {
            "taken": state["taken"] | members,
            "nested": state["nested"] | nested,
            "boxes": np.concatenate([state["boxes"], mean[None][kept]]),
            "scores": np.concatenate([state["scores"], score[None][kept]]),
        }

    return loop(scores.shape[0], step, _NO_BOXES | {"taken": scores < 0, "nested": scores < 0})
