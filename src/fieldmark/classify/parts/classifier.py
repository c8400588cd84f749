"""The default classifier: a weighted sum of one kernel for each part and layer.

With K = Σ_b w_b v_b v_b' k_b, a class's score blends two rules that are both sums over the blocks b: the
distance to the class's mean in the kernel's space, which is steady with few photos, and kernel ridge
regression, which separates close classes and follows a class with several looks.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from fieldmark.classify.base import Classifier, Verdict, by_region, fit_each
from fieldmark.classify.parts.landmarks import gather, pooled
from fieldmark.classify.parts.metric import Blocks, direction_axes, embed, learn_metric, project
from fieldmark.classify.parts.rules import PENALTIES, RIDGE_SCALE, add_gram, class_means, half_norms, voted
from fieldmark.classify.parts.tuning import tune
from fieldmark.classify.ridge import LandmarkSums, ridge
from fieldmark.core.arrays import as_float32, strips
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.stage import require, with_settings
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array

EXACT = 8000
LANDMARKS = 3072
"""Past EXACT photos, both rules are solved in the span of this many."""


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

    axes: int = 128
    sharpness: float = 1.5
    floor: float = 0.35
    seed: int = 0

    def validate(self) -> None:
        require(self, "axes", self.axes >= 1, "1 or more")
        require(self, "sharpness", 0 < self.sharpness <= 50, "above 0 and at most 50")
        require(self, "floor", 0 < self.floor <= 1, "above 0 and at most 1")

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[Verdict]:
        vectors, channels = _by_block(X)
        exact = len(y) <= EXACT
        sample = slice(None) if exact else stratified_sample(y, EXACT, self.seed)
        found = thread_map(lambda b: direction_axes(vectors[sample, b], self.axes), range(vectors.shape[1]))
        means, axes = (np.stack(each) for each in zip(*found, strict=True))
        blocks = project(vectors, means, axes, channels, np.float32 if exact else np.float16)
        held_out = fit_each(
            self, blocks, y, groups, splits, PartKernels._tune_and_solve, lambda own, rows: own._judge(rows, own.used_)
        )
        self.means_, self.axes_ = means[self.used_], axes[self.used_]
        return held_out

    def refit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """It keeps the axes, the weights and the blend, which a few more photos hardly move."""
        self.classes_, y = np.unique(y, return_inverse=True)
        self._solve(self._project(by_region(X)), np.arange(len(self.used_)), y)
        return self

    def _tune_and_solve(self, blocks: Blocks, y: Array, groups: Array) -> None:
        weights, self.blend_ = tune(blocks, y, groups, self.seed, self.sharpness, self.floor)
        self.used_ = np.flatnonzero(weights)
        self.weights_ = weights[self.used_]
        self._solve(blocks, self.used_, y)

    def _solve(self, blocks: Blocks, which: Array, y: Array) -> None:
        """`which` of the blocks are the used ones."""
        votes = blocks.votes[which]
        self.metrics_ = np.stack([learn_metric(blocks.pick(b), y, self.floor) for b in which.tolist()])
        # By all the photos, so that folds are solved as the model is.
        exact = self.exact_ = blocks.coordinates.shape[1] <= EXACT
        if not exact:
            heaviest = self.weights_.argmax()
            owner = gather(
                embed(blocks.pick(which[heaviest]), self.metrics_[heaviest], self.floor), y, LANDMARKS, self.seed
            )
        offsets, supports = [], []
        for b, metric, weight, own in zip(which.tolist(), self.metrics_, self.weights_, votes, strict=True):
            z = np.rint(127 * embed(blocks.pick(b), metric, self.floor))
            offsets.append(self.blend_[0] * weight * half_norms(z / np.float32(127), own, y, self.sharpness))
            z, own = (z, own) if exact else pooled(z, own, owner)
            supports.append((np.rint(z).astype(np.int8), own))
        self.offsets_ = np.stack(offsets)
        self.supports_, self.votes_ = map(np.stack, zip(*supports, strict=True))

        gram = np.zeros((self.votes_.shape[1],) * 2, np.float32)
        for z, weight, own in zip(self.supports_, self.weights_, self.votes_, strict=True):
            add_gram(gram, z / np.float32(127), np.sqrt(weight) * own, self.sharpness)
        if exact:
            self.labels_, regressions = y, [ridge(gram, y, penalty) for penalty in PENALTIES]
        else:
            sums = LandmarkSums(gram, y)
            for strip in strips(len(y)):
                sums.add(strip, self._kernel(self._embedded(blocks[strip], which), votes[:, strip]))
            self.class_duals_, regressions = sums.class_means(), [sums.ridge(penalty) for penalty in PENALTIES]
        self.ridge_ = np.tensordot(self.blend_[1:], [RIDGE_SCALE * duals for duals in regressions], 1)

    def _kernel(self, embedded: Array, votes: Array, only: int | None = None) -> Array:
        """The kernel between photos and the supports, summed over the blocks or `only` of one."""
        out = np.zeros((votes.shape[1], self.votes_.shape[1]), np.float32)
        for b in range(len(votes)) if only is None else [only]:
            supports = as_float32(self.supports_[b])
            for rows in strips(len(out), 128):
                z = embedded[b, rows] / np.float32(127)
                out[rows] += voted(z, self.weights_[b] * votes[b, rows], supports, self.votes_[b], self.sharpness)
        return out

    def _embedded(self, blocks: Blocks, which: Iterable[int]) -> Array:
        return np.stack(
            [embed(blocks.pick(b), metric, self.floor) for b, metric in zip(which, self.metrics_, strict=True)]
        )

    def _rules(self, kernel: Array) -> tuple[Array, Array]:
        means = class_means(kernel, self.labels_) if self.exact_ else kernel @ self.class_duals_
        return self.blend_[0] * means, kernel @ self.ridge_

    def _judge(self, blocks: Blocks, which: Array) -> Verdict:
        """`which` of the blocks are the used ones."""
        votes = blocks.votes[which]
        found = [
            self._rules(self._kernel(self._embedded(blocks[strip], which), votes[:, strip]))
            for strip in strips(votes.shape[1])
        ]
        means, regression = (np.concatenate(each) for each in zip(*found, strict=True))
        scores = means + regression - votes.T @ self.offsets_
        clues = []
        for view in (scores, means / self.blend_[0], regression / (1 - self.blend_[0])):
            clues += [Verdict.of(view).clues, view.std(axis=1) * np.sqrt(view.shape[1])]
        return Verdict(scores, np.column_stack(clues))

    def _project(self, X: Array) -> Blocks:
        vectors, channels = _by_block(X)
        return project(vectors[:, self.used_], self.means_, self.axes_, channels)

    def verdict(self, X: Array) -> Verdict:
        return self._judge(self._project(X), np.arange(len(self.used_)))

    def contributions(self, X: Array) -> Array:
        blocks, out = self._project(X), np.zeros((*X.shape[:2], self.ridge_.shape[1]))
        embedded = self._embedded(blocks, range(len(self.used_)))
        for b, votes in enumerate(blocks.votes):
            terms = sum(self._rules(self._kernel(embedded, blocks.votes, b))) - np.outer(votes, self.offsets_[b])
            out[:, self.used_[b] // blocks.channels] += terms
        return out


def _by_block(X: Array) -> tuple[Array, int]:
    return X.reshape(len(X), -1, X.shape[-1]), X.shape[2] if X.ndim == 4 else 1
