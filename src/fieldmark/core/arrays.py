"""Small helpers on arrays."""

from collections.abc import Iterator

import numpy as np

from fieldmark.core.types import Array

STRIP = 2048
"""Rows at a time, so that temporary arrays stay small."""


def grid_points(xs: Array, ys: Array) -> Array:
    """Every (x, y), row by row, shape (len(ys) * len(xs), 2)."""
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2).astype(np.float32)


def squared_lengths(vectors: Array) -> Array:
    """Of vectors along the last axis."""
    return np.einsum("...i,...i->...", vectors, vectors)


def lengths(vectors: Array) -> Array:
    return np.sqrt(squared_lengths(vectors))


def unit(vectors: Array) -> Array:
    """Vectors along the last axis scaled to length 1. Zero stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-12)[..., None]


def mean_and_deviation(weights: Array, points: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of the points under each row of weights."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = weights @ points
    return mean, np.sqrt(np.maximum(weights @ np.square(points) - np.square(mean), 0))


def as_float32(values: Array) -> Array:
    """The values as float32. OpenCV widens float16 in hardware, many times faster than NumPy."""
    if values.dtype != np.float16 or values.size <= 4:  # OpenCV takes so few for a scalar
        return values.astype(np.float32, copy=False)
    import cv2

    return cv2.multiply(values.reshape(-1, values.shape[-1]), 1.0, dtype=cv2.CV_32F).reshape(values.shape)


def flat(vectors: Array) -> Array:
    """An encoder's output as (photos, regions, dimensions)."""
    return vectors.reshape(*vectors.shape[:2], -1)


def strips(count: int, size: int = STRIP) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
