"""The lecture's kernels for bags of features, between rows of X (n, bins) and Y (m, bins)."""

from collections.abc import Callable

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.errors import InputError
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array


def _additive(X: Array, Y: Array, harmonic: bool) -> Array:
    from fieldmark.classify.histogram_loops import additive

    X, columns = np.ascontiguousarray(as_float32(X)), np.ascontiguousarray(as_float32(Y).T)
    if X.min() < 0 or (len(X) > 64 and columns.min() < 0):
        raise InputError("The intersection and chi2 kernels are for histograms; these vectors hold negative values.")
    if len(X) <= 256:
        return additive(X, columns, harmonic)
    return np.concatenate(thread_map(lambda rows: additive(rows, columns, harmonic), np.array_split(X, len(X) // 128)))


def linear(X: Array, Y: Array) -> Array:
    return as_float32(X) @ as_float32(Y).T


def intersection(X: Array, Y: Array) -> Array:
    """Σ min(x, y)."""
    return _additive(X, Y, harmonic=False)


def chi_squared(X: Array, Y: Array) -> Array:
    """The distance ½ Σ (x − y)² / (x + y), which is ½ Σ (x + y) − Σ 2xy / (x + y)."""
    return np.maximum(
        np.add.outer(as_float32(X).sum(axis=1) / 2, as_float32(Y).sum(axis=1) / 2) - _additive(X, Y, harmonic=True), 0
    )


def squared_euclidean(X: Array, Y: Array) -> Array:
    X, Y = as_float32(X), as_float32(Y)
    return np.maximum(np.add.outer(np.einsum("ij,ij->i", X, X), np.einsum("ij,ij->i", Y, Y)) - 2 * X @ Y.T, 0)


def generalised_gaussian(distances: Array, scale: float) -> Array:
    """exp(−D / A), for `chi_squared` or `squared_euclidean` distances D."""
    return np.exp(distances / np.float32(-scale))


def shared_out(terms: Array, kernel: Callable[[Array], Array]) -> Array:
    """kernel(Σ terms) over axis 1, as a share for each term: an equal part of the kernel's value at 0, and of
    the rest in proportion to the term."""
    terms = terms.astype(float)
    total, at_zero = terms.sum(axis=1, keepdims=True), kernel(np.zeros(1))
    shares = np.divide(terms, total, out=np.zeros_like(terms), where=total != 0)
    return at_zero / terms.shape[1] + shares * (kernel(total) - at_zero)
