"""Efficient match kernel features (Bo and Sminchisescu 2009), as in the authors' KDES package.

With words Z and k(x, z) = exp(−γ‖x − z‖²), a region's feature is G · mean k_Z(x), where G is upper
triangular with GᵀG = K_ZZ⁻¹. The mean runs over the descriptors that are the closest in the region to
their nearest word. Channels are concatenated, and each value f becomes sign(f)|f|^power.
"""

import numpy as np
from scipy.linalg import solve_triangular

from fieldmark.kmeans import closeness, kmeans, sample
from fieldmark.stage import Encoder, require
from fieldmark.types import Array, Description, Regions

GAMMAS = {"gradient": 0.001, "lbp": 0.01, "colour": 0.01, "normalised_colour": 0.01}
"""The published γ of each kernel descriptor. Other channels get 1 / their mean squared distance."""
RIDGE = 1e-6


def whitening(words: Array, gamma: float) -> Array:
    """G. Factoring K = UUᵀ with U upper triangular is far more accurate than inverting K first."""
    words = words.astype(np.float64)
    gram = np.exp(gamma * (2 * closeness(words, words) - np.square(words).sum(axis=1)[:, None]))
    upper = np.linalg.cholesky((gram + RIDGE * np.eye(len(words)))[::-1, ::-1])[::-1, ::-1]
    return solve_triangular(upper, np.eye(len(words))).astype(np.float32)


def match_features(vectors: Array, inside: Array, words: Array, gamma: float, whiten: Array) -> Array:
    """The feature of each region, given which descriptors are `inside` it; shape (regions, words)."""
    from fieldmark.encode.kernels import survivors

    # One product gives −γ‖x − z‖², with the squared lengths as two more columns.
    left = np.column_stack([vectors, np.einsum("ij,ij->i", vectors, vectors), np.ones(len(vectors), np.float32)])
    right = np.column_stack([2 * words, -np.ones(len(words), np.float32), -np.einsum("ij,ij->i", words, words)])
    kernel = (np.float32(gamma) * left) @ right.T
    owner = kernel.argmax(axis=1)
    shares = survivors(inside, owner, kernel[np.arange(len(owner)), owner], len(words))
    return shares @ np.exp(np.maximum(kernel, -60, out=kernel), out=kernel) @ whiten.T


class MatchKernel(Encoder):
    """EMK features of every region, with a vocabulary for each channel.

    Parameters
    ----------
    words : the size of each vocabulary
    power : the exponent applied to every value
    seed : for sampling descriptors and starting k-means
    """

    def __init__(self, *, words: int = 1000, power: float = 0.3, seed: int = 0) -> None:
        self.words = words
        self.power = power
        self.seed = seed

    def validate(self) -> None:
        require(self, "words", 1 <= self.words <= 8000, "from 1 to 8000")
        require(self, "power", 0 < self.power <= 1, "above 0 and at most 1")

    def gather(self, description: Description, rng: np.random.Generator) -> dict[str, Array]:
        return {name: sample(f.vectors, 50, rng) for name, f in description.evidence.items()}

    def learn(self, gathered: list[dict[str, Array]]) -> None:
        rng = np.random.default_rng(self.seed)
        self.means_, self.words_, self.gammas_, self.whitening_ = {}, {}, {}, {}
        for name in gathered[0]:
            vectors = sample(np.concatenate([each[name] for each in gathered]), 60 * self.words, rng)
            self.means_[name] = vectors.mean(axis=0)  # centred, float32 distances lose far fewer digits
            vectors -= self.means_[name]
            self.words_[name] = kmeans(vectors, self.words, rng)
            self.gammas_[name] = GAMMAS.get(name) or 0.5 / max(float(vectors.var(axis=0).sum()), 1e-12)
            self.whitening_[name] = whitening(self.words_[name], self.gammas_[name])

    def encode(self, description: Description, regions: Regions) -> Array:
        blocks = [
            match_features(
                features.vectors - self.means_[name],
                regions.contain(features.points),
                self.words_[name],
                self.gammas_[name],
                self.whitening_[name],
            )
            for name, features in description.evidence.items()
        ]
        values = np.hstack(blocks) * regions.weights[:, None]
        return np.copysign(np.abs(values) ** np.float32(self.power), values).astype(np.float16)
