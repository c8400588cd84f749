"""What VLAD and Fisher vectors share: descriptors reduced by PCA, with their places appended."""

import numpy as np

from fieldmark.core.pca import principal_axes
from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.encode.per_channel import ChannelEncoder, Reduction
from fieldmark.kmeans import sample


@with_settings
class ResidualEncoder[Learned: Reduction](ChannelEncoder[Learned]):
    """Descriptors are scaled to a total variance of 0.4, about RootSIFT's, so that `place` means the same for all.

    Parameters
    ----------
    words : how many words, or Gaussians
    dimensions : how many principal axes of the descriptors are kept
    place : the weight of a descriptor's (x − ½, y − ½), appended after the reduction; 0 for none
    colour_weight : the weight of a channel of colour cells, where others have 1
    seed : for sampling descriptors and starting k-means
    """

    words: int = 128
    dimensions: int = 64
    place: float = 0.5
    colour_weight: float = 1.0
    seed: int = 0

    def validate(self) -> None:
        super().validate()
        require(self, "dimensions", self.dimensions >= 1, "1 or more")
        require(self, "place", self.place >= 0, "0 or more")
        require(self, "colour_weight", self.colour_weight >= 0, "0 or more")

    def channel_weight(self, name: str) -> float:
        return self.colour_weight if name == "colour_cells" else 1.0

    def learn_words(self, reduction: Reduction, reduced: Array, rng: np.random.Generator) -> Learned:
        """The `reduction`, with the words of descriptors that it has `reduced`."""
        raise NotImplementedError

    def residuals(self, reduced: Array, inside: Array, learned: Learned) -> Array:
        raise NotImplementedError

    def _reduce(self, vectors: Array, points: Array, learned: Reduction) -> Array:
        reduced = vectors @ learned["axes"] - learned["mean"] @ learned["axes"]
        return np.hstack([reduced, (points - 0.5) * np.float32(self.place)]) if self.place else reduced

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> Learned:
        mean = features.vectors.mean(axis=0)
        axes, variances = principal_axes(features.vectors - mean, self.dimensions)
        scale = np.sqrt(0.4 / max(variances.sum(), 1e-12), dtype=np.float32)
        reduction = Reduction(mean=mean, axes=axes * scale)
        reduced = self._reduce(features.vectors, features.points, reduction)
        return self.learn_words(reduction, sample(reduced, 500 * self.words, rng), rng)

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: Learned) -> Array:
        return self.residuals(self._reduce(features.vectors, features.points, learned), inside, learned)
