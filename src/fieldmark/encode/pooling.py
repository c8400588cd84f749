"""The simplest encodings: a region's mean vector, or the descriptor's own summary."""

from collections.abc import Iterable

import numpy as np

from fieldmark.core.arrays import as_float32, unit
from fieldmark.core.evidence import BlockTerm, LinearMargin, PatchValues
from fieldmark.core.protocols import SharesBlockTerms, SharesLinearMargin, Traceable
from fieldmark.core.stage import Encoder
from fieldmark.core.types import Array, Description, Regions
from fieldmark.encode.token_evidence import share_means, share_summary
from fieldmark.graph.forms import arange


class Pooling(Encoder, Traceable, SharesBlockTerms):
    """Each channel's weighted mean in each region, with the region's weight as its length; (regions, channels, d).

    The whole photo takes a channel's summary instead, where there is one.
    """

    pools = True

    def encode(self, description: Description, regions: Regions) -> Array:
        blocks = []
        for features in description.evidence.values():
            weights = regions.shares(features.points) * (1 if features.weights is None else features.weights)
            means = as_float32(weights) @ as_float32(features.vectors)
            if features.summary is not None and regions.whole is not None:
                is_whole = arange(means.shape[0])[:, None] == regions.whole
                means = np.where(is_whole, features.summary, means)
            blocks.append(unit(means))
        return (np.stack(blocks, axis=1) * regions.weights[:, None, None]).astype(np.float16)

    def share_block_terms(
        self, description: Description, regions: Regions, blocks: Iterable[BlockTerm]
    ) -> list[PatchValues]:
        return share_means(description, regions, blocks)


class Summary(Encoder, SharesLinearMargin):
    """The main channel's summary as it is: a backbone's class token."""

    pools = True

    def encode(self, description: Description, regions: Regions) -> Array:
        return np.atleast_2d(np.asarray(description.main.summary))

    def share_linear_margin(
        self, description: Description, regions: Regions, margin: LinearMargin
    ) -> list[PatchValues]:
        return share_summary(description.main, margin)
