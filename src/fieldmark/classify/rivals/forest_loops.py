"""The compiled loops of the discriminative forest.

A tree's nodes are rows of `links`: (region, left child, first, last). The right child follows the left, a leaf
has no left child (0), and the node's training photos are order[first:last]. A row of `planes` holds the
weights of the region's coordinates, then of the parent's decision value, then the bias.
"""

import numpy as np
from numba import njit

from fieldmark.core.types import Array

EPOCHS = 2
"""Passes of a node's SVM. A rough split is enough, since many trees are averaged."""


@njit(cache=True, nogil=True, fastmath=True)
def _decision(plane: Array, x: Array, above: float) -> float:
    total = np.float32(0)
    for d in range(len(x)):
        total += plane[d] * x[d]
    return total + plane[-2] * above + plane[-1]


@njit(cache=True, nogil=True, fastmath=True)
def _machine(points: Array, rows: Array, above: Array, signs: Array, cost: float, plane: Array) -> None:
    """A linear SVM with squared hinge loss, by dual coordinate descent. Rows count as no longer than √2."""
    plane[:] = 0
    duals, ridge = np.zeros(len(rows), np.float32), 0.5 / cost
    for _ in range(EPOCHS):
        for i, row in enumerate(rows):
            x = points[row]
            slope = signs[i] * _decision(plane, x, above[row]) - 1 + ridge * duals[i]
            step = max(duals[i] - slope / (2 + ridge), 0) - duals[i]
            duals[i] += step
            change = np.float32(step * signs[i])
            for d in range(len(x)):
                plane[d] += change * x[d]
            plane[-2] += change * above[row]
            plane[-1] += change * np.float32(0.25)


@njit(cache=True, nogil=True, fastmath=True)
def _entropy(labels: Array, right: Array, counts: Array) -> float:
    """Σ over both sides of size × entropy; infinite if a side is empty. `counts` is zeros, and is left so."""
    for i, label in enumerate(labels):
        counts[label, np.int64(right[i])] += 1
    total, size = 0.0, right.sum()
    for label in labels:
        for side in range(2):
            if counts[label, side] > 1:
                total -= counts[label, side] * np.log(counts[label, side])
            counts[label, side] = 0
    rest = len(labels) - size
    return total + size * np.log(size) + rest * np.log(rest) if size and rest else 1e30


@njit(cache=True, nogil=True, fastmath=True)
def grow(
    points: Array, y: Array, candidates: int, depth: int, smallest: int, cost: float, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """One tree on `points` of shape (regions, photos, axes): its links, planes and order."""
    regions, n, axes = points.shape
    most = min(2 * n, 2 ** (depth + 1))
    links, planes, levels = np.zeros((most, 4), np.int32), np.zeros((most, axes + 2), np.float32), np.zeros(most)
    order, above = np.argsort(rng.random(n)), np.zeros(n, np.float32)
    counts, plane = np.zeros((y.max() + 1, 2), np.int64), np.empty(axes + 2, np.float32)
    links[0, 3], node, nodes = n, 0, 1
    while node < nodes:
        first, last = links[node, 2], links[node, 3]
        rows = order[first:last]
        labels, best, chosen = y[rows], 1e29, np.zeros(len(rows), np.float32)
        present = np.unique(labels)
        if len(rows) >= smallest and len(present) > 1 and levels[node] < depth:
            sides = np.ones(len(counts), np.float32)
            sides[present[np.argsort(rng.random(len(present)))[: len(present) // 2]]] = -1
            signs, values = sides[labels], np.empty(len(rows), np.float32)
            for _ in range(candidates):
                region = np.int64(rng.random() * regions)
                _machine(points[region], rows, above, signs, cost, plane)
                for i, row in enumerate(rows):
                    values[i] = _decision(plane, points[region, row], above[row])
                entropy = _entropy(labels, values > 0, counts)
                if entropy < best:
                    best, chosen[:], links[node, 0] = entropy, values, region
                    planes[node] = plane
        if best < 1e29:
            above[rows] = np.tanh(chosen)
            middle = first + (chosen <= 0).sum()
            order[first:last] = np.concatenate((rows[chosen <= 0], rows[chosen > 0]))
            links[node, 1] = nodes
            levels[nodes : nodes + 2] = levels[node] + 1
            links[nodes, 2], links[nodes, 3], links[nodes + 1, 2], links[nodes + 1, 3] = first, middle, middle, last
            nodes += 2
        node += 1
    return links[:nodes].copy(), planes[:nodes].copy(), order


@njit(cache=True, nogil=True, fastmath=True)
def descend(points: Array, links: Array, planes: Array, labels: Array, weights: Array, out: Array) -> None:
    """Add one tree to `out`, shape (photos, regions, classes): each step's change of the class frequencies goes
    to the region that decided it. `labels` are in the tree's order, and a photo counts as its class's weight."""
    frequencies = np.zeros((len(links), out.shape[2]), np.float32)
    for node in range(len(links)):
        for label in labels[links[node, 2] : links[node, 3]]:
            frequencies[node, label] += weights[label]
        frequencies[node] /= frequencies[node].sum()
    for photo in range(points.shape[1]):
        node, above = 0, 0.0
        while links[node, 1]:
            region = links[node, 0]
            value = _decision(planes[node], points[region, photo], above)
            child, above = links[node, 1] + (value > 0), np.tanh(value)
            for label in range(out.shape[2]):
                out[photo, region, label] += frequencies[child, label] - frequencies[node, label]
            node = child
