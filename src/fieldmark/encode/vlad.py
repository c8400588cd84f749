"""VLAD (Jégou et al. 2010): the sum of each word's residuals, with signed square roots and intra-normalisation."""

import numpy as np

from fieldmark.core.arrays import unit
from fieldmark.core.types import Array
from fieldmark.encode.per_channel import Reduction, Vocabulary, signed_power
from fieldmark.encode.residuals import ResidualEncoder
from fieldmark.kmeans import kmeans, nearest, sum_by


class ReducedWords(Reduction, Vocabulary):
    """Words among the reduced descriptors."""


def vlad(vectors: Array, inside: Array, words: Array) -> Array:
    """A unit vector for each region, shape (regions, words × dimensions)."""
    owner = nearest(vectors, words)
    residuals = vectors - words[owner]
    sums = np.stack([sum_by(owner[members], residuals[members], len(words)) for members in inside])
    return unit(unit(signed_power(sums, 0.5)).reshape(len(inside), -1))


class VLAD(ResidualEncoder[ReducedWords]):
    """VLAD vectors of every region. The parameters are `ResidualEncoder`'s."""

    def learn_words(self, reduction: Reduction, reduced: Array, rng: np.random.Generator) -> ReducedWords:
        return {**reduction, "words": kmeans(reduced, self.words, rng)}

    def residuals(self, reduced: Array, inside: Array, learned: ReducedWords) -> Array:
        return vlad(reduced, inside, learned["words"])
