"""Merging tokens that look alike, in rounds with no loop over the tokens.

Dropping background tokens harms DINOv2, and so does merging in the first third of its blocks. Later, tokens
can be merged at little cost if the merged token keeps its members' length and draws their attention, and
if tokens that the class token attends to are merged last.
"""

from typing import Any

import numpy as np

from fieldmark.core.arrays import squared_lengths, unit
from fieldmark.core.types import Array
from fieldmark.graph.forms import arange, one_hot, ranks

NEVER = 1e20
"""The cost of a merger that must not happen."""
JUMPS = 6
"""Each doubles the length of the chains of mergers that are followed to their ends."""


def clusters(looks: Array, weights: Array, count: Any, rounds: int = 1) -> Array:
    """Each vector's cluster, numbered from 0. With as many rounds as mergers, this is Ward's method exactly."""
    total = weights.shape[0]
    cluster = arange(total)
    for left in reversed(range(rounds)):
        now = count + np.rint((total - count) * left / rounds).astype(int)
        joined = _one_round(looks, weights, now)
        members = one_hot(joined, now) * weights
        cluster, weights = joined[cluster], members.sum(axis=1)
        looks = members @ looks / weights[:, None]
    return cluster


def _one_round(looks: Array, weights: Array, count: Any) -> Array:
    """Each vector's cluster. Each may join its nearest neighbour by Ward's cost, and the
    cheapest do so, until `count` clusters are left. That must be at least half of the vectors."""
    index, lightness = arange(weights.shape[0]), 1 / weights
    halves = squared_lengths(looks) / 2
    closeness = (looks @ looks.T - (halves + halves[:, None])) / (lightness + lightness[:, None]) - NEVER * one_hot(
        index, index.shape[0]
    )
    nearest = closeness.argmax(axis=1)
    mutual = (nearest[nearest] == index) & (index < nearest)  # of two that choose each other, the first stays
    joins = ranks(np.where(mutual, -NEVER, closeness.max(axis=1))) < index.shape[0] - count
    root = np.where(joins, nearest, index)
    for _ in range(JUMPS):
        root = root[root]
    return ((~joins).cumsum(axis=0) - 1)[root]


def likeness_space(tokens: Array, gain: Array) -> Array:
    """Unit vectors whose cosines say how alike the next block, whose layer norm has this gain, will find the tokens."""
    looks = unit(tokens) * gain
    return unit(looks - looks.mean(axis=0))
