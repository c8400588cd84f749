"""The bag of words: how often each visual word occurs in each region."""

from functools import cached_property
from typing import TypedDict

import numpy as np

from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.encode.per_channel import ChannelEncoder
from fieldmark.encode.vocabulary import KDTreeSearch, descend, grow_tree
from fieldmark.kmeans import kmeans, nearest, sample

BRANCHES = 10
"""Of a vocabulary tree, as in Nistér and Stewénius's."""


class WordsOrTree(TypedDict, total=False):
    """A channel's vocabulary: one of the two."""

    words: Array
    """Shape (words, dimensions)."""
    tree: Array
    """Shape (inner nodes, branches, dimensions)."""


def word_counts(owner: Array, inside: Array, words: int) -> Array:
    """Shape (regions, words), from each descriptor's word and whether it is `inside` each region."""
    region, descriptor = np.nonzero(inside)
    return (
        np.bincount(region * words + owner[descriptor], minlength=len(inside) * words)
        .reshape(-1, words)
        .astype(np.float32)
    )


@with_settings
class WordCounts(ChannelEncoder[WordsOrTree]):
    """Word counts, times the regions' weights. Under `Pyramid(weighting="lazebnik")` this is her pyramid.

    Parameters
    ----------
    words : the size of the vocabulary; a tree has the next power of 10
    vocabulary : k-means with "exact" or approximate "kd-tree" assignment, or a vocabulary "tree"
    slack : the k-d tree's word is at most 1 + this times as far as the nearest, and seldom much farther
    shares : divide by the picture's number of descriptors
    seed : for sampling descriptors and starting k-means
    """

    words: int = 400
    vocabulary: str = "exact"
    slack: float = 4.0
    shares: bool = True
    seed: int = 0

    def validate(self) -> None:
        super().validate()
        require(self, "vocabulary", self.vocabulary in ("exact", "kd-tree", "tree"), "exact, kd-tree or tree")
        require(self, "slack", self.slack >= 0, "0 or more")

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> WordsOrTree:
        self.__dict__.pop("_searches", None)
        vectors = sample(features.vectors, 100 * self.words, rng)
        if self.vocabulary == "tree":
            return {"tree": grow_tree(vectors, BRANCHES, len(str(self.words - 1)), rng)}
        return {"words": kmeans(vectors, self.words, rng)}

    def assign(self, vectors: Array, learned: WordsOrTree) -> tuple[Array, int]:
        """Each descriptor's word, and how many words there are."""
        if self.vocabulary == "tree":
            inner = len(learned["tree"])
            return descend(vectors, learned["tree"])[:, -1] - inner, inner * (BRANCHES - 1) + 1
        words = learned["words"]
        if self.vocabulary == "exact":
            return nearest(vectors, words), len(words)
        return next(search for own, search in self._searches if own is learned)(vectors), len(words)

    @cached_property
    def _searches(self) -> list[tuple[WordsOrTree, KDTreeSearch]]:
        """Each channel's k-d tree, built once."""
        return [(learned, KDTreeSearch(learned["words"], self.slack)) for learned in self.channels_.values()]

    @property
    def word_branches(self) -> int | None:
        return BRANCHES if self.vocabulary == "tree" else 1

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: WordsOrTree) -> Array:
        owner, words = self.assign(features.vectors, learned)
        return word_counts(owner, inside, words) / (max(len(owner), 1) if self.shares else 1)

    def finish(self, values: Array) -> Array:
        return values


class ChannelCounts(WordCounts):
    """Word counts with the channels kept apart, shape (regions, channels, words). The parameters are `WordCounts`'s."""

    word_branches = None

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: WordsOrTree) -> Array:
        counts = super().encode_channel(features, inside, learned)
        return np.pad(counts, ((0, 0), (0, max(self.words - counts.shape[1], 0))))

    def finish(self, values: Array) -> Array:
        return values.reshape(len(values), len(self.channels_), -1).astype(np.float16)
