"""Each token's part in a margin between pooled tokens.

A block is one channel of one region. Its vector is a weighted mean m of tokens x, and its term t in the margin
has a direction g along which it grows. A token's push is t + g · (x − m) / ‖m‖, whose weighted mean is t.
The term goes to the tokens that push its way, by their weight times the square of their push.

The class token is no mean of patches, so its term is laid where the other blocks found evidence of the same sign.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.types import Array, Description, LocalFeatures, Regions
from fieldmark.model.evidence.grid import PatchValues, around
from fieldmark.recipe import Recipe

REACH = 2
"""A token also knows its neighbours, so its value is laid on this many times its patches' sides. A whole
number makes them overlap evenly."""


@dataclass(frozen=True)
class Block:
    region: int
    channel: int
    term: float
    direction: Array


def _kernel_blocks(kernels: Any, vectors: Array, pair: tuple[int, int]) -> Iterator[Block]:
    """Of `PartKernels`. A kernel k(c) is written c · k(c) / c, in which the cosine c is linear in the tokens."""
    blocks, embedded = kernels.embedded(vectors[None])
    embedded = embedded[:, 0]
    if kernels.exact_:
        means = (kernels.labels_[:, None] == pair) / np.bincount(kernels.labels_)[list(pair)]
    else:
        means = kernels.class_duals_[:, pair]
    duals = (kernels.blend_[0] * means + kernels.ridge_[:, pair]) @ (1, -1)
    for b in np.flatnonzero(blocks.votes[:, 0]):
        vote, supports = blocks.votes[b, 0], as_float32(kernels.supports_[b]) / 127
        cosines = (supports @ embedded[b]).astype(float)
        cosines[cosines == 0] = 1e-12
        terms = duals * kernels.votes_[b] * np.expm1(kernels.sharpness * cosines)
        terms *= vote * kernels.weights_[b] / np.expm1(kernels.sharpness)
        shrink = np.linalg.norm(embedded[b]) / (np.linalg.norm(blocks.coordinates[b, 0] @ kernels.metrics_[b]) + 1e-12)
        direction = kernels.axes_[b] @ (kernels.metrics_[b] @ (terms / cosines @ supports)) * shrink
        term = terms.sum() - vote * (kernels.offsets_[b, pair] @ (1, -1))
        region, channel = divmod(int(kernels.used_[b]), vectors.shape[1])
        yield Block(region, channel, float(term), direction)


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


def by_token(
    recipe: Recipe, description: Description, regions: Regions, pair: tuple[int, int]
) -> Iterator[PatchValues]:
    """For `Pooling` and `PartKernels`, on channels that have the same tokens."""
    channels, main = list(description.evidence.values()), description.main
    tokens = [as_float32(features.vectors) for features in channels]
    members = regions.contain(main.points) if regions.members is None else regions.members
    values, summaries = np.zeros(members.shape), []
    for block in _kernel_blocks(recipe.classifier, recipe.encoder.encode(description, regions), pair):
        if block.region == regions.whole and channels[block.channel].summary is not None:
            summaries.append(block)
        else:
            weights = members[block.region] * _weights(channels[block.channel])
            values[block.region] += shared_among(tokens[block.channel], weights, block.term, block.direction)
    found = values.sum(axis=0)
    for block in summaries:
        agreeing = np.sign(block.term) * found
        values[block.region] += block.term * _shares(np.ones(len(found)), np.maximum(agreeing, 1e-12 * _weights(main)))
    yield _on_patches(main, values)


def by_likeness(
    recipe: Recipe, description: Description, regions: Regions, pair: tuple[int, int]
) -> Iterator[PatchValues]:
    """For a linear classifier on the class token alone, taken for the mean of the tokens that it attends to."""
    main, summary = description.main, recipe.encoder.encode(description, regions)
    term = float(recipe.classifier.contributions(summary[None])[0, 0, pair] @ (1, -1))
    direction = recipe.classifier.weights_[0][:, pair] @ (1, -1) * np.linalg.norm(summary)
    yield _on_patches(main, shared_among(as_float32(main.vectors), _weights(main), term, direction)[None])
