"""The default classifier: a weighted sum of one kernel for each part and layer.

With K = Σ_b w_b v_b v_b' k_b, a class's score blends two rules that are both sums over the blocks b: the
distance to the class's mean in the kernel's space, which is steady with few photos, and kernel ridge
regression, which separates close classes and follows a class with several looks.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fieldmark.classify.base import Classifier, Split, Verdict, side_by_side
from fieldmark.classify.part_landmarks import gather, pooled
from fieldmark.classify.part_metric import Blocks, embed, learn_metric, principal_axes, project
from fieldmark.classify.part_rules import PENALTIES, RIDGE_SCALE, add_gram, class_means, half_norms, tune, voted
from fieldmark.classify.ridge import LandmarkSums, evenly, ridge
from fieldmark.scratch import strips
from fieldmark.stage import require
from fieldmark.types import Array, single

EXACT = 8000
LANDMARKS = 3072
"""Past EXACT photos, both rules are solved in the span of this many."""


class PartKernels(Classifier):
    """A sum of part kernels, with weights and penalties chosen from the training photos.

    X has shape (photos, regions, channels, dimensions), or no axis of channels. A vector's direction is
    compared and its length is its vote, so a part that is not visible has none.

    Parameters
    ----------
    axes : how many principal axes of each region and channel are kept
    seed : for the folds that choose the weights, and for landmarks
    """

    def __init__(self, *, axes: int = 128, seed: int = 0) -> None:
        self.axes = axes
        self.seed = seed

    def validate(self) -> None:
        require(self, "axes", self.axes >= 1, "1 or more")

    def learn_with_splits(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[Verdict]:
        vectors, channels = _by_block(X)
        exact = len(y) <= EXACT
        sample = slice(None) if exact else evenly(y, EXACT, self.seed)
        found = side_by_side(lambda b: principal_axes(vectors[sample, b], self.axes), range(vectors.shape[1]))
        means, axes = (np.stack(each) for each in zip(*found, strict=True))
        blocks = project(vectors, means, axes, channels, np.float32 if exact else np.float16)
        held_out = self._held_out(blocks, y, groups, splits, lambda model, rows: model._judge(rows, model.used_))
        self.means_, self.axes_ = means[self.used_], axes[self.used_]
        return held_out

    def learn(self, X: Any, y: Array, groups: Array) -> None:
        blocks: Blocks = X
        self.__dict__.pop("labels_", None)
        weights, self.blend_ = tune(blocks, y, groups, self.seed)
        self.used_ = np.flatnonzero(weights)
        self.weights_, votes = weights[self.used_], blocks.votes[self.used_]
        self.metrics_ = np.stack([learn_metric(blocks.pick(b), y) for b in self.used_.tolist()])
        exact = blocks.coordinates.shape[1] <= EXACT  # by all the photos, so that folds are solved as the model is
        if not exact:
            heaviest = self.weights_.argmax()
            owner = gather(embed(blocks.pick(self.used_[heaviest]), self.metrics_[heaviest]), y, LANDMARKS, self.seed)
        offsets, supports = [], []
        for b, metric, weight, own in zip(self.used_.tolist(), self.metrics_, self.weights_, votes, strict=True):
            z = np.rint(127 * embed(blocks.pick(b), metric))
            offsets.append(self.blend_[0] * weight * half_norms(z / np.float32(127), own, y))
            z, own = (z, own) if exact else pooled(z, own, owner)
            supports.append((np.rint(z).astype(np.int8), own))
        self.offsets_ = np.stack(offsets)
        self.supports_, self.votes_ = map(np.stack, zip(*supports, strict=True))

        gram = np.zeros((self.votes_.shape[1],) * 2, np.float32)
        for z, weight, own in zip(self.supports_, self.weights_, self.votes_, strict=True):
            add_gram(gram, z / np.float32(127), np.sqrt(weight) * own)
        if exact:
            self.labels_, regressions = y, [ridge(gram, y, penalty) for penalty in PENALTIES]
        else:
            sums = LandmarkSums(gram, y)
            for strip in strips(len(y)):
                sums.add(strip, self._kernel(self._embedded(blocks[strip], self.used_), votes[:, strip]))
            self.class_duals_, regressions = sums.class_means(), [sums.ridge(penalty) for penalty in PENALTIES]
        self.ridge_ = np.tensordot(self.blend_[1:], [RIDGE_SCALE * duals for duals in regressions], 1)

    def _kernel(self, embedded: Array, votes: Array, only: int | None = None) -> Array:
        """The kernel between photos and the supports, summed over the blocks or `only` of one."""
        out = np.zeros((votes.shape[1], self.votes_.shape[1]), np.float32)
        for b in range(len(votes)) if only is None else [only]:
            supports = single(self.supports_[b])
            for rows in strips(len(out), 128):
                z = embedded[b, rows] / np.float32(127)
                out[rows] += voted(z, self.weights_[b] * votes[b, rows], supports, self.votes_[b])
        return out

    def _embedded(self, blocks: Blocks, which: Iterable[int]) -> Array:
        return np.stack([embed(blocks.pick(b), metric) for b, metric in zip(which, self.metrics_, strict=True)])

    def _rules(self, kernel: Array) -> tuple[Array, Array]:
        means = class_means(kernel, self.labels_) if hasattr(self, "labels_") else kernel @ self.class_duals_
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
