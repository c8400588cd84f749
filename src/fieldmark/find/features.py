"""What the head is told of each token. All but `learn_axes` can be traced."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fieldmark.core.arrays import unit
from fieldmark.core.pca import principal_axes
from fieldmark.core.types import Array
from fieldmark.find.tiles import PATCH
from fieldmark.graph.forms import arange
from fieldmark.graph.traced import is_traced

AXES = 96
"""Of each layer's tokens."""
DOTS = 7
"""A patch's pixels are averaged to this many along a side. They place an edge more finely than a token does."""
FLAT = 4.0
"""In grey levels: contrast below this is noise, and is not amplified."""


def neighbours(grid: tuple[int, int], reach: int) -> Array:
    """For each token, the rows of the 3×3 tokens around it at this spacing; −1 beyond the tile. Shape (tokens, 9)."""
    return (_neighbours if is_traced(*grid) else _cached_neighbours)(*grid, reach)


def _neighbours(rows: int, columns: int, reach: int) -> Array:
    shifts = np.array([-reach, 0, reach])
    y, x = arange(rows)[:, None, None] + shifts.repeat(3), arange(columns)[:, None] + np.tile(shifts, 3)
    return np.where((y >= 0) & (y < rows) & (x >= 0) & (x < columns), y * columns + x, -1).reshape(-1, 9)


_cached_neighbours = lru_cache(maxsize=1024)(_neighbours)


def gather(x: Array, around: Array) -> Array:
    """The rows that `neighbours` names, with zeros for −1."""
    return np.concatenate([x, x[:1] * 0])[around]


def learn_axes(tokens: Array) -> tuple[Array, Array]:
    """One layer's mean and leading axes, scaled so that the features are half whitened and have a mean square of 1."""
    mean = tokens.mean(axis=0)
    axes, variances = principal_axes(tokens - mean, AXES)
    spreads = np.sqrt(variances + 1e-4)
    return mean, (axes / np.sqrt(spreads * spreads.mean())).astype(np.float32)


def _averaging(count: int) -> Array:
    """A product with it gives the mean of so many RGB pixels in a row, far faster than a mean over a short axis."""
    return np.tile(np.eye(3, dtype=np.float32), (count, 1)) / count


def fine_detail(pixels: Array, grid: tuple[int, int]) -> Array:
    """Each patch's dots less its neighbourhood's colour, over that neighbourhood's contrast."""
    rows, columns = grid
    strips = pixels.astype(np.float32).reshape(rows * DOTS, PATCH // DOTS, -1).mean(axis=1)
    dots = strips.reshape(-1, 3 * PATCH // DOTS) @ _averaging(PATCH // DOTS)
    dots = dots.reshape(rows, DOTS, columns, -1).transpose(0, 2, 1, 3).reshape(rows * columns, -1)
    around = neighbours(grid, 1)
    weights = ((around >= 0) / (around >= 0).sum(axis=1, keepdims=True)).astype(np.float32)
    colour = (weights[:, :, None] * (dots @ _averaging(DOTS**2))[around]).sum(axis=1)
    detail = dots - colour[:, np.tile(np.arange(3), DOTS**2)]
    variance = (weights * np.square(detail).mean(axis=1)[around]).sum(axis=1, keepdims=True)
    return detail / np.sqrt(variance + FLAT**2)


def likeness(x: Array, grid: tuple[int, int]) -> Array:
    """Each token's cosine with those around it. It shows where a thing ends, even one of a kind never marked."""
    around = np.concatenate([neighbours(grid, reach)[:, np.delete(np.arange(9), 4)] for reach in (1, 2)], axis=1)
    directions = unit(x)
    cosines = (directions @ directions.T).reshape(-1)[around + x.shape[0] * arange(x.shape[0])[:, None]]
    return (cosines - 0.5) * 4 * (around >= 0).astype(np.float32)  # about as spread as the other features


def features(pixels: Array, border: Array, tokens: Sequence[Array], means: Array, axes: Array) -> Array:
    """Shape (tokens, features). Those of the first few layers are the first columns of those of all."""
    grid = border.shape
    columns = [3 * border.reshape(-1, 1).astype(np.float32), fine_detail(pixels, grid)]
    for layer, mean, layer_axes in zip(tokens, means, axes, strict=True):
        projected = (layer - mean) @ layer_axes
        columns += [projected, likeness(projected, grid)]
    return np.concatenate(columns, axis=1)


def feature_count(layers: int, axes: int) -> int:
    return 1 + 3 * DOTS**2 + layers * (axes + 16)
