"""The pyramid match kernel (Grauman and Darrell 2005), between sets of points.

With I_i the intersection of two sets' histograms on cubes of side 2^i, and w_i = 2^−i, a match first made
at level i counts w_i: K̃ = w_L I_L + Σ_{i<L} (w_i − w_{i+1}) I_i, where level L is one bin. The kernel is
K̃(X, Y) / √(K̃(X, X) K̃(Y, Y)), and K̃(X, X) is the size of X.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from fieldmark.classify.base import Classifier, ClassScores
from fieldmark.classify.svm import solve_splits, support_rows
from fieldmark.core.sampling import Split
from fieldmark.core.scratch import in_strips
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array


class PyramidMatch:
    """The kernel against a fixed list of sets, each (points, dimensions) of whole numbers in [0, 2^levels).

    The kernel is the mean over `shifts`, rows of offsets added to the points below the top level.
    """

    def __init__(self, sets: Sequence[Array], levels: int, shifts: Array) -> None:
        self.levels, self.shifts = levels, shifts
        # A bin's name is a hash of its coordinates. Two of n bins share one with a chance of about n² / 2⁶⁴.
        self.mixers = np.random.default_rng(0).integers(0, 2**63, shifts.shape[1] + 1) * 2 + 1
        names, owners, heights = self._histograms(sets)
        self.names, bins = np.unique(names, return_inverse=True)
        self.lists = sparse.csr_array((heights, (bins, owners)), (len(self.names), len(sets)))
        self.sizes = np.array([len(points) for points in sets], np.float32)

    def _histograms(self, sets: Sequence[Array]) -> tuple[Array, ...]:
        """The filled bins of every level and shift, the set that each belongs to, and its weighted count."""
        found = []
        for owner, points in enumerate(sets):
            shifted = points.astype(np.int64) + self.shifts[:, None]
            for level in range(self.levels + 1):
                top = level == self.levels
                grids = (level * len(self.shifts) + np.arange(len(self.shifts)))[:, None] * self.mixers[-1]
                bins = np.zeros_like(shifted) if top else shifted >> level
                names, counts = np.unique(bins @ self.mixers[:-1] + grids, return_counts=True)
                weight = 2.0 ** -(level if top else level + 1) / len(self.shifts)
                found.append((names, np.full(len(names), owner, np.int32), (weight * counts).astype(np.float32)))
        return tuple(np.concatenate(each) for each in zip(*found, strict=True))

    def __call__(self, sets: Sequence[Array]) -> Array:
        from fieldmark.core.overlap import overlaps

        names, owners, heights = self._histograms(sets)
        bins = np.searchsorted(self.names, names).clip(max=len(self.names) - 1)
        known = self.names[bins] == names
        rows = sparse.csr_array((heights[known], (owners[known], bins[known])), (len(sets), len(self.names)))
        sizes = np.array([len(points) for points in sets], np.float32)
        return overlaps(rows, self.lists) / np.sqrt(np.maximum(np.outer(sizes, self.sizes), 1))


@with_settings
class PyramidMatchSVM(Classifier):
    """One-vs-rest machines on the mean of each region's pyramid match kernel, for the output of `PointSets`.

    Parameters
    ----------
    shifts : how many randomly shifted grids are averaged; 0 uses one grid that is not shifted
    cost : C, the price of a margin violation
    seed : for the shifts
    """

    shifts: int = 2
    cost: float = 10.0
    seed: int = 0

    sets_: Array = learned()
    """The supports' points, padded with −1, shape (supports, regions, points, dimensions)."""
    levels_: int = learned()
    """L: every coordinate is below 2^L."""
    shifts_: Array = learned()
    """Each grid's offset, shape (grids, dimensions)."""
    duals_: Array = learned()
    """The machines' signed dual variables, shape (supports, classes)."""

    def validate(self) -> None:
        require(self, "shifts", 0 <= self.shifts <= 32, "from 0 to 32")
        require(self, "cost", self.cost > 0, "above 0")

    @cached_property
    def _matchers(self) -> list[PyramidMatch]:
        return [PyramidMatch(_sets(self.sets_, k), self.levels_, self.shifts_) for k in range(self.sets_.shape[1])]

    def _kernels(self, X: Array) -> Array:
        """Shape (photos, regions, training photos), with the constant that serves as the bias."""
        matchers = self._matchers
        chunks = thread_map(
            lambda rows: np.stack([match(_sets(rows, k)) for k, match in enumerate(matchers)], axis=1),
            np.array_split(X, len(X) // 64 + 1),
        )
        return (np.concatenate(chunks) + 1) / np.float32(X.shape[1])

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        self.__dict__.pop("_matchers", None)
        supports = support_rows(y, self.seed)
        self.sets_, self.levels_ = X[supports], int(max(X.max(), 1)).bit_length()
        self.shifts_ = np.random.default_rng(self.seed).integers(
            0, 2**self.levels_ if self.shifts else 1, (max(self.shifts, 1), X.shape[3])
        )
        gram = in_strips(lambda rows: self._kernels(rows).sum(axis=1), X)
        self.duals_, held_out = solve_splits(gram, supports, y, self.cost, splits)
        return held_out

    def contributions(self, X: Array) -> Array:
        return self._kernels(X) @ self.duals_


def _sets(X: Array, region: int) -> list[Array]:
    return [points[points[:, 0] >= 0] for points in X[:, region]]
