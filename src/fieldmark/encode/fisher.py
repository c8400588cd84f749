"""Improved Fisher vectors (Perronnin, Sánchez and Mensink 2010).

For diagonal Gaussians with priors π, posteriors q and δ = (x − μ) / σ, a region of N descriptors has
u = Σ q δ / (N √π) and v = Σ q (δ² − 1) / (N √(2π)), then signed square roots and length 1.
"""

from functools import partial
from typing import TypedDict

import numpy as np

from fieldmark.core.arrays import as_float32, strips, unit
from fieldmark.core.evidence import LinearMargin, PatchValues, around
from fieldmark.core.protocols import SharesLinearMargin
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array, Description, Regions
from fieldmark.encode.fisher_evidence import PATCH, patch_values
from fieldmark.encode.per_channel import Reduction, signed_power
from fieldmark.encode.residuals import ResidualEncoder
from fieldmark.kmeans import kmeans, nearest, sum_by

CHUNK = 512
"""Descriptors at a time, so that their posteriors stay in the processor's cache."""
SHARE = 16 * CHUNK
"""Descriptors that a thread takes at a time while learning. It is fixed, so that the sums are the same on any cores."""
ITERATIONS = 8
"""Of EM. Twice as many were no more accurate on training folds of objects, scenes and birds."""


class Mixture(TypedDict):
    """Diagonal Gaussians."""

    priors: Array
    """π, shape (Gaussians,)."""
    means: Array
    """μ, shape (Gaussians, dimensions)."""
    variances: Array
    """σ², likewise."""


class ReducedMixture(Reduction, Mixture):
    """A mixture of the reduced descriptors."""


def moments(vectors: Array, inside: Array, priors: Array, means: Array, variances: Array) -> tuple[Array, Array, Array]:
    """Each region's Σ q, Σ q x and Σ q x² for each Gaussian. Posteriors under 1e-6 of the largest count as 0."""
    from fieldmark.encode.loops import add_moments

    count, dimensions = means.shape
    offsets = np.log(priors) - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
    weights = np.vstack([(means / variances).T, -0.5 / variances.T, offsets]).astype(np.float32)
    # Descriptors that lie in the same set of regions are summed once.
    _, first, cell = np.unique(
        np.sqrt(np.arange(2.0, len(inside) + 2)) ** 1.01 @ inside, return_index=True, return_inverse=True
    )
    sums, buffer = np.zeros((len(first), count, len(weights)), np.float32), np.ones((CHUNK, len(weights)), np.float32)
    for start in range(0, len(vectors), CHUNK):
        chunk = vectors[start : start + CHUNK]
        powers = buffer[: len(chunk)]  # x, x² and 1
        powers[:, :dimensions], powers[:, dimensions:-1] = chunk, chunk * chunk
        logits = powers @ weights
        add_moments(powers, logits, logits.max(axis=1), cell[start : start + CHUNK], sums)
    sums = np.tensordot(inside[:, first].astype(np.float32), sums, 1)
    return sums[..., -1:], sums[..., :dimensions], sums[..., dimensions:-1]


def fisher_vectors(vectors: Array, inside: Array, priors: Array, means: Array, variances: Array) -> Array:
    """A unit vector for each region: every Gaussian's u, then every Gaussian's v."""
    total, first, second = moments(vectors, inside, priors, means, variances)
    u = (first - total * means) / np.sqrt(variances * priors[:, None])
    v = ((second - 2 * first * means + total * means**2) / variances - total) / np.sqrt(2 * priors[:, None])
    return unit(signed_power(np.hstack([u, v]).reshape(len(inside), -1), 0.5))


def _moments_of_all(vectors: Array, mixture: Mixture) -> tuple[Array, Array, Array]:
    return moments(vectors, np.ones((1, len(vectors)), bool), **mixture)


def fit_mixture(vectors: Array, count: int, rng: np.random.Generator, iterations: int = ITERATIONS) -> Mixture:
    """Diagonal Gaussians by EM from k-means. Each is given one imagined descriptor, so that none collapses."""
    means = kmeans(vectors, count, rng, iterations=8)
    owner, shares = nearest(vectors, means), [vectors[strip] for strip in strips(len(vectors), SHARE)]
    typical = vectors.var(axis=0) + 1e-4 * vectors.var(axis=0).max() + 1e-10
    total, first, second = (
        sum_by(owner, values, len(means)) for values in (np.ones_like(vectors[:, :1]), vectors, vectors**2)
    )
    for iteration in range(iterations + 1):
        means = (first + means) / (total + 1)
        scatter = np.maximum(second - 2 * first * means + total * means**2, 0)
        variances = np.maximum((scatter + typical) / (total + 1), 0.01 * typical)
        mixture = Mixture(priors=(total[:, 0] + 1) / (total + 1).sum(), means=means, variances=variances)
        if iteration < iterations:
            found = thread_map(partial(_moments_of_all, mixture=mixture), shares)
            total, first, second = (np.sum(each, axis=0)[0] for each in zip(*found, strict=True))
    return mixture


class Fisher(ResidualEncoder[ReducedMixture], SharesLinearMargin):
    """Improved Fisher vectors of every region. The parameters are `ResidualEncoder`'s."""

    def learn_words(self, reduction: Reduction, reduced: Array, rng: np.random.Generator) -> ReducedMixture:
        return {**reduction, **fit_mixture(reduced, self.words, rng)}

    def residuals(self, reduced: Array, inside: Array, learned: ReducedMixture) -> Array:
        return fisher_vectors(reduced, inside, learned["priors"], learned["means"], learned["variances"])

    def share_linear_margin(
        self, description: Description, regions: Regions, margin: LinearMargin
    ) -> list[PatchValues]:
        terms = margin.weights * as_float32(self.encode(description, regions))
        found, start = [], 0
        for name, features in description.evidence.items():
            learned, points = self.channels_[name], features.points
            stop = start + 2 * learned["means"].size
            own_terms = terms[:, start:stop].reshape(len(terms), 2, *learned["means"].shape)
            reduced = self._reduce(as_float32(features.vectors), points, learned)
            mixture = learned["priors"], learned["means"], learned["variances"]
            values = patch_values(reduced, regions.contain(points), own_terms, *mixture)
            found.append(PatchValues(around(points, PATCH), values))
            start = stop
        return found


class EvenFisher(Fisher, SharesLinearMargin):
    """Fisher vectors in which each Gaussian's block is brought close to one length, so that a few
    much-repeated patches cannot outweigh the rest."""

    def residuals(self, reduced: Array, inside: Array, learned: ReducedMixture) -> Array:
        blocks = super().residuals(reduced, inside, learned).reshape(len(inside), 2, *learned["means"].shape)
        lengths = np.sqrt(np.einsum("rukd,rukd->rk", blocks, blocks))
        return unit((blocks / (lengths**0.85 + 1e-3)[:, None, :, None]).reshape(len(inside), -1))
