"""Choosing each block's weight and each rule's share, from folds within the training photos."""

import numpy as np

from fieldmark.classify.parts.metric import Blocks, embed, learn_metric
from fieldmark.classify.parts.rules import PENALTIES, RIDGE_SCALE, class_means, half_norms, voted
from fieldmark.classify.parts.stacking import stack
from fieldmark.classify.ridge import ridge
from fieldmark.core.sampling import Split, make_folds
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array

BLEND = np.array([0.6, 0.25, 0.15], np.float32)
"""The class means' and each penalty's share of the score, before any photo has been seen."""
ONE_PHOTO_BLEND = np.array([0.2, 0.5, 0.3], np.float32)
"""Where there are no folds: a mean of one photo averages nothing out, and regression discounts what classes share."""
EARLIER = 0.5
"""Likewise, the weight of all earlier channels together, where the last, a backbone's deepest layer, has 1."""
WHOLE_REGION = 0
"""Every locator with a whole photo gives it first. Its blocks are weighed apart from the parts'."""
TUNING_PHOTOS = 750
"""So few weights settle on this many, and tuning takes time as its square."""
DROPPED = 0.12
"""The earlier channels' faintest blocks are left out, up to this share of the weight."""
WEIGHT_LOOSENESS, BLEND_LOOSENESS = (1.5, 0.3), (0.5, 0)
"""How far, in logarithms, a family and a single member are expected to lie from the prior."""


def _sample(y: Array, groups: Array, seed: int) -> tuple[Array, Array, list[Split]]:
    """Some classes' rows, their labels numbered anew, and folds of those that train on every class."""
    rng = np.random.default_rng(seed)
    most, order = max(15, TUNING_PHOTOS // (y.max() + 1)), rng.permutation(len(y))
    rows = np.concatenate([order[y[order] == label][:most] for label in rng.permutation(y.max() + 1)])[:TUNING_PHOTOS]
    y = np.unique(y[rows], return_inverse=True)[1]
    folds = [(train, test) for train, test in make_folds(y, groups[rows], 3, rng) if len(set(y[train])) == y.max() + 1]
    return rows, y, folds[: 2 if len(y) == TUNING_PHOTOS else 3]


def _each_block(blocks: Blocks, y: Array, fold: Split, sharpness: float, floor: float) -> tuple[Array, Array]:
    """Every block's kernel with a fold's training photos, and its scores for the held-out ones by the class means."""
    (train, test), count = fold, len(blocks.votes)
    grams, scores = (
        np.empty((count, len(y), len(train)), np.float32),
        np.empty((count, len(test), y.max() + 1), np.float32),
    )

    def fill(b: int) -> None:
        votes = blocks.votes[b]
        z = embed(blocks.pick(b), learn_metric(blocks[train].pick(b), y[train], floor), floor)
        grams[b] = voted(z, votes, z[train], votes[train], sharpness)
        scores[b] = class_means(grams[b, test], y[train])
        scores[b] -= np.outer(votes[test], half_norms(z[train], votes[train], y[train], sharpness))

    thread_map(fill, range(count))
    return grams, scores


def tune(blocks: Blocks, y: Array, groups: Array, seed: int, sharpness: float, floor: float) -> tuple[Array, Array]:
    """The blocks' weights and the rules' blend."""
    region, channel = np.divmod(np.arange(len(blocks.votes)), blocks.channels)
    deepest, families = channel == blocks.channels - 1, channel + blocks.channels * (region != WHOLE_REGION)
    prior = np.where(deepest, 1, EARLIER / max(blocks.channels - 1, 1)) / np.bincount(families)[families]
    prior = (prior / prior.sum()).astype(np.float32)
    rows, y, folds = _sample(y, groups, seed)
    if not folds:  # with nothing to tell what matters, the whole photo's deepest channel is the safest
        prior[~deepest] /= 4
        prior[deepest & (region == WHOLE_REGION)] *= 5
        return prior / prior.sum(), ONE_PHOTO_BLEND

    kernels, near = zip(*(_each_block(blocks[rows], y, fold, sharpness, floor) for fold in folds), strict=True)
    truth = np.concatenate([y[test] for _, test in folds])
    weights = stack(np.concatenate(near, axis=1), truth, prior, families, WEIGHT_LOOSENESS)
    faint = np.flatnonzero(~deepest)[np.argsort(weights[~deepest])]
    weights[faint[np.cumsum(weights[faint]) < DROPPED]] = 0
    weights /= weights.sum()

    rules = []
    for (train, test), grams, scores in zip(folds, kernels, near, strict=True):
        gram = np.tensordot(weights, grams, 1)
        regressions = (gram[test] @ (RIDGE_SCALE * ridge(gram[train], y[train], p)) for p in PENALTIES)
        rules.append([np.tensordot(weights, scores, 1), *regressions])
    return weights, stack(np.concatenate(rules, axis=1), truth, BLEND, np.arange(len(BLEND)), BLEND_LOOSENESS)
