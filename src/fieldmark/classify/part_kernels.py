"""The default classifier: a weighted sum of one kernel for each part and layer.

With K = Σ_b w_b v_b v_b' k_b, a class's score blends two rules that are both sums over the blocks b: the
distance to the class's mean in the kernel's space, which is steady with few photos, and kernel ridge
regression, which separates close classes and follows a class with several looks.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fieldmark.classify.base import Classifier, Split, Verdict, side_by_side
from fieldmark.classify.part_metric import Blocks, embed, learn_metric, principal_axes, project
from fieldmark.classify.part_rules import PENALTIES, add_gram, class_means, half_norms, ridge, tune, voted
from fieldmark.stage import require
from fieldmark.types import Array, single


class PartKernels(Classifier):
    """A sum of part kernels, with weights and penalties chosen from the training photos.

    X has shape (photos, regions, channels, dimensions), or no axis of channels. A vector's direction is
    compared and its length is its vote, so a part that is not visible has none.

    Parameters
    ----------
    axes : how many principal axes of each region and channel are kept
    """

    def __init__(self, *, axes: int = 128) -> None:
        self.axes = axes

    def validate(self) -> None:
        require(self, "axes", self.axes >= 1, "1 or more")

    def learn_with_splits(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[Verdict]:
        vectors, channels = _by_block(X)
        found = side_by_side(lambda b: principal_axes(vectors[:, b], self.axes), range(vectors.shape[1]))
        means, axes = (np.stack(each) for each in zip(*found, strict=True))
        blocks = project(vectors, means, axes, channels)
        held_out = self._held_out(blocks, y, groups, splits, lambda model, rows: model._judge(rows.pick(model.used_)))
        self.means_, self.axes_ = means[self.used_], axes[self.used_]
        return held_out

    def learn(self, X: Any, y: Array, groups: Array) -> None:
        blocks: Blocks = X
        weights, blend = tune(blocks, y, groups)
        self.used_ = np.flatnonzero(weights)
        self.weights_, self.votes_ = weights[self.used_], blocks.votes[self.used_]
        gram, metrics, supports, offsets = np.zeros((len(y), len(y)), np.float32), [], [], []
        for b, weight, votes in zip(self.used_.tolist(), self.weights_, self.votes_, strict=True):
            metrics.append(learn_metric(blocks.pick(b), y))
            supports.append(np.rint(127 * embed(blocks.pick(b), metrics[-1])).astype(np.int8))
            z = supports[-1] / np.float32(127)
            add_gram(gram, z, np.sqrt(weight) * votes)
            offsets.append(blend[0] * weight * half_norms(z, votes, y))
        self.metrics_, self.supports_, self.offsets_ = np.stack(metrics), np.stack(supports), np.stack(offsets)
        self.labels_, self.blend_ = y, blend
        self.ridge_ = np.tensordot(blend[1:], [ridge(gram, y, penalty) for penalty in PENALTIES], 1)

    def _kernels(self, blocks: Blocks) -> Iterator[Array]:
        """Each block's weighted kernel between these photos and the training photos."""
        for b, (weight, votes) in enumerate(zip(self.weights_, blocks.votes, strict=True)):
            z = embed(blocks.pick(b), self.metrics_[b]) / np.float32(127)
            yield voted(z, weight * votes, single(self.supports_[b]), self.votes_[b])

    def _rules(self, kernel: Array) -> tuple[Array, Array]:
        return self.blend_[0] * class_means(kernel, self.labels_), kernel @ self.ridge_

    def _judge(self, blocks: Blocks) -> Verdict:
        means, regression = self._rules(np.asarray(sum(self._kernels(blocks))))
        scores = means + regression - blocks.votes.T @ self.offsets_
        clues = []
        for view in (scores, means / self.blend_[0], regression / (1 - self.blend_[0])):
            clues += [Verdict.of(view).clues, view.std(axis=1) * np.sqrt(view.shape[1])]
        return Verdict(scores, np.column_stack(clues))

    def _project(self, X: Array) -> Blocks:
        vectors, channels = _by_block(X)
        return project(vectors[:, self.used_], self.means_, self.axes_, channels)

    def verdict(self, X: Array) -> Verdict:
        return self._judge(self._project(X))

    def contributions(self, X: Array) -> Array:
        blocks, out = self._project(X), np.zeros((*X.shape[:2], self.ridge_.shape[1]))
        for b, kernel in enumerate(self._kernels(blocks)):
            out[:, self.used_[b] // blocks.channels] += sum(self._rules(kernel)) - np.outer(
                blocks.votes[b], self.offsets_[b]
            )
        return out


def _by_block(X: Array) -> tuple[Array, int]:
    return X.reshape(len(X), -1, X.shape[-1]), X.shape[2] if X.ndim == 4 else 1
