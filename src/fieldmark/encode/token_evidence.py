"""Each token's part in a margin between pooled tokens.

A block is one channel of one region. Its vector is a weighted mean m of tokens x, and its term t in the margin
has a direction g along which it grows. A token's push is t + g · (x − m) / ‖m‖, whose weighted mean is t.
The term goes to the tokens that push its way, by their weight times the square of their push.

The class token is no mean of patches, so its term is laid where the other blocks found evidence of the same sign.
"""

from collections.abc import Iterable

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.evidence import BlockTerm, LinearMargin, PatchValues, around
from fieldmark.core.types import Array, Description, LocalFeatures, Regions

REACH = 2
"""A token also knows its neighbours, so its value is laid on this many times its patches' sides. A whole
number makes them overlap evenly."""


def _shares(weights: Array, pushes: Array) -> Array:
    """Adding up to 1 over the pushes above 0; by weight alone where there are none."""
    shares = weights * np.maximum(pushes, 0)
    shares = shares if shares.any() else weights + 1e-30
    return shares / shares.sum()


def _weights(features: LocalFeatures) -> Array:
    return np.ones(len(features.points)) if features.weights is None else features.weights.astype(float)


def shared_among(tokens: Array, weights: Array, term: float, direction: Array) -> Array:
    """Each token's part of a block's term."""
    mean = weights @ tokens / (weights.sum() + 1e-30)
    pushes = np.sign(term) * (term + (tokens @ direction - mean @ direction) / (np.linalg.norm(mean) + 1e-12))
    return term * _shares(weights, pushes * np.abs(pushes))


def _on_patches(features: LocalFeatures, values: Array) -> PatchValues:
    """A merged token's value is divided evenly among its patches."""
    assert features.patches is not None and features.owners is not None
    starts, ends = features.patches[:, :2], features.patches[:, 2:]
    each = values[:, features.owners] / np.bincount(features.owners)[features.owners]
    return PatchValues(around((starts + ends) / 2, REACH * np.abs(ends - starts)), each)


def _have_same_tokens(channels: list[LocalFeatures]) -> bool:
    """Whether all the channels are of one set of tokens, whose patches are known."""
    return all(each.patches is not None and np.array_equal(each.points, channels[0].points) for each in channels)


def share_means(description: Description, regions: Regions, blocks: Iterable[BlockTerm]) -> list[PatchValues]:
    """For each channel's mean in each region."""
    channels, main = list(description.evidence.values()), description.main
    if not _have_same_tokens(channels):
        return []
    tokens = [as_float32(features.vectors) for features in channels]
    members = regions.shares(main.points)
    values, summaries = np.zeros(members.shape), []
    for block in blocks:
        if block.region == regions.whole and channels[block.channel].summary is not None:
            summaries.append(block)
        else:
            weights = members[block.region] * _weights(channels[block.channel])
            values[block.region] += shared_among(tokens[block.channel], weights, block.term, block.direction)
    found = values.sum(axis=0)
    for block in summaries:
        agreeing = np.sign(block.term) * found
        values[block.region] += block.term * _shares(np.ones(len(found)), np.maximum(agreeing, 1e-12 * _weights(main)))
    return [_on_patches(main, values)]


def share_summary(features: LocalFeatures, margin: LinearMargin) -> list[PatchValues]:
    """For the class token alone, taken for the mean of the tokens that it attends to."""
    if features.summary is None or features.patches is None:
        return []
    weights, summary = margin.weights[0].astype(float), features.summary.astype(float)
    term = float(weights @ summary + margin.offsets[0])
    values = shared_among(as_float32(features.vectors), _weights(features), term, weights * np.linalg.norm(summary))
    return [_on_patches(features, values[None])]
