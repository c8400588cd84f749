"""A random forest whose nodes are linear SVMs on one region each (Yao, Khosla and Fei-Fei 2011)."""

from collections.abc import Sequence

import numpy as np

from fieldmark.classify.base import Classifier, ClassScores, fit_each
from fieldmark.classify.parts.metric import direction_axes, project
from fieldmark.core.arrays import as_float32, flat, unit
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.scratch import in_strips
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array

MOST_PHOTOS = 25_000
"""A tree grows on at most this many."""


@with_settings
class Forest(Classifier):
    """At a node, the classes are split at random in two, an SVM is trained on each of a few regions, and the one
    with the most information gain routes the photos. A score is the leaves' mean class frequency, less chance.

    Parameters
    ----------
    trees : how many
    candidates : regions tried at each node
    depth : the most nodes on a path
    smallest : a node with fewer photos is a leaf
    axes : how many principal axes of each region are kept
    cost : C of the nodes' machines
    seed : for the class splits and the candidates
    """

    trees: int = 300
    candidates: int = 5
    depth: int = 12
    smallest: int = 16
    axes: int = 128
    cost: float = 0.5
    seed: int = 0

    means_: Array = learned()
    """Each region's mean direction, shape (regions, dimensions)."""
    axes_: Array = learned()
    """Each region's half-whitened principal axes, shape (regions, dimensions, axes)."""
    links_: Array = learned()
    """A row for each node of each tree in turn, as `forest_loops.grow` gives them."""
    planes_: Array = learned()
    """Each of those nodes' SVM, shape (nodes, axes + 2)."""
    labels_: Array = learned()
    """The training photos' classes in the order of each tree's leaves, shape (trees, photos)."""
    ends_: Array = learned()
    """The row at which each tree's nodes start, and the last one's end; shape (trees + 1,)."""

    def validate(self) -> None:
        for name, most in (("trees", 5000), ("candidates", 200), ("depth", 30), ("smallest", 10_000), ("axes", 10_000)):
            require(self, name, 1 <= getattr(self, name) <= most, f"from 1 to {most}")
        require(self, "cost", self.cost > 0, "above 0")

    def _reduced(self, X: Array) -> Array:
        """Unit vectors, shape (photos, regions, axes)."""
        return unit(project(flat(X), self.means_, as_float32(self.axes_), 1).coordinates).transpose(1, 0, 2)

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        sample = flat(X)[stratified_sample(y, 3000, self.seed)]
        found = thread_map(lambda region: direction_axes(sample[:, region], self.axes), range(X.shape[1]))
        self.means_, axes = (np.stack(each) for each in zip(*found, strict=True))
        deviations = project(sample, self.means_, axes, 1).coordinates.std(axis=1, keepdims=True)
        self.axes_ = (axes / np.sqrt(deviations + 1e-3)).astype(np.float16)  # half whitened
        points = in_strips(self._reduced, X)
        return fit_each(
            self,
            points,
            y,
            groups,
            splits,
            Forest._solve,
            lambda own, rows: ClassScores.of(own._terms(rows).sum(axis=1)),
        )

    def _solve(self, X: Array, y: Array, groups: Array) -> None:
        from fieldmark.classify.rivals.forest_loops import grow

        rows = stratified_sample(y, MOST_PHOTOS, self.seed)
        points, y = np.ascontiguousarray(X[rows].transpose(1, 0, 2)), y[rows]
        smallest = min(self.smallest, int(np.median(np.bincount(y))) + 1)
        links, planes, labels = [], [], []
        for rng in np.random.default_rng(self.seed).spawn(self.trees):
            tree = grow(points, y, self.candidates, self.depth, smallest, self.cost, rng)
            links.append(tree[0])
            planes.append(tree[1].astype(np.float16))
            labels.append(y[tree[2]].astype(np.int32))
        self.links_, self.planes_, self.labels_ = np.concatenate(links), np.concatenate(planes), np.stack(labels)
        self.ends_ = np.cumsum([0, *map(len, links)])

    def _terms(self, reduced: Array) -> Array:
        from fieldmark.classify.rivals.forest_loops import descend

        points, weights = np.ascontiguousarray(reduced.transpose(1, 0, 2)), 1 / np.bincount(self.labels_[0])
        out = np.zeros((*reduced.shape[:2], len(weights)), np.float32)
        for start, stop, labels in zip(self.ends_, self.ends_[1:], self.labels_, strict=False):
            descend(points, self.links_[start:stop], as_float32(self.planes_[start:stop]), labels, weights, out)
        return out / len(self.labels_)

    def contributions(self, X: Array) -> Array:
        return self._terms(self._reduced(X))
