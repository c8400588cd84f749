"""Locality-constrained linear coding (Wang et al. 2010).

A descriptor is written as the affine combination of its 5 nearest words that best rebuilds it. A region
takes each word's largest coefficient, and the regions together are scaled to length 1.
"""

import numpy as np

from fieldmark.encode.per_channel import ChannelEncoder, Learned
from fieldmark.kmeans import CHUNK, closeness, kmeans, sample
from fieldmark.types import Array, LocalFeatures

NEIGHBOURS = 5
RIDGE = 1e-4


def llc_codes(vectors: Array, words: Array) -> tuple[Array, Array]:
    """Each descriptor's nearest words and their coefficients, both of shape (n, NEIGHBOURS)."""
    from fieldmark.encode.kernels import local_systems

    chunks = (vectors[start : start + CHUNK] for start in range(0, max(len(vectors), 1), CHUNK))
    found = [
        local_systems(chunk, words, closeness(chunk, words), min(NEIGHBOURS, len(words)), RIDGE) for chunk in chunks
    ]
    neighbours, systems = (np.concatenate(each) for each in zip(*found, strict=True))
    codes = np.linalg.solve(systems, np.ones((*neighbours.shape, 1)))[..., 0]
    return neighbours, (codes / codes.sum(axis=1, keepdims=True)).astype(np.float32)


class LLC(ChannelEncoder):
    """Max-pooled LLC codes.

    Parameters
    ----------
    words : the size of the vocabulary
    seed : for sampling descriptors and starting k-means
    """

    def __init__(self, *, words: int = 1024, seed: int = 0) -> None:
        self.words = words
        self.seed = seed

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> Learned:
        return {"words": kmeans(sample(features.vectors, 60 * self.words, rng), self.words, rng)}

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: Learned) -> Array:
        neighbours, codes = llc_codes(features.vectors, learned["words"])
        pooled = np.zeros((len(inside), len(learned["words"])), np.float32)
        for row, members in zip(pooled, inside, strict=True):
            np.maximum.at(row, neighbours[members].ravel(), codes[members].ravel())
        return pooled
