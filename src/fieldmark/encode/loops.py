"""The compiled loops of the encodings."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array


@njit(cache=True, nogil=True, fastmath=True)
def pool_closest(kernel: Array, inside: Array, owner: Array) -> Array:
    """Each region's mean row of `kernel`, over the descriptors in it that are most like their word.

    Sums are in float64: whitening magnifies their rounding errors a thousandfold.
    """
    words = kernel.shape[1]
    means, best = np.zeros((len(inside), words)), np.empty(words, np.int64)
    kept = np.zeros((len(owner), len(inside)), np.bool_)
    for region in range(len(inside)):
        best[:] = -1
        for i, word in enumerate(owner):
            if inside[region, i] and (best[word] < 0 or kernel[i, word] > kernel[best[word], word]):
                best[word] = i
        for winner in best:
            if winner >= 0:
                kept[winner, region] = True
    for i in range(len(owner)):
        for region in range(len(inside)):
            if kept[i, region]:
                row, total = kernel[i], means[region]
                for word in range(words):
                    total[word] += row[word]
    return means / np.maximum(kept.sum(axis=0), 1).reshape(-1, 1)


@njit(cache=True, nogil=True, fastmath=True)
def greedy_descent(vectors: Array, centres: Array, depth: int) -> Array:
    """The child with the nearest centre, level after level."""
    branches = centres.shape[1]
    path = np.empty((len(vectors), depth), np.int64)
    for i in range(len(vectors)):
        node = 0
        for level in range(depth):
            best, least = 0, np.float32(3e38)
            for b in range(branches):
                distance = np.float32(0)
                for d in range(vectors.shape[1]):
                    distance += (vectors[i, d] - centres[node, b, d]) ** 2
                if distance < least:
                    best, least = b, distance
            node = path[i, level] = node * branches + 1 + best
    return path


@njit(cache=True, nogil=True, fastmath=True)
def local_systems(vectors: Array, words: Array, closeness: Array, count: int, ridge: float) -> tuple[Array, Array]:
    """Each descriptor's `count` nearest words, and C + ridge · tr(C) · I for C = (words − x)(words − x)ᵀ."""
    neighbours, systems = np.zeros((len(vectors), count), np.int64), np.empty((len(vectors), count, count))
    best, gaps = np.empty(count, np.float32), np.empty((count, vectors.shape[1]), np.float32)
    for i in range(len(vectors)):
        best[:], bar = -3e38, np.float32(-3e38)
        for word in range(len(words)):
            if closeness[i, word] > bar:
                at = count - 1
                while at and closeness[i, word] > best[at - 1]:
                    best[at], neighbours[i, at] = best[at - 1], neighbours[i, at - 1]
                    at -= 1
                best[at], neighbours[i, at] = closeness[i, word], word
                bar = best[count - 1]
        trace = 0.0
        for a in range(count):
            for d in range(vectors.shape[1]):
                gaps[a, d] = words[neighbours[i, a], d] - vectors[i, d]
            for b in range(a + 1):
                product = np.float32(0)
                for d in range(vectors.shape[1]):
                    product += gaps[a, d] * gaps[b, d]
                systems[i, a, b] = systems[i, b, a] = product
            trace += systems[i, a, a]
        for a in range(count):
            systems[i, a, a] += ridge * trace + 1e-12
    return neighbours, systems


@njit(cache=True, nogil=True, fastmath=True)
def add_moments(powers: Array, logits: Array, tops: Array, cell: Array, sums: Array) -> None:
    """Add each row of `powers`, times its posterior for each likely Gaussian, to its cell's sums."""
    gaussians = logits.shape[1]
    likely, chances = np.empty(gaussians + 1, np.uint64), np.empty(gaussians, np.float32)
    flags = np.zeros((gaussians + 7) // 8 * 8, np.uint8)
    eights = flags.view(np.uint64)
    for i in range(len(powers)):
        row, values, top = logits[i], powers[i], tops[i]
        count, bar, total = 0, top - np.float32(13.8), np.float32(0)
        for k in range(gaussians):
            flags[k] = row[k] > bar
        for group in range(len(eights)):
            if eights[group]:
                for k in range(8 * group, 8 * group + 8):
                    likely[count] = k
                    count += flags[k]
        for j in range(count):
            chances[j] = np.exp(row[likely[j]] - top)
            total += chances[j]
        for j in range(count):
            q, target = chances[j] / total, sums[cell[i], likely[j]]
            for d in range(len(values)):
                target[d] += q * values[d]
