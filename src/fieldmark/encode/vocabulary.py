"""Assigning descriptors to visual words: exactly, through a k-d tree, or down a vocabulary tree."""

import numpy as np

from fieldmark.core.types import Array
from fieldmark.kmeans import kmeans, nearest


class KDTreeSearch:
    """Nearest words through a k-d tree. Each is at most 1 + `slack` times as far as the truly nearest."""

    def __init__(self, words: Array, slack: float = 0.0) -> None:
        from scipy.spatial import KDTree

        self.tree, self.slack = KDTree(words), slack

    def __call__(self, vectors: Array) -> Array:
        return self.tree.query(vectors, eps=self.slack)[1]


def grow_tree(vectors: Array, branches: int, depth: int, rng: np.random.Generator) -> Array:
    """Nistér and Stewénius's vocabulary tree, by recursive k-means; shape (inner nodes, branches, dimensions).

    Nodes are numbered level by level from the root, so the children of node n are n × branches + 1 onwards.
    A node with too few descriptors repeats its centres, and the repeats are never chosen.
    """
    centres = np.zeros((first_leaf(branches, depth), branches, vectors.shape[1]), np.float32)
    waiting = [(0, vectors)]
    while waiting:
        node, members = waiting.pop()
        if node < len(centres) and len(members):
            found = kmeans(members, branches, rng, iterations=10)
            centres[node], child = np.resize(found, centres.shape[1:]), nearest(members, found)
            waiting += [(node * branches + 1 + b, members[child == b]) for b in range(len(found))]
    return centres


def first_leaf(branches: int, depth: int) -> int:
    return sum(branches**level for level in range(depth))


def descend(vectors: Array, centres: Array) -> Array:
    """The nodes below the root that each descriptor passes, shape (n, depth); the last is its leaf."""
    from fieldmark.encode.loops import greedy_descent

    depth = round(np.log(len(centres) * (centres.shape[1] - 1) + 1) / np.log(centres.shape[1]))
    return greedy_descent(np.ascontiguousarray(vectors, np.float32), centres, depth)
