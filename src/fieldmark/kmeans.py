"""k-means, for visual words and for starting templates."""

import warnings

import numpy as np
from scipy import sparse

from fieldmark.core.threads import blas_threads, thread_limit
from fieldmark.core.types import Array

CHUNK = 2048
"""Vectors at a time, so that their scores stay in the processor's cache."""


def sample(vectors: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` rows, drawn without replacement."""
    return vectors[rng.choice(len(vectors), min(count, len(vectors)), replace=False)].astype(np.float32)


def closeness(vectors: Array, words: Array) -> Array:
    """x·z − ‖z‖²/2, which is largest for the nearest word z; shape (vectors, words)."""
    scores = vectors @ words.T
    scores -= np.einsum("ij,ij->i", words, words) / 2
    return scores


def nearest(vectors: Array, words: Array) -> Array:
    chunks = (vectors[start : start + CHUNK] for start in range(0, max(len(vectors), 1), CHUNK))
    return np.concatenate([closeness(chunk, words).argmax(axis=1) for chunk in chunks])


def sum_by(index: Array, vectors: Array, count: int) -> Array:
    """The sum of the vectors at each index, shape (count, dimensions)."""
    n = len(index)
    return sparse.csc_array((np.ones(n, vectors.dtype), index, np.arange(n + 1)), (count, n)) @ vectors


def kmeans(vectors: Array, count: int, rng: np.random.Generator, iterations: int = 20) -> Array:
    """Scikit-learn's Lloyd's algorithm, from distinct random samples.

    There are fewer than `count` words if the vectors hold fewer distinct ones.
    """
    from sklearn.cluster import KMeans  # slow to import, and predicting needs only the functions above

    hashes = vectors @ np.sqrt(np.arange(1.0, vectors.shape[1] + 1, dtype=np.float32))
    start = sample(vectors[np.sort(np.unique(hashes, return_index=True)[1])], count, rng)
    # Its threads add their sums in any order, so only with two does a seed always give the same words.
    with thread_limit(min(blas_threads(), 2), "openmp"), warnings.catch_warnings(action="ignore"):
        found = KMeans(len(start), init=start, max_iter=iterations, tol=0).fit(vectors)
    return found.cluster_centers_.astype(np.float32)
