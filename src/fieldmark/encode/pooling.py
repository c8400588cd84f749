"""The simplest encodings: a region's mean vector, or the descriptor's own summary."""

import numpy as np

from fieldmark.core.arrays import as_float32, unit
from fieldmark.core.stage import Encoder
from fieldmark.core.types import Array, Description, Regions
from fieldmark.graph.forms import arange


class Pooling(Encoder):
    """Each channel's weighted mean in each region, with the region's weight as its length; (regions, channels, d).

    The whole photo takes a channel's summary instead, where there is one.
    """

    pools = True

    def encode(self, description: Description, regions: Regions) -> Array:
        blocks = []
        for features in description.evidence.values():
            members = regions.contain(features.points) if regions.members is None else regions.members
            means = as_float32(members * (1 if features.weights is None else features.weights)) @ as_float32(
                features.vectors
            )
            if features.summary is not None and regions.whole is not None:
                is_whole = arange(means.shape[0])[:, None] == regions.whole
                means = np.where(is_whole, features.summary, means)
            blocks.append(unit(means))
        return (np.stack(blocks, axis=1) * regions.weights[:, None, None]).astype(np.float16)


class Summary(Encoder):
    """The main channel's summary as it is: a backbone's class token."""

    pools = True

    def encode(self, description: Description, regions: Regions) -> Array:
        return np.atleast_2d(np.asarray(description.main.summary))
