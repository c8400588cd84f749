"""Fitting the part kernels: each block's axes and metric, the supports, and the regression on them."""

from dataclasses import dataclass

import numpy as np

from fieldmark.classify.parts.landmarks import gather, pooled
from fieldmark.classify.parts.metric import Blocks, centred_directions, embed, learn_metric
from fieldmark.classify.parts.rules import PENALTIES, RIDGE_SCALE, add_gram, half_norms
from fieldmark.classify.parts.supports import BYTE_SCALE, Supports
from fieldmark.classify.ridge import LandmarkSums, ridge
from fieldmark.core.arrays import strips
from fieldmark.core.pca import leading_subspace
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array

EXACT = 8000
LANDMARKS = 3072
"""Past EXACT photos, both rules are solved in the span of this many, or of one for each class if those are more."""


@dataclass(frozen=True)
class Solution:
    """Each is as the attribute of that name in `PartKernels`."""

    metrics: Array
    supports: Supports
    offsets: Array
    ridge: Array
    class_duals: Array | None
    """None where the supports are the photos themselves."""


def block_axes(vectors: Array, rows: Array, count: int) -> tuple[Array, Array]:
    """Each block's mean direction and `count` principal axes, from some rows of (photos, blocks, dimensions)."""

    def of_block(block: int) -> tuple[Array, Array]:
        mean, centred = centred_directions(vectors[rows, block])
        return mean, leading_subspace(centred, count)

    means, axes = zip(*thread_map(of_block, range(vectors.shape[1])), strict=True)
    return np.stack(means), np.stack(axes)


def solve(
    blocks: Blocks, used: Array, y: Array, weights: Array, blend: Array, *, sharpness: float, floor: float, seed: int
) -> Solution:
    """For the blocks with the numbers in `used`, which have these `weights`."""
    votes = blocks.votes[used]
    metrics = np.stack(thread_map(lambda block: learn_metric(blocks.pick(block), y, floor), used.tolist()))

    def embedded(index: int, rows: slice = slice(None)) -> Array:
        return embed(blocks[rows].pick(used[index]), metrics[index], floor)

    exact = blocks.coordinates.shape[1] <= EXACT  # by all photos, so that folds are solved alike
    if not exact:
        landmark_of = gather(embedded(int(weights.argmax())), y, max(LANDMARKS, y.max() + 1), seed)
    offsets, support_vectors, support_votes = [], [], []
    for index, (weight, block_votes) in enumerate(zip(weights, votes, strict=True)):
        vectors = np.rint(BYTE_SCALE * embedded(index))
        offsets.append(blend[0] * weight * half_norms(vectors / BYTE_SCALE, block_votes, y, sharpness))
        if not exact:
            vectors, block_votes = pooled(vectors, block_votes, landmark_of)
        support_vectors.append(np.rint(vectors).astype(np.int8))
        support_votes.append(block_votes)
    supports = Supports(np.stack(support_vectors), np.stack(support_votes), weights, sharpness)

    gram, class_duals = _gram(supports), None
    if exact:
        regressions = [ridge(gram, y, penalty) for penalty in PENALTIES]
    else:
        sums, all_blocks = LandmarkSums(gram, y), np.ones((1, len(used)), np.float32)
        for strip in strips(len(y)):
            vectors = np.stack([embedded(index, strip) for index in range(len(used))])
            sums.add(strip, supports.kernels(vectors, votes[:, strip], all_blocks)[0])
        class_duals = sums.class_means()
        regressions = [sums.ridge(penalty) for penalty in PENALTIES]
    blended = np.tensordot(blend[1:], [RIDGE_SCALE * duals for duals in regressions], 1)
    return Solution(metrics, supports, np.stack(offsets), blended, class_duals)


def _gram(supports: Supports) -> Array:
    """The kernel among the supports, in the lower triangle."""
    gram = np.zeros((supports.votes.shape[1],) * 2, np.float32)
    for vectors, weight, votes in zip(supports.vectors, supports.weights, supports.votes, strict=True):
        add_gram(gram, vectors / BYTE_SCALE, np.sqrt(weight) * votes, supports.sharpness)
    return gram
