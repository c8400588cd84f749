"""Fitting the part kernels: each block's axes and metric, the supports, and the regression on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fieldmark.classify.base import ClassScores, fit_each
from fieldmark.classify.parts.landmarks import gather, pooled
from fieldmark.classify.parts.metric import Blocks, centred_directions, embed, learn_metric, project
from fieldmark.classify.parts.rules import PENALTIES, RIDGE_SCALE, add_gram, half_norms
from fieldmark.classify.parts.tuning import tune
from fieldmark.classify.ridge import LandmarkSums, ridge
from fieldmark.core.arrays import strips
from fieldmark.core.pca import leading_subspace
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array

if TYPE_CHECKING:
    from fieldmark.classify.parts.classifier import PartKernels

EXACT = 8000
LANDMARKS = 3072
"""Past EXACT photos, both rules are solved in the span of this many, or of one for each class if those are more."""


def by_block(X: Array) -> tuple[Array, int]:
    """Vectors as (photos, blocks, dimensions), and how many blocks each region has."""
    return X.reshape(len(X), -1, X.shape[-1]), X.shape[2] if X.ndim == 4 else 1


def _axes(vectors: Array, rows: Array, count: int) -> tuple[Array, Array]:
    def of_block(block: int) -> tuple[Array, Array]:
        mean, centred = centred_directions(vectors[rows, block])
        return mean, leading_subspace(centred, count)

    means, axes = zip(*thread_map(of_block, range(vectors.shape[1])), strict=True)
    return np.stack(means), np.stack(axes)


def fit_with_folds(model: PartKernels, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
    """A fold learns its own axes, since a photo that shaped them looks more familiar than a new one would.
    Among many photos one makes no difference, and there the folds share them."""
    (vectors, channels), exact = by_block(X), len(y) <= EXACT
    if not exact:
        shared = _axes(vectors, stratified_sample(y, EXACT, model.seed), model.axes)
        projected = project(vectors, *shared, channels, np.float16)

    def fit(own: PartKernels, rows: Array, y: Array, groups: Array) -> None:
        means, axes = _axes(vectors, rows, own.axes) if exact else shared
        blocks = project(vectors[rows], means, axes, channels) if exact else projected[rows]
        weights, own.blend_ = tune(blocks, y, groups, own.seed, own.sharpness, own.floor)
        own.used_ = np.flatnonzero(weights)
        own.weights_, own.means_, own.axes_ = weights[own.used_], means[own.used_], axes[own.used_]
        solve(own, blocks, own.used_, y)

    def judge(own: PartKernels, rows: Array) -> ClassScores:
        return ClassScores.joined([own.class_scores(X[rows[strip]]) for strip in strips(len(rows))])

    return fit_each(model, np.arange(len(y)), y, groups, splits, fit, judge)


def solve(model: PartKernels, blocks: Blocks, which: Array, y: Array) -> None:
    """`which` of the blocks are the model's used ones."""
    votes, floor, sharpness = blocks.votes[which], model.floor, model.sharpness
    model.metrics_ = np.stack(thread_map(lambda b: learn_metric(blocks.pick(b), y, floor), which.tolist()))

    def embedded(index: int, rows: slice = slice(None)) -> Array:
        return embed(blocks[rows].pick(which[index]), model.metrics_[index], floor)

    exact = model.exact_ = blocks.coordinates.shape[1] <= EXACT  # by all photos, so that folds are solved alike
    if not exact:
        owner = gather(embedded(int(model.weights_.argmax())), y, max(LANDMARKS, y.max() + 1), model.seed)
    offsets, supports = [], []
    for index, (weight, own) in enumerate(zip(model.weights_, votes, strict=True)):
        z = np.rint(127 * embedded(index))
        offsets.append(model.blend_[0] * weight * half_norms(z / np.float32(127), own, y, sharpness))
        z, own = (z, own) if exact else pooled(z, own, owner)
        supports.append((np.rint(z).astype(np.int8), own))
    model.offsets_ = np.stack(offsets)
    model.supports_, model.votes_ = map(np.stack, zip(*supports, strict=True))

    gram = np.zeros((model.votes_.shape[1],) * 2, np.float32)
    for z, weight, own in zip(model.supports_, model.weights_, model.votes_, strict=True):
        add_gram(gram, z / np.float32(127), np.sqrt(weight) * own, sharpness)
    if exact:
        model.labels_, regressions = y, [ridge(gram, y, penalty) for penalty in PENALTIES]
    else:
        sums = LandmarkSums(gram, y)
        for strip in strips(len(y)):
            z = np.stack([embedded(index, strip) for index in range(len(which))])
            sums.add(strip, model.kernels(z, votes[:, strip])[0])
        model.class_duals_, regressions = sums.class_means(), [sums.ridge(penalty) for penalty in PENALTIES]
    model.ridge_ = np.tensordot(model.blend_[1:], [RIDGE_SCALE * duals for duals in regressions], 1)
