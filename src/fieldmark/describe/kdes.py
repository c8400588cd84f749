"""Kernel descriptors (Bo, Ren and Fox 2010) on 16×16 patches at a stride of 8.

A patch's descriptor is E Σ_z w(z) k_attribute(a(z), ·) ⊗ k_position(p(z), ·), over its pixels z. The four
kinds differ in the attribute a and the weight w. Constants follow the authors' KDES 2.0 package.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from fieldmark.core.arrays import grid_points
from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.describe.kdes_basis import DIMENSIONS, LEVELS, PATCH, REACH, STRIDE, plan
from fieldmark.describe.resizing import ShrinkingDescriber, fitted

KINDS = ("gradient", "lbp", "colour", "normalised_colour")
CONTRAST_FLOOR = 0.8
"""The authors' floor under a patch's length, which keeps noise in a flat patch from being stretched."""


def _derivative_taps() -> tuple[Array, Array]:
    gaussian = np.exp(-(np.arange(-2, 3) ** 2) / (2 * 0.8**2))
    slope = np.gradient(gaussian)
    return slope * 2 / np.abs(slope).sum(), gaussian / gaussian.sum()


def _levels(kind: str, values: Sequence[Array], divisor: Array) -> Array:
    """Where in the look-up tables values / divisor fall."""
    half = LEVELS // 2
    scale = np.float32(half / REACH[kind]) / divisor
    levels = np.zeros((3, *divisor.shape), np.uint16)
    for level, value in zip(levels, values, strict=False):
        level[...] = value * scale + np.float32(half + 0.5)
    return levels


def _attributes(kind: str, pixels: Array) -> tuple[Array, Array]:
    """Each pixel's three attribute levels and its raw weight. Filters see zeros beyond the border."""
    from fieldmark.describe.kdes_loops import binary_patterns

    zeros = cv2.BORDER_CONSTANT
    if kind == "lbp":
        return binary_patterns(np.pad(pixels, 1))
    if kind == "colour":
        return pixels.transpose(2, 0, 1).astype(np.uint16), np.full(pixels.shape[:2], PATCH**-2, np.float32)
    if kind == "gradient":
        along, across = _derivative_taps()
        dx = cv2.sepFilter2D(pixels, cv2.CV_32F, along / 255, across, borderType=zeros)
        dy = cv2.sepFilter2D(pixels, cv2.CV_32F, across, along / 255, borderType=zeros)
        magnitude = np.maximum(np.sqrt(dx * dx + dy * dy), np.float32(1e-5))
        return _levels(kind, [dx, dy], magnitude), magnitude
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32) / np.float32(255)
    planes -= cv2.blur(planes.mean(axis=0), (5, 5), borderType=zeros)
    sigma = np.sqrt(cv2.blur(np.square(planes).sum(axis=0), (5, 5), borderType=zeros) + np.float32(0.001))
    return _levels(kind, list(planes), 4 * sigma), sigma


def kernel_descriptors(kind: str, pixels: Array, dimensions: int = DIMENSIONS) -> LocalFeatures:
    """Describe 8-bit pixels: (height, width) for `gradient` and `lbp`, (height, width, 3) for the others."""
    from fieldmark.describe.kdes_loops import pool

    height, width = pixels.shape[:2]
    (rows, top), (columns, left) = ((n // STRIDE - 1, n % STRIDE // 2) for n in (height, width))
    inside = np.s_[..., top : top + STRIDE * (rows + 1), left : left + STRIDE * (columns + 1)]
    levels, weight = (np.ascontiguousarray(a[inside]) for a in _attributes(kind, pixels))
    p = plan(kind, dimensions)
    sums = pool(levels, weight, p.tables, p.used, p.position, p.terms, p.coefficients)
    vectors = np.ascontiguousarray(sums.transpose(0, 2, 1))
    if kind != "colour":
        cells = cv2.resize(weight * weight, (columns + 1, rows + 1), interpolation=cv2.INTER_AREA) * STRIDE**2
        energy = cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]
        vectors /= np.maximum(np.sqrt(energy), CONTRAST_FLOOR)[..., None]
    centre = PATCH / 2 + 0.5
    points = grid_points(
        (left + centre + STRIDE * np.arange(columns)) / width, (top + centre + STRIDE * np.arange(rows)) / height
    )
    return LocalFeatures(vectors.reshape(rows * columns, -1), points, (rows, columns))


@dataclass
class _Mirror:
    """Gives the descriptors of each patch's mirror image, which are computed only for the photos that need them.

    They do not follow from the patch's own: the package's positions run from 0 to 15/16, which is not symmetric.
    """

    kind: str
    pixels: Array

    @cached_property
    def vectors(self) -> Array:
        found = kernel_descriptors(self.kind, cv2.flip(self.pixels, 1))
        assert found.grid
        return found.vectors.reshape(*found.grid, -1)[:, ::-1].reshape(found.vectors.shape)

    def __call__(self) -> Array:
        return self.vectors


@with_settings
class KernelDescriptors(ShrinkingDescriber):
    """A channel of 200-dimensional descriptors for each of `kinds`.

    Parameters
    ----------
    kinds : any of "gradient", "lbp", "colour" and "normalised_colour"
    longest_side : larger pictures are shrunk to this many pixels
    """

    kinds: Sequence[str] = KINDS
    longest_side: int = 300

    def validate(self) -> None:
        require(self, "kinds", 0 < len(self.kinds) == len(set(self.kinds) & set(KINDS)), f"some of {KINDS}")
        super().validate()

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        picture = fitted(picture, self.longest_side)
        colour, grey = np.asarray(picture), np.asarray(picture.convert("L"))
        seen = {kind: colour if "colour" in kind else grey for kind in self.kinds}
        return {
            kind: replace(kernel_descriptors(kind, pixels), mirror=_Mirror(kind, pixels))
            for kind, pixels in seen.items()
        }
