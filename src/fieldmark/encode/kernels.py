"""The compiled loops of the encodings."""

import numpy as np
from numba import njit

from fieldmark.types import Array


@njit(cache=True, nogil=True)
def survivors(inside: Array, owner: Array, likeness: Array, words: int) -> Array:
    """Equal shares, in each region, for the descriptors that are most like their word; shape (regions, n)."""
    shares = np.zeros(inside.shape, np.float32)
    best = np.empty(words, np.int64)
    for region in range(len(inside)):
        best[:] = -1
        count = 0
        for i in range(len(owner)):
            if inside[region, i]:
                rival = best[owner[i]]
                count += rival < 0
                if rival < 0 or likeness[i] > likeness[rival]:
                    best[owner[i]] = i
        for i in best:
            if i >= 0:
                shares[region, i] = 1 / count
    return shares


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
def add_moments(powers: Array, logits: Array, offsets: Array, cell: Array, totals: Array, sums: Array) -> None:
    """Add each row of `powers`, times its posterior for each likely Gaussian, to its cell's sums."""
    likely, chances = np.empty(len(offsets), np.int64), np.empty(len(offsets), np.float32)
    for i in range(len(powers)):
        row, values, top = logits[i], powers[i], np.float32(-3e38)
        for k in range(len(row)):
            row[k] += offsets[k]
            top = max(top, row[k])
        count, bar, total = 0, top - np.float32(13.8), np.float32(0)
        for k in range(len(row)):
            likely[count] = k
            count += row[k] > bar
        for j in range(count):
            chances[j] = np.exp(row[likely[j]] - top)
            total += chances[j]
        for j in range(count):
            q, target = chances[j] / total, sums[cell[i], likely[j]]
            totals[cell[i], likely[j]] += q
            for d in range(len(values)):
                target[d] += q * values[d]
