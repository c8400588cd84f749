"""Locality-constrained linear coding (Wang et al. 2010).

A descriptor is written as the affine combination of its few nearest words that best rebuilds it. A region
takes each word's largest coefficient, and the regions together are scaled to length 1.
"""

import numpy as np

from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.encode.per_channel import ChannelEncoder, Vocabulary
from fieldmark.kmeans import CHUNK, closeness, kmeans, sample

RIDGE = 1e-4
"""Of the local covariance's trace, which makes it invertible."""


def llc_codes(vectors: Array, words: Array, count: int = 5) -> tuple[Array, Array]:
    """Each descriptor's `count` nearest words and their coefficients, both of shape (n, count)."""
    from fieldmark.encode.loops import local_systems

    chunks = (vectors[start : start + CHUNK] for start in range(0, max(len(vectors), 1), CHUNK))
    found = [local_systems(chunk, words, closeness(chunk, words), min(count, len(words)), RIDGE) for chunk in chunks]
    neighbours, systems = (np.concatenate(each) for each in zip(*found, strict=True))
    codes = np.linalg.solve(systems, np.ones((*neighbours.shape, 1)))[..., 0]
    return neighbours, (codes / codes.sum(axis=1, keepdims=True)).astype(np.float32)


@with_settings
class LLC(ChannelEncoder[Vocabulary]):
    """Max-pooled LLC codes.

    Parameters
    ----------
    words : the size of the vocabulary
    neighbours : how many words rebuild a descriptor
    seed : for sampling descriptors and starting k-means
    """

    words: int = 1024
    neighbours: int = 5
    seed: int = 0

    def validate(self) -> None:
        super().validate()
        require(self, "neighbours", 1 <= self.neighbours <= 32, "from 1 to 32")

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> Vocabulary:
        return {"words": kmeans(sample(features.vectors, 60 * self.words, rng), self.words, rng)}

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: Vocabulary) -> Array:
        neighbours, codes = llc_codes(features.vectors, learned["words"], self.neighbours)
        pooled = np.zeros((len(inside), len(learned["words"])), np.float32)
        for row, members in zip(pooled, inside, strict=True):
            np.maximum.at(row, neighbours[members].ravel(), codes[members].ravel())
        return pooled
