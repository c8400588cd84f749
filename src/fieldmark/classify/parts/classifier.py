"""The default classifier: a weighted sum of one kernel for each part and layer.

With K = Σ_b w_b v_b v_b' k_b, a class's score blends two rules that are both sums over the blocks b: the
distance to the class's mean in the kernel's space, which is steady with few photos, and kernel ridge
regression, which separates close classes and follows a class with several looks.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fieldmark.classify.base import Classifier, ClassScores, by_region
from fieldmark.classify.parts.metric import Blocks, embed, in_axes, kernel, project
from fieldmark.classify.parts.rules import class_means
from fieldmark.core.arrays import lengths, squared_lengths, strips
from fieldmark.core.sampling import Split
from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array
from fieldmark.graph.forms import one_hot, times_bytes
from fieldmark.graph.traced import is_traced

AT_ONCE = 256
"""Photos, so that one block's kernel stays in the processor's cache."""


@with_settings
class PartKernels(Classifier):
    """A sum of part kernels, with weights and penalties chosen from the training photos.

    X has shape (photos, regions, channels, dimensions), or no axis of channels. A vector's direction is
    compared and its length is its vote, so a part that is not visible has none.

    Parameters
    ----------
    axes : how many principal axes of each region and channel are kept
    sharpness : γ of the kernel on cosines
    floor : the stretch of a direction in which the classes do not differ; those in which they differ most get 1
    seed : for the folds that choose the weights, and for landmarks
    """

    novelty_weights = (-2.4, 0, 0, 1.0, 0, 0, 0, 0, 0, 1.45, 0.35, -0.8)
    """For `_novelty_features`, by logistic regression on withheld classes in the training photos of seven sets."""

    axes: int = 128
    sharpness: float = 1.5
    floor: float = 0.3
    seed: int = 0

    def validate(self) -> None:
        require(self, "axes", self.axes >= 1, "1 or more")
        require(self, "sharpness", 0 < self.sharpness <= 50, "above 0 and at most 50")
        require(self, "floor", 0 < self.floor <= 1, "above 0 and at most 1")

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        from fieldmark.classify.parts.solving import fit_with_folds

        return fit_with_folds(self, X, y, groups, splits)

    def refit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """It keeps the axes, the weights and the blend, which a few more photos hardly move."""
        from fieldmark.classify.parts.solving import by_block, solve

        (self.classes_, y), (vectors, channels) = np.unique(y, return_inverse=True), by_block(by_region(X))
        solve(self, project(vectors[:, self.used_], self.means_, self.axes_, channels), np.arange(len(self.used_)), y)
        return self

    def embedded(self, X: Array) -> tuple[Blocks, Array]:
        """The used blocks in their axes, and in the space in which cosines are taken."""
        vectors = X.reshape(X.shape[0], -1, X.shape[-1])[:, self.used_].transpose(1, 0, 2)
        blocks = in_axes(vectors, self.means_, self.axes_)
        return blocks, embed(blocks, self.metrics_, self.floor)

    def kernels(self, embedded: Array, votes: Array, sums: Array | None = None) -> Array:
        """The kernels between photos and the supports, added up over the blocks that each row of `sums` marks, or
        over all; shape (sums, photos, supports). A graph takes all blocks in one step, and NumPy one at a time."""
        sums = np.ones((1, len(self.used_)), np.float32) if sums is None else sums
        total: Any = 0
        for some in [slice(None)] if is_traced(embedded) else strips(len(self.used_), 1):
            values = kernel(times_bytes(embedded[some] / np.float32(127), self.supports_[some].mT), self.sharpness)
            values *= self.votes_[some, None]
            values *= (self.weights_[:, None] * votes)[some][..., None]
            rows = values.reshape(values.shape[0], -1)
            total += sums[:, some] @ rows if is_traced(rows) else sums[:, some] * rows
        return total.reshape(len(sums), embedded.shape[1], -1)

    def weigh(self, X: Array, sums: Array | None = None) -> tuple[ClassScores, Array]:
        """The scores, and the terms of each of `sums` in them, shape (photos, sums, classes)."""
        sums = np.ones((1, len(self.used_)), np.float32) if sums is None else sums
        blocks, embedded = self.embedded(X)
        kernels = self.kernels(embedded, blocks.votes, sums)
        rows, shape = kernels.reshape(-1, self.votes_.shape[1]), (len(sums), -1, self.ridge_.shape[1])
        means = (class_means(rows, self.labels_) if self.exact_ else rows @ self.class_duals_).reshape(*shape)
        regression = (rows @ self.ridge_).reshape(*shape)
        terms = self.blend_[0] * means + regression - (sums[:, None] * blocks.votes.T) @ self.offsets_
        scores = terms.sum(axis=0)
        rules = (scores, means.sum(axis=0), regression.sum(axis=0) / (1 - self.blend_[0]))
        return ClassScores(
            scores, self._novelty_features(rules, blocks, embedded, kernels.sum(axis=0))
        ), terms.transpose(1, 0, 2)

    def _novelty_features(self, rules: Sequence[Array], blocks: Blocks, embedded: Array, kernel: Array) -> Array:
        """The two best scores and their spread, by each rule; how much of the parts lies within the axes that tell
        classes apart, and how much outside all axes; and the kernel with the nearest training photo.

        A blurred photo of a known class scores low because its parts say little. A new class's parts say much, and
        still fit no class.
        """
        features = []
        for scores in rules:
            features += [
                ClassScores.of(scores).novelty_features,
                lengths(scores - scores.mean(axis=1, keepdims=True))[:, None],
            ]
        shares = self.weights_[:, None] * blocks.votes
        for each in (squared_lengths(embedded), blocks.rest):
            features.append(((shares * each).sum(axis=0) / (shares.sum(axis=0) + 1e-12))[:, None])
        return np.concatenate([*features, kernel.max(axis=1, keepdims=True)], axis=1)

    def by_regions(self, regions: int, channels: int) -> Array:
        """The `sums` that give a term for each region."""
        return one_hot(self.used_ // channels, regions)

    def class_scores(self, X: Array) -> ClassScores:
        return ClassScores.joined([self.weigh(X[strip])[0] for strip in strips(len(X), AT_ONCE)])

    def contributions(self, X: Array) -> Array:
        sums = self.by_regions(X.shape[1], X.shape[2] if X.ndim == 4 else 1)
        return np.concatenate([self.weigh(X[strip], sums)[1] for strip in strips(len(X), AT_ONCE // 8)])
