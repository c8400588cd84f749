"""What the vocabulary encodings share: each channel learns from a sample of its descriptors, and is encoded alone."""

from dataclasses import replace
from typing import TypedDict

import numpy as np

from fieldmark.core.arrays import as_float32, unit
from fieldmark.core.errors import InputError
from fieldmark.core.stage import Encoder, require
from fieldmark.core.types import Array, Description, LocalFeatures, Regions


class Vocabulary(TypedDict):
    words: Array
    """Shape (words, dimensions)."""


class Reduction(TypedDict):
    """A channel's principal components."""

    mean: Array
    """Shape (dimensions,)."""
    axes: Array
    """Scaled, shape (dimensions, axes)."""


class ChannelEncoder[Learned](Encoder):
    """`Learned` is what it learns of one channel: a `TypedDict` of what a model file can hold."""

    sample_size = 600
    per_photo = 200
    """How many descriptors of each photo go into the sample."""
    words: int
    seed: int
    channels_: dict[str, Learned]
    """By the channels' names."""

    def validate(self) -> None:
        require(self, "words", 1 <= self.words <= 10_000, "from 1 to 10000")

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> Learned:
        raise NotImplementedError

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: Learned) -> Array:
        """A row for each region, given which vectors are `inside` it."""
        raise NotImplementedError

    def channel_weight(self, name: str) -> float:
        return 1.0

    def finish(self, values: Array) -> Array:
        """The last step, on the weighted regions with their channels end to end: by default, to length 1."""
        return unit(values.ravel()).reshape(values.shape).astype(np.float16)

    def gather(self, description: Description, rng: np.random.Generator) -> dict[str, LocalFeatures]:
        samples = {}
        for name, features in description.evidence.items():
            rows = rng.choice(len(features.points), min(self.per_photo, len(features.points)), replace=False)
            samples[name] = LocalFeatures(as_float32(features.vectors[rows]), features.points[rows])
        return samples

    def learn(self, gathered: list[dict[str, LocalFeatures]]) -> None:
        rng, self.channels_ = np.random.default_rng(self.seed), {}
        for name in gathered[0]:
            vectors = np.concatenate([each[name].vectors for each in gathered])
            points = np.concatenate([each[name].points for each in gathered])
            if not len(vectors):
                raise InputError(
                    f"No training photo has any {name} features; use --set sampling=grid or smaller sizes."
                )
            self.channels_[name] = self.learn_channel(name, LocalFeatures(vectors, points), rng)

    def encode(self, description: Description, regions: Regions) -> Array:
        blocks = []
        for name, features in description.evidence.items():
            widened = replace(features, vectors=as_float32(features.vectors))
            block = self.encode_channel(widened, regions.contain(features.points), self.channels_[name])
            blocks.append(block * self.channel_weight(name))
        return self.finish(np.hstack(blocks) * regions.weights[:, None])


def signed_power(values: Array, power: float) -> Array:
    return np.copysign(np.abs(values) ** power, values)
