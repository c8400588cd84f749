"""A photo's part vectors as one short vector, so that a whole pile can be compared and refitted in a moment.

Each region's channel is centred on the pile, which removes what all its photos share, the backdrop above all.
It is then partly whitened, and all are joined and reduced. No label is used.
"""

from dataclasses import dataclass

import numpy as np

from fieldmark.classify.parts.metric import direction_axes, project
from fieldmark.classify.parts.tuning import WHOLE_REGION
from fieldmark.core.arrays import as_float32, unit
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

    def _joined(self, vectors: Array) -> Array:
        regions, channels = vectors.shape[1], vectors.shape[2] if vectors.ndim == 4 else 1
        blocks = project(vectors.reshape(len(vectors), -1, vectors.shape[-1]), self.means, self.region_axes, channels)
        by_region, by_channel = (
            np.full(regions, 1 / max(regions - 1, 1)),
            np.full(channels, EARLIER / max(channels - 1, 1)),
        )
        by_region[WHOLE_REGION] = by_channel[-1] = 1
        lengths = blocks.votes * as_float32(np.sqrt(np.outer(by_region, by_channel)).reshape(-1, 1))
        return (unit(blocks.coordinates) * lengths[..., None]).swapaxes(0, 1).reshape(len(vectors), -1)

    def __call__(self, vectors: Array) -> Array:
        """Unit vectors, shape (photos, at most DIMENSIONS)."""
        return in_strips(lambda strip: unit((self._joined(strip) - self.centre) @ self.axes), vectors)
