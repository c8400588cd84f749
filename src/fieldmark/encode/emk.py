"""Efficient match kernel features (Bo and Sminchisescu 2009), as in the authors' KDES package.

With words Z and k(x, z) = exp(−γ‖x − z‖²), a region's feature is G · mean k_Z(x), where G is upper
triangular with GᵀG = K_ZZ⁻¹. The mean runs over the descriptors that are the closest in the region to
their nearest word. Channels are concatenated, and each value f becomes sign(f)|f|^power.
"""

from dataclasses import replace
from typing import TypedDict

import numpy as np
from scipy.linalg.lapack import dtrtri

from fieldmark.core.errors import InputError
from fieldmark.core.stage import require, with_settings
from fieldmark.core.threads import thread_limit
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array, Description, LocalFeatures, Regions
from fieldmark.encode.per_channel import ChannelEncoder, signed_power
from fieldmark.kmeans import closeness, kmeans, sample

GAMMAS = {"gradient": 0.001, "lbp": 0.01, "colour": 0.01, "normalised_colour": 0.01}
"""The published γ of each kernel descriptor."""
RIDGE = 1e-6
"""Added to the words' Gram matrix, which is nearly singular."""


class KernelWords(TypedDict):
    mean: Array
    """Of the channel's descriptors, shape (dimensions,)."""
    words: Array
    """Z less that mean, shape (words, dimensions)."""
    gamma: float
    whitening: Array
    """G, shape (words, words)."""


def whitening(words: Array, gamma: float) -> Array:
    """G. Factoring K = UUᵀ with U upper triangular is far more accurate than inverting K first."""
    words = words.astype(np.float64)
    gram = np.exp(gamma * (2 * closeness(words, words) - np.square(words).sum(axis=1)[:, None]))
    gram[np.diag_indices(len(words))] += RIDGE
    return dtrtri(np.linalg.cholesky(gram[::-1, ::-1])[::-1, ::-1])[0]


def _with_whitening(mean: Array, words: Array, gamma: float) -> KernelWords:
    with thread_limit(1):  # so that it is rounded alike in training and on opening the model
        return KernelWords(mean=mean, words=words, gamma=gamma, whitening=whitening(words, gamma))


def match_features(vectors: Array, inside: Array, words: Array, gamma: float, whiten: Array) -> Array:
    """The feature of each region, given which descriptors are `inside` it; shape (regions, words)."""
    from fieldmark.encode.loops import pool_closest

    # One product gives −γ‖x − z‖², with the squared lengths as two more columns.
    left = np.column_stack([vectors, np.einsum("ij,ij->i", vectors, vectors), np.ones(len(vectors), np.float32)])
    left *= np.float32(gamma) * np.array([2] * words.shape[1] + [-1, -1], np.float32)
    kernel = left @ np.column_stack([words, np.ones(len(words), np.float32), np.einsum("ij,ij->i", words, words)]).T
    owner = kernel.argmax(axis=1)
    means = pool_closest(np.exp(np.maximum(kernel, -60, out=kernel), out=kernel), inside, owner)
    features = np.empty(means.shape, np.float32)
    for start in range(0, len(words), 128):  # in strips, to skip the triangle of zeros
        features[:, start : start + 128] = means[:, start:] @ whiten[start : start + 128, start:].T
    return features


@with_settings
class MatchKernel(ChannelEncoder[KernelWords]):
    """EMK features of every region, with a vocabulary for each channel.

    Parameters
    ----------
    words : the size of each vocabulary
    sharpness : γ is this over a channel's mean squared distance between descriptors; 0 for the published γ
    power : the exponent applied to every value
    seed : for sampling descriptors and starting k-means
    """

    sample_size = 3000
    per_photo = 50

    words: int = 1000
    sharpness: float = 2.0
    power: float = 0.3
    seed: int = 0

    def validate(self) -> None:
        super().validate()
        require(self, "sharpness", self.sharpness >= 0, "0 or more")
        require(self, "power", 0 < self.power <= 1, "above 0 and at most 1")

    def learn_channel(self, name: str, features: LocalFeatures, rng: np.random.Generator) -> KernelWords:
        vectors = sample(features.vectors, 60 * self.words, rng)
        mean = vectors.mean(axis=0)  # centred, float32 distances lose far fewer digits
        words = kmeans(vectors - mean, self.words, rng)
        if not (self.sharpness or name in GAMMAS):
            raise InputError(f"No value of gamma is published for {name}; set sharpness above 0.")
        gamma = self.sharpness / max(2 * float(vectors.var(axis=0).sum()), 1e-3) or GAMMAS[name]
        return _with_whitening(mean, words, gamma)

    def pack_learned(self, learned: Tree) -> Tree:
        """G is ten times the size of the words, and follows from them."""
        channels = {
            name: {key: value for key, value in channel.items() if key != "whitening"}
            for name, channel in learned["channels_"].items()
        }
        return learned | {"channels_": channels}

    def unpack_learned(self, learned: Tree) -> Tree:
        """Files of format 1 hold a G too, which is worked out anew like any other."""
        channels = {
            name: _with_whitening(channel["mean"], channel["words"], channel["gamma"])
            for name, channel in learned["channels_"].items()
        }
        return learned | {"channels_": channels}

    def encode(self, description: Description, regions: Regions) -> Array:
        if regions.mirrored:
            channels = {
                name: each if each.mirror is None else replace(each, vectors=each.mirror())
                for name, each in description.evidence.items()
            }
            description = replace(description, channels=channels)
        return super().encode(description, regions)

    def encode_channel(self, features: LocalFeatures, inside: Array, learned: KernelWords) -> Array:
        vectors = features.vectors - learned["mean"]
        return match_features(vectors, inside, learned["words"], learned["gamma"], learned["whitening"])

    def finish(self, values: Array) -> Array:
        return signed_power(values, self.power).astype(np.float16)
