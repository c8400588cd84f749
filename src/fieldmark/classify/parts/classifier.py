"""The default classifier: a weighted sum of one kernel for each part and layer.

With K = Σ_b w_b v_b v_b' k_b, a class's score blends two rules that are both sums over the blocks b: the
distance to the class's mean in the kernel's space, which is steady with few photos, and kernel ridge
regression, which separates close classes and follows a class with several looks.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from fieldmark.classify.base import Classifier, ClassScores, by_region, fit_each
from fieldmark.classify.parts.metric import Blocks, by_block, embed, in_axes, project
from fieldmark.classify.parts.rules import class_means
from fieldmark.classify.parts.supports import BYTE_SCALE, Supports
from fieldmark.core.arrays import as_float32, lengths, squared_lengths, strips
from fieldmark.core.evidence import BlockTerm, Pair
from fieldmark.core.protocols import BlockClassifier, TraceableClassifier
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.types import Array
from fieldmark.graph.forms import one_hot

AT_ONCE = 256
"""Photos, so that one block's kernel stays in the processor's cache."""


@with_settings
class PartKernels(Classifier, TraceableClassifier, BlockClassifier):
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

    used_: Array = learned()
    """The blocks that have any weight, by number. A block is one channel of one region, and they are numbered region
    by region. In the shapes below, blocks are only these."""
    weights_: Array = learned()
    """w, shape (blocks,)."""
    blend_: Array = learned()
    """The shares in a score of the class means, and of the regression at each penalty."""
    means_: Array = learned()
    """Each block's mean direction, shape (blocks, dimensions)."""
    axes_: Array = learned()
    """Each block's principal axes, shape (blocks, dimensions, axes)."""
    metrics_: Array = learned()
    """From those axes to the space in which cosines are taken, shape (blocks, axes, axes)."""
    supports_: Array = learned()
    """What a photo is compared with, in that space and in bytes; shape (blocks, supports, axes)."""
    votes_: Array = learned()
    """The supports' v, shape (blocks, supports)."""
    exact_: bool = learned()
    """Whether the supports are the training photos themselves, and not landmarks."""
    labels_: Array = learned()
    """Only where `exact_`: the supports' classes, shape (supports,)."""
    class_duals_: Array = learned()
    """Only for landmarks: each class's mean as a sum of them, shape (supports, classes)."""
    ridge_: Array = learned()
    """The blended regressions' dual coefficients, shape (supports, classes)."""
    offsets_: Array = learned()
    """Each block's share of half of each class mean's squared length, shape (blocks, classes)."""

    def validate(self) -> None:
        require(self, "axes", self.axes >= 1, "1 or more")
        require(self, "sharpness", 0 < self.sharpness <= 50, "above 0 and at most 50")
        require(self, "floor", 0 < self.floor <= 1, "above 0 and at most 1")

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        """A fold learns its own axes, since a photo that shaped them looks more familiar than a new one would.
        Among many photos one makes no difference, and there the folds share them."""
        from fieldmark.classify.parts import solving, tuning  # they import SciPy, which predicting does without

        vectors, channels = by_block(X)
        exact = len(y) <= solving.EXACT
        if not exact:
            shared_axes = solving.block_axes(vectors, stratified_sample(y, solving.EXACT, self.seed), self.axes)
            projected = project(vectors, *shared_axes, channels, np.float16)

        def fit_rows(model: PartKernels, rows: Array, y: Array, groups: Array) -> None:
            means, axes = solving.block_axes(vectors, rows, model.axes) if exact else shared_axes
            blocks = project(vectors[rows], means, axes, channels) if exact else projected[rows]
            weights, model.blend_ = tuning.tune(blocks, y, groups, model.seed, model.sharpness, model.floor)
            used = model.used_ = np.flatnonzero(weights)
            model.weights_, model.means_, model.axes_ = weights[used], means[used], axes[used]
            model._solve(blocks, used, y)

        def score_rows(model: PartKernels, rows: Array) -> ClassScores:
            return ClassScores.joined([model.class_scores(X[rows[strip]]) for strip in strips(len(rows))])

        return fit_each(self, np.arange(len(y)), y, groups, splits, fit_rows, score_rows)

    def refit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """It keeps the axes, the weights and the blend, which a few more photos hardly move."""
        self.classes_, y = np.unique(y, return_inverse=True)
        vectors, channels = by_block(by_region(X))
        blocks = project(vectors[:, self.used_], self.means_, self.axes_, channels)
        self._solve(blocks, np.arange(len(self.used_)), y)
        return self

    def _solve(self, blocks: Blocks, used: Array, y: Array) -> None:
        from fieldmark.classify.parts.solving import solve

        solution = solve(
            blocks, used, y, self.weights_, self.blend_, sharpness=self.sharpness, floor=self.floor, seed=self.seed
        )
        self.metrics_, self.offsets_, self.ridge_ = solution.metrics, solution.offsets, solution.ridge
        self.supports_, self.votes_ = solution.supports.vectors, solution.supports.votes
        if solution.class_duals is None:
            self.exact_, self.labels_ = True, y
        else:
            self.exact_, self.class_duals_ = False, solution.class_duals

    def embedded(self, X: Array) -> tuple[Blocks, Array]:
        """The used blocks in their axes, and in the space in which cosines are taken."""
        vectors = X.reshape(X.shape[0], -1, X.shape[-1])[:, self.used_].transpose(1, 0, 2)
        blocks = in_axes(vectors, self.means_, self.axes_)
        return blocks, embed(blocks, self.metrics_, self.floor)

    def _scores_and_terms(self, X: Array, sums: Array) -> tuple[ClassScores, Array]:
        """Each row of `sums` marks some of the used blocks. The terms are theirs, shape (photos, sums, classes)."""
        blocks, embedded = self.embedded(X)
        supports = Supports(self.supports_, self.votes_, self.weights_, self.sharpness)
        kernels = supports.kernels(embedded, blocks.votes, sums)
        rows, shape = kernels.reshape(-1, self.votes_.shape[1]), (len(sums), -1, self.ridge_.shape[1])
        means = (class_means(rows, self.labels_) if self.exact_ else rows @ self.class_duals_).reshape(*shape)
        regression = (rows @ self.ridge_).reshape(*shape)
        terms = self.blend_[0] * means + regression - (sums[:, None] * blocks.votes.T) @ self.offsets_
        scores = terms.sum(axis=0)
        rules = (scores, means.sum(axis=0), regression.sum(axis=0) / (1 - self.blend_[0]))
        novelty_features = self._novelty_features(rules, blocks, embedded, kernels.sum(axis=0))
        return ClassScores(scores, novelty_features), terms.transpose(1, 0, 2)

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

    def _by_regions(self, regions: int, channels: int) -> Array:
        """The `sums` that give a term for each region."""
        return one_hot(self.used_ // channels, regions)

    def class_scores(self, X: Array) -> ClassScores:
        all_blocks = np.ones((1, len(self.used_)), np.float32)
        return ClassScores.joined([self._scores_and_terms(X[rows], all_blocks)[0] for rows in strips(len(X), AT_ONCE)])

    def contributions(self, X: Array) -> Array:
        sums = self._by_regions(X.shape[1], X.shape[2] if X.ndim == 4 else 1)
        return np.concatenate([self._scores_and_terms(X[rows], sums)[1] for rows in strips(len(X), AT_ONCE // 8)])

    def trace_scores(self, X: Array, regions: int, channels: int) -> tuple[Array, Array, Array]:
        found, terms = self._scores_and_terms(X, self._by_regions(regions, channels if X.ndim == 4 else 1))
        return found.scores, found.novelty_features, terms

    def block_terms(self, vectors: Array, pair: Pair) -> Iterator[BlockTerm]:
        """A kernel k(c) is written c · k(c) / c, in which the cosine c is linear in the block's vector."""
        blocks, embedded = self.embedded(vectors[None])
        if self.exact_:
            mean_duals = (self.labels_[:, None] == pair) / np.bincount(self.labels_)[list(pair)]
        else:
            mean_duals = self.class_duals_[:, pair]
        duals = (self.blend_[0] * mean_duals + self.ridge_[:, pair]) @ (1, -1)
        for b in np.flatnonzero(blocks.votes[:, 0]):
            vote, supports = blocks.votes[b, 0], as_float32(self.supports_[b]) / BYTE_SCALE
            cosines = (supports @ embedded[b, 0]).astype(float)
            cosines[cosines == 0] = 1e-12
            terms = duals * self.votes_[b] * np.expm1(self.sharpness * cosines)
            terms *= vote * self.weights_[b] / np.expm1(self.sharpness)
            unscaled = blocks.coordinates[b, 0] @ self.metrics_[b]
            shrink = np.linalg.norm(embedded[b, 0]) / (np.linalg.norm(unscaled) + 1e-12)
            direction = self.axes_[b] @ (self.metrics_[b] @ (terms / cosines @ supports)) * shrink
            term = terms.sum() - vote * (self.offsets_[b, pair] @ (1, -1))
            region, channel = divmod(int(self.used_[b]), vectors.shape[1])
            yield BlockTerm(region, channel, float(term), direction)
