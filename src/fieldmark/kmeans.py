"""k-means, for visual words and for starting templates."""

import numpy as np
from scipy import sparse

from fieldmark.types import Array

CHUNK = 2048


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
    """Lloyd's algorithm from distinct random samples. An empty cluster keeps its centre.

    There are fewer than `count` words if the vectors hold fewer distinct ones.
    """
    distinct = np.unique(vectors @ np.sqrt(np.arange(1.0, vectors.shape[1] + 1, dtype=np.float32)), return_index=True)[
        1
    ]
    words = sample(vectors[np.sort(distinct)], count, rng)
    before = np.zeros(0, int)
    for _ in range(iterations):
        owner = nearest(vectors, words)
        if np.array_equal(owner, before):
            break
        sizes, before = np.bincount(owner, minlength=len(words))[:, None], owner
        words = np.where(sizes > 0, sum_by(owner, vectors, len(words)) / np.maximum(sizes, 1), words).astype(np.float32)
    return words
