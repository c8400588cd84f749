"""Multiple kernel learning: a χ² kernel for each channel and pyramid level, in a learned sum."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fieldmark.classify import kernels
from fieldmark.classify.base import Classifier, ClassScores
from fieldmark.classify.svm import one_vs_rest, solve_splits, support_rows
from fieldmark.core.arrays import as_float32
from fieldmark.core.errors import InputError
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.scratch import in_strips
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.types import Array

WEIGHING_PHOTOS = 1500
"""So few weights settle on this many, and each round solves every machine."""


def kernel_weights(grams: Array, y: Array, cost: float, rounds: int) -> Array:
    """Weights d ≥ 0 that sum to 1, for kernels of shape (kernels, photos, photos).

    Each round solves the machines, then takes the d that minimises Σ ‖w_m‖² / d_m: d_m ∝ ‖w_m‖.
    """
    weights = np.full(len(grams), 1 / len(grams), np.float32)
    for _ in range(rounds):
        duals = one_vs_rest(1 + np.tensordot(weights, grams, 1), y, np.arange(len(y)), cost)
        weights *= np.sqrt([max(np.vdot(duals, gram @ duals), 1e-12) for gram in grams], dtype=np.float32)
        weights /= weights.sum()
    return weights


@with_settings
class MultipleKernels(Classifier):
    """One-vs-rest machines on Σ d_m exp(−χ²_m / mean χ²_m), for histograms of shape (photos, regions, channels, bins).

    Parameters
    ----------
    levels : the pyramid's, which say which regions share a kernel
    rounds : of learning the weights d; 0 averages the kernels
    cost : C, the price of a margin violation
    seed : for the samples of photos that set the scales and weights
    """

    levels: Sequence[int] = (1, 2, 4)
    rounds: int = 3
    cost: float = 10.0
    seed: int = 0

    supports_: Array = learned()
    """The training photos that new ones are compared with, shape (regions, channels, bins, supports)."""
    scales_: Array = learned()
    """Each kernel's mean χ² distance, shape (kernels,)."""
    weights_: Array = learned()
    """d, shape (kernels,)."""
    duals_: Array = learned()
    """The machines' signed dual variables, shape (supports, classes)."""

    def validate(self) -> None:
        require(self, "rounds", 0 <= self.rounds <= 100, "from 0 to 100")
        require(self, "cost", self.cost > 0, "above 0")

    def _blocks(self) -> Iterator[tuple[range, int]]:
        """Each kernel's regions and channel."""
        ends = np.cumsum(np.square(self.levels)).tolist()
        for level, end in zip(self.levels, ends, strict=True):
            yield from ((range(end - level**2, end), channel) for channel in range(self.supports_.shape[1]))

    def _distances(self, X: Array, regions: Sequence[int], channel: int) -> Array:
        supports = self.supports_[regions[0] : regions[-1] + 1, channel]
        rows = X[:, regions[0] : regions[-1] + 1, channel]
        return kernels.chi_squared(rows.reshape(len(X), -1), as_float32(supports.reshape(-1, supports.shape[-1])).T)

    def _kernels(self, X: Array) -> Array:
        """Shape (photos, kernels, supports)."""
        found = (
            kernels.generalised_gaussian(self._distances(X, *block), scale)
            for block, scale in zip(self._blocks(), self.scales_, strict=True)
        )
        return np.stack(list(found), axis=1)

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        if X.ndim != 4 or X.shape[1] != np.square(self.levels).sum():
            raise InputError(f"Expected (photos, the cells of levels {self.levels}, channels, bins), not {X.shape}.")
        supports = np.arange(len(y))[support_rows(y, self.seed)]
        self.supports_ = np.ascontiguousarray(np.moveaxis(X[supports], 0, -1))
        sample = X[stratified_sample(y, 256, self.seed)]
        self.scales_ = np.array([max(self._distances(sample, *block).mean(), 1e-12) for block in self._blocks()])
        grams = in_strips(self._kernels, X, 512)

        def weighted(rows: Array) -> tuple[Array, Array]:
            """The weights learned from the labels of `rows`, and the kernel that they give."""
            columns = np.flatnonzero(np.isin(supports, rows))
            columns = columns[stratified_sample(y[supports[columns]], WEIGHING_PHOTOS, self.seed)]
            few = np.stack([grams[:, m][np.ix_(supports[columns], columns)] for m in range(grams.shape[1])])
            weights = kernel_weights(few, y[supports[columns]], self.cost, self.rounds)
            return weights, 1 + weights @ grams

        held_out = [
            solve_splits(weighted(train)[1], supports, y, self.cost, [(train, test)])[1][0] for train, test in splits
        ]
        self.weights_, gram = weighted(np.arange(len(y)))
        self.duals_ = solve_splits(gram, supports, y, self.cost, [])[0]
        return held_out

    def class_scores(self, X: Array) -> ClassScores:
        return ClassScores.of((1 + self.weights_ @ self._kernels(X)) @ self.duals_)

    def contributions(self, X: Array) -> Array:
        out = np.zeros((*X.shape[:2], self.duals_.shape[1])) + self.duals_.sum(axis=0) / X.shape[1]
        for (regions, channel), scale, weight in zip(self._blocks(), self.scales_, self.weights_, strict=True):
            terms = np.stack([self._distances(X, [region], channel) for region in regions], axis=1)
            shares = kernels.shared_out(terms, partial(kernels.generalised_gaussian, scale=scale))
            out[:, regions] += weight * shares @ self.duals_
        return out
