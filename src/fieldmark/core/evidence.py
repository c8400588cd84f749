"""What classifiers and encoders hand each other to make an evidence map.

A margin is one class's score less another's, and a pair is those two classes' numbers.
"""

from dataclasses import dataclass

import numpy as np

from fieldmark.core.types import Array

Pair = tuple[int, int]


@dataclass(frozen=True)
class LinearMargin:
    """A region's term in the margin is its weights times its vector, plus its offset."""

    weights: Array
    """Shape (regions, dimensions)."""
    offsets: Array
    """Shape (regions,)."""

    @classmethod
    def between(cls, pair: Pair, weights: Array, offsets: Array) -> LinearMargin:
        """From `weights` of shape (regions, dimensions, classes), and `offsets` with classes as their last axis."""
        one, other = pair
        offsets = np.broadcast_to(offsets[..., one] - offsets[..., other], len(weights))
        return cls(weights[..., one] - weights[..., other], offsets)


@dataclass(frozen=True)
class BlockTerm:
    """What one channel of one region adds to the margin."""

    region: int
    channel: int
    term: float
    direction: Array
    """The term grows as the block's unit vector moves this way, shape (dimensions,)."""


@dataclass(frozen=True)
class PatchValues:
    """What some patches of a photo add to each region's term in a margin."""

    boxes: Array
    """(left, top, right, bottom) in shares of the frame, shape (patches, 4)."""
    values: Array
    """Shape (regions, patches)."""


def around(points: Array, sides: Array | float) -> Array:
    """Boxes with these centres."""
    return np.hstack([points - sides / 2, points + sides / 2])
