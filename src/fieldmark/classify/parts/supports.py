"""The training photos, or landmarks, that the part kernels compare a photo with."""

from dataclasses import dataclass

import numpy as np

from fieldmark.classify.parts.metric import kernel
from fieldmark.core.arrays import strips
from fieldmark.core.types import Array
from fieldmark.graph.forms import times_bytes
from fieldmark.graph.traced import is_traced

BYTE_SCALE = np.float32(127)
"""Supports are kept as signed bytes, in which a length of 1 is this."""


@dataclass(frozen=True)
class Supports:
    vectors: Array
    """Signed bytes, shape (blocks, supports, axes)."""
    votes: Array
    """Shape (blocks, supports)."""
    weights: Array
    """Of the blocks."""
    sharpness: float

    def kernels(self, embedded: Array, votes: Array, sums: Array) -> Array:
        """The kernels between photos and the supports, added up over the blocks that each row of `sums` marks;
        shape (sums, photos, supports). A graph takes all blocks in one step, and NumPy one at a time."""

        def added_up(blocks: slice) -> Array:
            values = kernel(times_bytes(embedded[blocks] / BYTE_SCALE, self.vectors[blocks].mT), self.sharpness)
            values *= self.votes[blocks, None]
            values *= (self.weights[:, None] * votes)[blocks][..., None]
            rows = values.reshape(values.shape[0], -1)
            return sums[:, blocks] @ rows if is_traced(rows) else sums[:, blocks] * rows

        first, *others = [slice(None)] if is_traced(embedded) else strips(len(self.weights), 1)
        total = added_up(first)
        for blocks in others:
            total += added_up(blocks)
        return total.reshape(len(sums), embedded.shape[1], -1)
