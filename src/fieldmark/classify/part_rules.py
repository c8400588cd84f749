"""Two rules that turn a kernel into class scores, and the choice of weights from the training photos."""

import numpy as np

from fieldmark.classify.folds import make_folds
from fieldmark.classify.part_metric import Blocks, embed, kernel, learn_metric
from fieldmark.classify.ridge import ridge
from fieldmark.classify.stacking import stack
from fieldmark.kmeans import sum_by
from fieldmark.types import Array

PENALTIES = (0.1, 1.0)
RIDGE_SCALE = np.float32(0.6)
"""Brings the regressions' scores to about the class means'."""
BLEND = np.array([0.6, 0.25, 0.15], np.float32)
"""The class means' and each penalty's share of the score, before any photo has been seen."""
EARLIER = 0.5
"""Likewise, the weight of all earlier channels together, where the last has 1."""
TUNING_PHOTOS = 750
DROPPED = 0.12
"""The earlier channels' faintest blocks are left out, up to this share of the weight."""


def class_means(rows: Array, y: Array) -> Array:
    """Kernel rows averaged over each class's columns."""
    return sum_by(y, rows.T, y.max() + 1).T / np.bincount(y).astype(np.float32)


def half_norms(z: Array, votes: Array, y: Array) -> Array:
    """Half the squared length of each class's mean in the kernel's space, for a photo whose vote is 1.

    It is estimated from pairs of distinct photos, with five typical pairs added, so that a small class does
    not seem longer.
    """
    order, sizes = np.argsort(y, kind="stable"), np.bincount(y)
    sums, pairs = np.zeros(len(sizes)), np.zeros(len(sizes))
    for start in range(0, len(y), 128):
        rows = order[start : start + 128]
        same = (y[rows, None] == y[rows]) & (rows[:, None] != rows)
        sums += np.bincount(y[rows], (kernel(z[rows], z[rows]) * same) @ votes[rows] * votes[rows], len(sizes))
        pairs += np.bincount(y[rows], same @ votes[rows], len(sizes))
    typical = sums.sum() / max(pairs.sum(), 1e-9)
    return ((sums + 5 * typical) / (pairs + 5) / 2).astype(np.float32)


def add_gram(gram: Array, z: Array, votes: Array) -> None:
    """Add a block's kernel to the lower triangle of `gram`, in strips that stay in the processor's cache."""
    for start in range(0, len(z), 128):
        stop = start + 128
        gram[start:stop, :stop] += voted(z[start:stop], votes[start:stop], z[:stop], votes[:stop])


def voted(one: Array, one_votes: Array, other: Array, other_votes: Array) -> Array:
    values = kernel(one, other)
    values *= one_votes[:, None]
    values *= other_votes
    return values


def tune(blocks: Blocks, y: Array, groups: Array, seed: int) -> tuple[Array, Array]:
    """Each block's weight and each rule's share, from folds within these photos."""
    channels = blocks.channels
    region, channel = np.divmod(np.arange(len(blocks.votes)), channels)
    families = channel + channels * (region > 0)
    prior = np.where(channel == channels - 1, 1, EARLIER / max(channels - 1, 1)) / np.bincount(families)[families]
    prior = (prior / prior.sum()).astype(np.float32)

    rng = np.random.default_rng(seed)
    most, order = max(15, TUNING_PHOTOS // (y.max() + 1)), rng.permutation(len(y))
    rows = np.concatenate([order[y[order] == label][:most] for label in rng.permutation(y.max() + 1)])[:TUNING_PHOTOS]
    y = np.unique(y[rows], return_inverse=True)[1]
    classes, blocks = y.max() + 1, blocks[rows]
    folds = [(train, test) for train, test in make_folds(y, groups[rows], 3, rng) if len(set(y[train])) == classes]
    folds = folds[: 2 if len(y) == TUNING_PHOTOS else 3]
    if not folds:  # with nothing to tell what matters, the whole photo's last channel is the safest
        prior[channel < channels - 1] /= 4
        prior[channels - 1] *= 5
        return prior / prior.sum(), BLEND

    kernels = [np.empty((len(prior), len(y), len(train)), np.float32) for train, _ in folds]
    near = [np.empty((len(prior), len(test), classes), np.float32) for _, test in folds]
    for (train, test), gram, scores in zip(folds, kernels, near, strict=True):
        for b, votes in enumerate(blocks.votes):
            z = embed(blocks.pick(b), learn_metric(blocks[train].pick(b), y[train]))
            gram[b] = voted(z, votes, z[train], votes[train])
            scores[b] = class_means(gram[b, test], y[train])
            scores[b] -= np.outer(votes[test], half_norms(z[train], votes[train], y[train]))
    truth = np.concatenate([y[test] for _, test in folds])
    weights = stack(np.concatenate(near, axis=1), truth, prior, families, (1.5, 0.3))
    faint = np.flatnonzero(channel < channels - 1)
    faint = faint[np.argsort(weights[faint])]
    weights[faint[np.cumsum(weights[faint]) < DROPPED]] = 0
    weights /= weights.sum()

    rules = []
    for (train, test), grams, scores in zip(folds, kernels, near, strict=True):
        gram = np.tensordot(weights, grams, 1)
        regressions = (gram[test] @ (RIDGE_SCALE * ridge(gram[train], y[train], p)) for p in PENALTIES)
        rules.append([np.tensordot(weights, scores, 1), *regressions])
    return weights, stack(np.concatenate(rules, axis=1), truth, BLEND, np.arange(len(BLEND)), (0.5, 0))
