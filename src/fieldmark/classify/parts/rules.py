"""Two rules that turn a kernel into class scores: the distance to each class's mean, and ridge regression."""

import numpy as np

from fieldmark.classify.parts.metric import kernel
from fieldmark.core.types import Array
from fieldmark.graph.forms import sum_columns

PENALTIES = (0.1, 1.0)
"""Of the regressions: a light one for clean classes and a heavy one for noisy ones, which tuning blends."""
RIDGE_SCALE = np.float32(0.6)
"""Brings the regressions' scores to about the class means'."""


def class_means(rows: Array, y: Array) -> Array:
    """Kernel rows averaged over each class's columns."""
    return sum_columns(rows, y, y.max() + 1) / np.bincount(y).astype(np.float32)


def half_norms(z: Array, votes: Array, y: Array, sharpness: float) -> Array:
    """Half the squared length of each class's mean in the kernel's space, for a photo whose vote is 1.

    It is estimated from pairs of distinct photos, with five typical pairs added, so that a small class does
    not seem longer.
    """
    order, sizes = np.argsort(y, kind="stable"), np.bincount(y)
    sums, pairs = np.zeros(len(sizes)), np.zeros(len(sizes))
    for start in range(0, len(y), 128):
        rows = order[start : start + 128]
        same = (y[rows, None] == y[rows]) & (rows[:, None] != rows)
        sums += np.bincount(
            y[rows], (kernel(z[rows] @ z[rows].T, sharpness) * same) @ votes[rows] * votes[rows], len(sizes)
        )
        pairs += np.bincount(y[rows], same @ votes[rows], len(sizes))
    typical = sums.sum() / max(pairs.sum(), 1e-9)
    return ((sums + 5 * typical) / (pairs + 5) / 2).astype(np.float32)


def add_gram(gram: Array, z: Array, votes: Array, sharpness: float) -> None:
    """Add a block's kernel to the lower triangle of `gram`, in strips that stay in the processor's cache."""
    for start in range(0, len(z), 128):
        stop = start + 128
        gram[start:stop, :stop] += voted(z[start:stop], votes[start:stop], z[:stop], votes[:stop], sharpness)


def voted(one: Array, one_votes: Array, other: Array, other_votes: Array, sharpness: float) -> Array:
    values = kernel(one @ other.T, sharpness)
    values *= one_votes[:, None]
    values *= other_votes
    return values
