"""Portmanteau vocabularies (Khan, van de Weijer, Bagdanov and Vanrell 2011).

Every pair t of a shape word s and a colour word c has p(t | class) ∝ p(s | class)^α p(c | class)^(1 − α).
Pairs that say much the same of the class are merged into compound words, whose counts go to a kernel SVM.
The merging sees labels, so it belongs to the classifier and is repeated in every fold.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fieldmark.classify.base import ClassScores, fit_each
from fieldmark.classify.kernel_svm import KernelSVM
from fieldmark.core.sampling import Split
from fieldmark.core.scratch import in_strips
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.types import Array
from fieldmark.kmeans import sum_by

SMOOTHING = 0.5
"""The share of each class's word distribution that is the mean of all classes'."""


def word_chances(words: Array, y: Array) -> Array:
    """p(word | class), shape (words, classes), from rows of word numbers that are padded with −1."""
    counts = np.zeros((y.max() + 1, words.max() + 1))
    for label, row in zip(y, words, strict=True):
        found = np.bincount(row[row >= 0], minlength=counts.shape[1])
        counts[label] += found / np.maximum(found.sum(), 1)
    chances = (counts + 1e-9) / (counts + 1e-9).sum(axis=1, keepdims=True)
    return ((1 - SMOOTHING) * chances + SMOOTHING * chances.mean(axis=0)).T.astype(np.float32)


def _closest_clusters(log_chances: Array, joint: Array) -> Array:
    return (joint @ log_chances).argmax(axis=1)


def divide(joint: Array, count: int, rng: np.random.Generator, iterations: int = 10) -> Array:
    """Dhillon's divisive clustering of the rows of p(t, class): each goes to the cluster W with the least
    KL(p(class | t) ‖ p(class | W))."""
    mass = joint.sum(axis=1, dtype=float)
    centres = joint[rng.choice(len(joint), min(count, len(joint)), replace=False, p=mass / mass.sum())]
    for _ in range(iterations):
        logs = np.log(centres / centres.sum(axis=1, keepdims=True)).T
        owner = in_strips(partial(_closest_clusters, logs), joint)
        sums = sum_by(owner, joint, len(centres))
        centres = np.where(sums.any(axis=1, keepdims=True), sums, centres)
    return owner


@with_settings
class PortmanteauSVM(KernelSVM):
    """A `KernelSVM` on compound words, for the output of `WordPairs`.

    Parameters
    ----------
    compounds : the size of the compound vocabulary
    alpha : the weight of shape, where colour has 1 − alpha
    kernel, cost : as for `KernelSVM`
    seed : for the starting clusters
    """

    compounds: int = 1000
    alpha: float = 0.2
    kernel: str = "chi2"

    compound_of_: Array = learned()
    """The compound word of each pair, shape (colour words, shape words)."""

    def validate(self) -> None:
        super().validate()
        require(self, "compounds", 2 <= self.compounds <= 10_000, "from 2 to 10000")
        require(self, "alpha", 0 <= self.alpha <= 1, "from 0 to 1")

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        return fit_each(self, X, y, groups, splits, PortmanteauSVM._solve, PortmanteauSVM.class_scores)

    def _solve(self, X: Array, y: Array, groups: Array) -> None:
        colour, shape = (word_chances(X[:, 0, :, cue], y) for cue in (0, 1))
        joint = (colour[:, None] ** (1 - self.alpha) * shape**self.alpha).reshape(-1, y.max() + 1)
        owner = divide(joint / joint.sum(axis=0), self.compounds, np.random.default_rng(self.seed))
        self.compound_of_ = owner.reshape(len(colour), len(shape)).astype(np.int16)
        super().learn(self.histograms(X), y, groups, [])

    def histograms(self, X: Array) -> Array:
        """Each region's compound words, as shares of the first region's count; shape (photos, regions, compounds)."""
        out = np.empty((*X.shape[:2], self.compounds), np.float32)
        for photo, region in np.ndindex(X.shape[:2]):
            colour, shape = X[photo, region].T
            known = (colour >= 0) & (colour < self.compound_of_.shape[0]) & (shape < self.compound_of_.shape[1])
            out[photo, region] = np.bincount(self.compound_of_[colour[known], shape[known]], minlength=self.compounds)
        return out / np.maximum(out[:, :1].sum(axis=2, keepdims=True), 1)

    def class_scores(self, X: Array) -> ClassScores:
        return super().class_scores(self.histograms(X))

    def contributions(self, X: Array) -> Array:
        return super().contributions(self.histograms(X))
