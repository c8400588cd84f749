"""Each patch as a colour word and a shape word, for portmanteau vocabularies."""

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, Description, LocalFeatures, Regions
from fieldmark.encode.per_channel import ChannelEncoder, Vocabulary
from fieldmark.encode.point_sets import padded_sets
from fieldmark.kmeans import kmeans, nearest, sample


@with_settings
class WordPairs(ChannelEncoder[Vocabulary]):
    """(colour word, shape word) of the patches in each region; shape (regions, points, 2), padded with −1.

    Parameters
    ----------
    words, colours : the sizes of the two vocabularies
    points : a photo with more patches is thinned evenly
    seed : for sampling descriptors and starting k-means
    """

    words: int = 300
    colours: int = 100
    points: int = 6000
    seed: int = 0

    def validate(self) -> None:
        super().validate()
        require(self, "colours", 1 <= self.colours <= 500_000 // self.words, "1 or more, and at most 500000 / words")
        require(self, "points", 1 <= self.points <= 50_000, "from 1 to 50000")

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> Vocabulary:
        count = self.colours if name == "colour" else self.words
        return {"words": kmeans(sample(features.vectors, 100 * count, rng), count, rng)}

    def encode(self, description: Description, regions: Regions) -> Array:
        channels = description.evidence
        if len(channels) != 2 or next(iter(channels)) != "colour":
            raise InputError("Portmanteau words need the cue colour and one cue of shape; use --set cues=colour,sift.")
        points = channels["colour"].points
        rows = np.linspace(0, len(points) - 1, min(len(points), self.points)).astype(int)
        pairs = np.column_stack(
            [nearest(f.vectors[rows], self.channels_[name]["words"]) for name, f in channels.items()]
        )
        return padded_sets(pairs, regions.contain(points[rows]), self.points)
