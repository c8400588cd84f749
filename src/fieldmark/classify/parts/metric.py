"""How alike two views of one part are: a Gaussian kernel on directions, under a metric learned from labels.

A block here is one channel of one region, not a transformer's layer. Its vectors are whitened by their scatter
within classes, and the directions along which the class means differ are then stretched.
"""

from dataclasses import dataclass, replace

import numpy as np

from fieldmark.core.arrays import as_float32, lengths, squared_lengths, strips
from fieldmark.core.pca import principal_axes
from fieldmark.core.scratch import empty_or_memmap
from fieldmark.core.types import Array

SHRINKAGE = 0.35
"""Added to the within-class variances, in units of their mean."""
NOISE = 1.2
"""The variance between classes, in units of its mean, at which a direction gets half of the stretch."""


@dataclass(frozen=True)
class Blocks:
    """Photos' blocks in each block's leading principal axes, which no label has touched."""

    coordinates: Array
    """Shape (blocks, photos, axes)."""
    rest: Array
    """The squared length that lies outside the axes, shape (blocks, photos)."""
    votes: Array
    """How much each counts, shape (blocks, photos); 0 for a part that is not visible."""
    channels: int
    """How many blocks each region has."""
    dimensions: int
    """Of the vectors before projection."""

    rows: Array | None = None
    """The photos meant, where they are not all. `coordinates` stays whole until one block is picked."""

    def __getitem__(self, photos: Array | slice) -> Blocks:
        rows = np.arange(self.votes.shape[-1]) if self.rows is None else self.rows
        return replace(self, rest=self.rest[..., photos], votes=self.votes[..., photos], rows=rows[photos])

    def pick(self, block: int) -> Blocks:
        """One block, with no axis of blocks."""
        coordinates = self.coordinates[block] if self.rows is None else self.coordinates[block, self.rows]
        return Blocks(as_float32(coordinates), self.rest[block], self.votes[block], self.channels, self.dimensions)


def by_block(X: Array) -> tuple[Array, int]:
    """Vectors as (photos, blocks, dimensions), and how many blocks each region has."""
    return X.reshape(len(X), -1, X.shape[-1]), X.shape[2] if X.ndim == 4 else 1


def directions(vectors: Array) -> tuple[Array, Array]:
    """Vectors along the last axis as unit vectors, and their lengths."""
    vectors = as_float32(vectors)
    votes = lengths(vectors)
    return vectors / np.maximum(votes, 1e-12)[..., None], votes


def centred_directions(vectors: Array) -> tuple[Array, Array]:
    """One block's mean direction, and each direction less that; 0 where there is no vote."""
    unit, votes = directions(vectors)
    mean = votes @ unit / max(votes.sum(), 1e-12)
    return mean, (unit - mean) * (votes > 0)[:, None]


def direction_axes(vectors: Array, count: int) -> tuple[Array, Array]:
    """The mean direction, and up to `count` axes as columns; shape (dimensions, min(count, *vectors.shape))."""
    mean, centred = centred_directions(vectors)
    return mean, principal_axes(centred, count)[0]


def in_axes(vectors: Array, means: Array, axes: Array, channels: int = 1) -> Blocks:
    """`vectors` has the shape (photos, dimensions) for one block, and a first axis of blocks for several."""
    unit, votes = directions(vectors)
    centred = unit - means[..., None, :]
    inside = centred @ axes
    return Blocks(
        inside, np.maximum(squared_lengths(centred) - squared_lengths(inside), 0), votes, channels, axes.shape[-2]
    )


def project(vectors: Array, means: Array, axes: Array, channels: int, dtype: type = np.float32) -> Blocks:
    """`in_axes` a little at a time, for many photos. `vectors` has shape (photos, blocks, dimensions)."""
    shape = (len(axes), len(vectors))
    rest, votes = np.empty((2, *shape), np.float32)
    out = Blocks(empty_or_memmap((*shape, axes.shape[2]), dtype), rest, votes, channels, axes.shape[1])
    for rows in strips(len(vectors), 4096):
        for b in range(len(axes)):
            found = in_axes(vectors[rows, b], means[b], axes[b])
            out.coordinates[b, rows], rest[b, rows], votes[b, rows] = found.coordinates, found.rest, found.votes
    return out


def _inverse_root(matrix: Array) -> Array:
    """R, for which R Rᵀ is the inverse of a positive definite matrix. NumPy would widen it to float64."""
    from scipy.linalg import cholesky  # only for learning, since predicting does without SciPy
    from scipy.linalg.lapack import strtri

    return strtri(cholesky(matrix, check_finite=False))[0]


def learn_metric(block: Blocks, y: Array, floor: float, shrinkage: float = SHRINKAGE, noise: float = NOISE) -> Array:
    """The matrix that maps one block's coordinates to the space in which cosines are taken."""
    from fieldmark.kmeans import sum_by  # it imports SciPy too

    x, votes, classes = block.coordinates, block.votes, y.max() + 1
    identity = np.eye(x.shape[1], dtype=np.float32)
    means = sum_by(y, x * votes[:, None], classes) / np.maximum(np.bincount(y, votes), 1e-6).astype(np.float32)[:, None]
    residuals = (x - means[y]) * np.sqrt(votes)[:, None]
    within = residuals.T @ residuals
    total = np.trace(within)
    within *= block.dimensions / (total + votes @ block.rest) if total > 1e-6 * len(y) else 0
    whiten = _inverse_root(identity + within / shrinkage)
    means = means @ whiten
    between = means.T @ means
    level = noise * np.trace(between) / min(means.shape) + 1e-12
    damping = _inverse_root(identity + between / level)
    return whiten @ (identity - (1 - floor) * damping @ damping.T)


def embed(block: Blocks, metric: Array, floor: float) -> Array:
    """Rows of length 1, if what lies outside the axes is counted too. For one block, or several."""
    z = block.coordinates @ metric
    return z / np.sqrt(squared_lengths(z) + floor**2 * block.rest + 1e-12)[..., None]


def kernel(cosines: Array, sharpness: float) -> Array:
    """(exp(γ cos) − 1) / (exp γ − 1): 1 for the same direction, and 0 for unrelated ones. It overwrites `cosines`."""
    cosines *= np.float32(sharpness)
    np.exp(cosines, out=cosines)
    cosines -= 1
    cosines *= np.float32(1 / np.expm1(sharpness))
    return cosines
