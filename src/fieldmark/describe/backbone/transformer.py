"""A vision transformer as a graph: from pixels to tokens, with those that look alike merged on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.arrays import lengths, unit
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array
from fieldmark.describe.backbone.blocks import layer_norm, run_block
from fieldmark.describe.backbone.merging import clusters, likeness_space
from fieldmark.graph.forms import arange, one_hot

MEMORY = 0.6
"""What is kept, from block to block, of the class token's interest in a patch. One block's attention is noisy."""
PROTECTION = 0.75
"""The power of that interest by which a token resists being merged."""
PULL = 0.8
"""A merged token draws attention as its size to this power; in full, large patches of backdrop would take too much."""
FEWEST = 4
"""Tokens that merging leaves."""


@dataclass(frozen=True)
class Tokens:
    summary: Array
    """The class token."""
    layers: list[Array]
    """The tokens after each block asked for, normalised; all have the same rows."""
    values: Array
    """What the last block's class token reads from each of those rows, for each unit of its attention."""
    attention: list[Array]
    """The class token's attention to each patch, in each block."""
    owner: Array
    """Each patch's row in `layers`."""


def cubic_weights(source: int, target: Any, antialias: bool) -> Array:
    """Bicubic resizing along one axis as a (target, source) matrix, in PyTorch's two conventions."""
    stretch, a = (np.maximum(source / target, 1), -0.5) if antialias else (1, -0.75)
    taps = np.arange(source) if antialias else np.arange(-2, source + 2)
    x = np.abs((arange(target)[:, None] + 0.5) * source / target - 0.5 - taps) / stretch
    weights = np.where(x <= 1, ((a + 2) * x - a - 3) * x * x + 1, a * (((x - 5) * x + 8) * x - 4) * (x < 2))
    weights = weights @ np.eye(source)[taps.clip(0, source - 1)]
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def embed(pixels: Array, backbone: Tree) -> Array:
    """The first block's input, for RGB pixels whose sides are multiples of the patch."""
    patch, table = backbone["patch"], backbone["positions"]
    (side, _, width), (rows, columns) = table.shape, ((pixels.shape[axis] / patch).astype(int) for axis in (0, 1))
    patches = pixels.reshape(rows, patch, columns, -1).transpose(0, 2, 1, 3).reshape(-1, 3 * patch * patch)
    down, across = (cubic_weights(side, count, backbone["antialias"]) for count in (rows, columns))
    positions = (across @ (down @ table.reshape(side, -1)).reshape(-1, side, width)).reshape(-1, width)
    centred = patches.astype(np.float32) - np.tile(backbone["mean"], patch * patch)
    return np.concatenate([backbone["leaders"], centred @ backbone["projection"] + positions])


def finish(tokens: Array, backbone: Tree) -> Array:
    gain, shift = backbone["final"]
    return layer_norm(tokens, gain, backbone["epsilon"]) + shift


def _merging_steps(before: float, after: float) -> list[float]:
    """The shares that are left after each step, since one step can at most halve the tokens."""
    steps = math.ceil(math.log(after / before) / math.log(0.6)) if after < before else 0
    return [before * (after / before) ** ((done + 1) / steps) for done in range(steps)]


def transform(
    pixels: Array, backbone: Tree, layers: Sequence[int], kept: Sequence[float] = (), rounds: int = 1
) -> Tokens:
    """`layers` count blocks from 1. `kept` is the share of the patches left as tokens after each block, in so many
    `rounds` of merging."""
    x, lead, blocks = embed(pixels, backbone), len(backbone["leaders"]), backbone["blocks"]
    patches, unit_gain = x.shape[0] - lead, np.ones_like(blocks[0]["gain"])
    owner = arange(patches)
    sizes, share, log_sizes = np.ones_like(owner.astype(np.float32)), 1.0, None
    interest: Any = 0.0
    tapped, attention = [], []
    for number, block in enumerate(blocks, 1):
        step = run_block(x, block, backbone["heads"], backbone["epsilon"], log_sizes)
        x, attended = step.tokens, step.attention[:, lead:].sum(axis=0) + 1e-9
        attention.append((attended / (attended.sum() * sizes))[owner])
        interest = MEMORY * interest + attended / attended.sum()
        if number == len(blocks):
            break
        if number in layers:
            tapped.append(layer_norm(x[lead:], unit_gain, backbone["epsilon"]))
        before = share
        for share in _merging_steps(before, kept[number - 1] if number <= len(kept) else before):
            tokens, count = x[lead:], np.maximum(np.rint(share * patches), FEWEST).astype(int)
            resistance = sizes * (interest / sizes * (patches / interest.sum())) ** PROTECTION
            cluster = clusters(likeness_space(tokens, blocks[number]["gain"]), resistance, count, rounds)
            members = one_hot(cluster, count)
            means, interest = members * sizes, (members * interest).sum(axis=1)
            sizes = means.sum(axis=1)
            means /= sizes[:, None]
            x = np.concatenate([x[:lead], unit(means @ tokens) * (means @ lengths(tokens))[:, None]])
            tapped, owner = [means @ each for each in tapped], cluster[owner]
            log_sizes = np.concatenate([np.zeros(lead, np.float32), PULL * np.log(sizes)])
    x = finish(x, backbone)
    by_head = step.values[:, lead:] * (step.attention[:, lead:] / attended)[..., None]
    values = by_head.transpose(1, 0, 2).reshape(-1, len(unit_gain))
    return Tokens(x[0], [*tapped, x[lead:]] if len(blocks) in layers else tapped, values, attention, owner)
