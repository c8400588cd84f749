"""A photo's part vectors as one short vector, so that a whole pile can be compared and refitted in a moment.

Each region's channel is centred on the pile, which removes what all its photos share, the backdrop above all.
It is then partly whitened, and all are joined and reduced. No label is used.
"""

from dataclasses import dataclass

import numpy as np

from fieldmark.classify.parts.metric import Blocks, direction_axes, project
from fieldmark.classify.parts.tuning import WHOLE_REGION
from fieldmark.core.arrays import as_float32, lengths, unit
from fieldmark.core.evidence import BlockTerm
from fieldmark.core.pca import principal_axes
from fieldmark.core.scratch import in_strips
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array

REGION_AXES, DIMENSIONS = 64, 256
"""Kept of each region's channel, and of them all. Half of either costs under a point of accuracy."""
WHITENING = 0.25
"""The power of its variance by which each of a region's axes is divided; 0.5 would whiten in full."""
EARLIER = 0.5
"""The weight of all earlier channels together, where the deepest has 1. The parts together weigh as the whole photo."""
ENOUGH = 2000
"""The axes settle on this many photos."""


@dataclass
class Compactor:
    means: Array
    region_axes: Array
    centre: Array
    axes: Array

    @classmethod
    def learn(cls, vectors: Array) -> Compactor:
        """From vectors of shape (photos, regions, channels, dimensions), or with no axis of channels."""
        vectors = vectors[:: -(-len(vectors) // ENOUGH)]
        blocks = vectors.reshape(len(vectors), -1, vectors.shape[-1])
        means, axes = map(
            np.stack,
            zip(*thread_map(lambda b: direction_axes(blocks[:, b], REGION_AXES), range(blocks.shape[1])), strict=True),
        )
        variances = project(blocks, means, axes, 1).coordinates.var(axis=1, keepdims=True)
        made = cls(means, axes / (variances + 1e-3 * variances.mean() + 1e-12) ** WHITENING, np.zeros(1), np.zeros(0))
        joined = made._joined(vectors)
        made.centre = joined.mean(axis=0)
        made.axes = principal_axes(joined - made.centre, DIMENSIONS)[0]
        return made

    def _blocks(self, vectors: Array) -> tuple[Blocks, Array]:
        """Each channel of each region in its own axes, and the length that it is given, shape (blocks, photos)."""
        regions, channels = vectors.shape[1], vectors.shape[2] if vectors.ndim == 4 else 1
        blocks = project(vectors.reshape(len(vectors), -1, vectors.shape[-1]), self.means, self.region_axes, channels)
        by_region, by_channel = (
            np.full(regions, 1 / max(regions - 1, 1)),
            np.full(channels, EARLIER / max(channels - 1, 1)),
        )
        by_region[WHOLE_REGION] = by_channel[-1] = 1
        return blocks, blocks.votes * as_float32(np.sqrt(np.outer(by_region, by_channel)).reshape(-1, 1))

    def _joined(self, vectors: Array) -> Array:
        blocks, sizes = self._blocks(vectors)
        return (unit(blocks.coordinates) * sizes[..., None]).swapaxes(0, 1).reshape(len(vectors), -1)

    def __call__(self, vectors: Array) -> Array:
        """Unit vectors, shape (photos, at most DIMENSIONS)."""
        return in_strips(lambda strip: unit((self._joined(strip) - self.centre) @ self.axes), vectors)

    def block_terms(self, vectors: Array, weights: Array) -> list[BlockTerm]:
        """What each channel of each visible region adds to `weights` times one photo's compact vector.

        The terms add up to that product, but for the little that a part adds by being out of sight.
        """
        blocks, sizes = self._blocks(vectors[None])
        centred = self._joined(vectors[None])[0] - self.centre
        joined_weights = self.axes @ weights / max(lengths(centred @ self.axes), 1e-12)
        block_weights = joined_weights.reshape(len(sizes), -1)
        terms = (block_weights * centred.reshape(len(sizes), -1)).sum(axis=1)
        found = []
        for block in np.flatnonzero(sizes[:, 0]).tolist():
            scale = sizes[block, 0] / max(lengths(blocks.coordinates[block, 0]), 1e-12)
            direction = scale * (self.region_axes[block] @ block_weights[block])
            region, channel = divmod(block, blocks.channels)
            found.append(BlockTerm(region, channel, float(terms[block]), direction))
        return found
