"""Descriptors as a set of points on a small integer grid, for the pyramid match kernel."""

import numpy as np

from fieldmark.core.pca import principal_axes
from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, Description, LocalFeatures, Regions
from fieldmark.encode.per_channel import ChannelEncoder, Reduction


def padded_sets(values: Array, inside: Array, most: int) -> Array:
    """The rows of `values` that are `inside` each region, thinned evenly to `most` or padded to it with −1."""
    sets = np.full((len(inside), most, values.shape[1]), -1, np.int16)
    for points, members in zip(sets, inside, strict=True):
        rows = np.flatnonzero(members)
        count = min(len(rows), most)
        points[:count] = values[rows[np.arange(count) * len(rows) // max(count, 1)]]
    return sets


@with_settings
class PointSets(ChannelEncoder[Reduction]):
    """Each region's descriptors, reduced by PCA to whole numbers from 0 to 255; shape (regions, points, dimensions).

    Unused rows hold −1. A region with more than `points` descriptors is thinned evenly.

    Parameters
    ----------
    dimensions : how many principal axes are kept
    points : the most descriptors in a set
    resolution : how many of the finest bins span the widest axis
    seed : for sampling descriptors
    """

    dimensions: int = 10
    points: int = 1000
    resolution: int = 16
    seed: int = 0

    def validate(self) -> None:
        require(self, "dimensions", 1 <= self.dimensions <= 128, "from 1 to 128")
        require(self, "points", 1 <= self.points <= 20_000, "from 1 to 20000")
        require(self, "resolution", 2 <= self.resolution <= 256, "from 2 to 256")

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> Reduction:
        mean = features.vectors.mean(axis=0)
        axes = principal_axes(features.vectors - mean, self.dimensions)[0]
        reach = max(np.quantile(np.abs((features.vectors - mean) @ axes[:, 0]), 0.99), 1e-6)
        return {"mean": mean, "axes": axes * np.float32(self.resolution / 2 / reach)}

    def encode(self, description: Description, regions: Regions) -> Array:
        channels = description.evidence.items()
        reduced = np.hstack(
            [(f.vectors - self.channels_[name]["mean"]) @ self.channels_[name]["axes"] for name, f in channels]
        )
        reduced = np.clip(reduced + self.resolution / 2, 0, self.resolution - 1).astype(np.int16)
        return padded_sets(reduced, regions.contain(next(iter(channels))[1].points), self.points)
