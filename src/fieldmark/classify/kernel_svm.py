"""Support vector machines on the lecture's kernels."""

from collections.abc import Sequence

import numpy as np

from fieldmark.classify import kernels
from fieldmark.classify.base import Classifier, ClassScores
from fieldmark.classify.svm import solve_splits, support_rows
from fieldmark.core.arrays import strips
from fieldmark.core.sampling import Split
from fieldmark.core.scratch import in_strips
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.types import Array

SIMILARITIES = {"linear": kernels.linear, "intersection": kernels.intersection}
DISTANCES = {"chi2": kernels.chi_squared, "euclidean": kernels.squared_euclidean}


@with_settings
class KernelSVM(Classifier):
    """One-vs-rest machines with squared hinge loss on the regions' concatenated vectors.

    Parameters
    ----------
    kernel : "linear", "intersection", or a generalised Gaussian on "chi2" or "euclidean" distance, whose
        scale is the mean distance between training photos
    cost : C, the price of a margin violation, for a kernel scaled to a mean of 1 between a photo and itself
    seed : for the landmarks of a large training set
    """

    kernel: str = "intersection"
    cost: float = 10.0
    seed: int = 0

    supports_: Array = learned()
    """The training photos that new ones are compared with, shape (regions, dimensions, supports)."""
    scale_: float = learned()
    """The mean distance between training photos, or the mean similarity of one with itself."""
    duals_: Array = learned()
    """The machines' signed dual variables, shape (supports, classes)."""

    def validate(self) -> None:
        require(self, "kernel", self.kernel in SIMILARITIES | DISTANCES, "linear, intersection, chi2 or euclidean")
        require(self, "cost", self.cost > 0, "above 0")

    def _pairs(self, X: Array, region: slice | int = slice(None)) -> Array:
        """Similarities or distances to the training photos; both add up over regions."""
        supports = self.supports_[region].reshape(-1, self.supports_.shape[-1]).T
        return (SIMILARITIES | DISTANCES)[self.kernel](X[:, region].reshape(len(X), -1), supports)

    def _kernel(self, pairs: Array) -> Array:
        """With a constant 1, which serves as the bias."""
        return 1 + (
            kernels.generalised_gaussian(pairs, self.scale_) if self.kernel in DISTANCES else pairs / self.scale_
        )

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        supports = support_rows(y, self.seed)
        self.supports_ = np.ascontiguousarray(np.moveaxis(X[supports], 0, -1))  # photos last, as the kernels read them
        gram = in_strips(self._pairs, X)
        self.scale_ = max(float((gram if self.kernel in DISTANCES else gram[supports].diagonal()).mean()), 1e-12)
        for strip in strips(len(gram)):
            gram[strip] = self._kernel(gram[strip])
        self.duals_, held_out = solve_splits(gram, supports, y, self.cost, splits)
        return held_out

    def class_scores(self, X: Array) -> ClassScores:
        return ClassScores.of(self._kernel(self._pairs(X)) @ self.duals_)

    def contributions(self, X: Array) -> Array:
        terms = np.stack([self._pairs(X, region) for region in range(X.shape[1])], axis=1)
        return kernels.shared_out(terms, self._kernel) @ self.duals_
