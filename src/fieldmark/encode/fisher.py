"""Improved Fisher vectors (Perronnin, Sánchez and Mensink 2010).

For diagonal Gaussians with priors π, posteriors q and δ = (x − μ) / σ, a region of N descriptors has
u = Σ q δ / (N √π) and v = Σ q (δ² − 1) / (N √(2π)), then signed square roots and length 1.
"""

from functools import partial

import numpy as np

from fieldmark.core.arrays import strips, unit
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array
from fieldmark.encode.per_channel import Learned, signed_power
from fieldmark.encode.residuals import ResidualEncoder
from fieldmark.kmeans import kmeans, nearest, sum_by

CHUNK = 512
"""Descriptors at a time, so that their posteriors stay in the processor's cache."""
SHARE = 16 * CHUNK
"""Descriptors that a thread takes at a time while learning. It is fixed, so that the sums are the same on any cores."""
ITERATIONS = 8
"""Of EM. Twice as many were no more accurate on training folds of objects, scenes and birds."""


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


def _moments_of_all(vectors: Array, mixture: Learned) -> tuple[Array, Array, Array]:
    return moments(vectors, np.ones((1, len(vectors)), bool), **mixture)


def fit_mixture(vectors: Array, count: int, rng: np.random.Generator, iterations: int = ITERATIONS) -> Learned:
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
        mixture = {"priors": (total[:, 0] + 1) / (total + 1).sum(), "means": means, "variances": variances}
        if iteration < iterations:
            found = thread_map(partial(_moments_of_all, mixture=mixture), shares)
            total, first, second = (np.sum(each, axis=0)[0] for each in zip(*found, strict=True))
    return mixture


class Fisher(ResidualEncoder):
    """Improved Fisher vectors of every region. The parameters are `ResidualEncoder`'s."""

    def learn_words(self, reduced: Array, rng: np.random.Generator) -> Learned:
        return fit_mixture(reduced, self.words, rng)

    def residuals(self, reduced: Array, inside: Array, learned: Learned) -> Array:
        return fisher_vectors(reduced, inside, learned["priors"], learned["means"], learned["variances"])


class EvenFisher(Fisher):
    """Fisher vectors in which each Gaussian's block is brought close to one length, so that a few
    much-repeated patches cannot outweigh the rest."""

    def residuals(self, reduced: Array, inside: Array, learned: Learned) -> Array:
        blocks = super().residuals(reduced, inside, learned).reshape(len(inside), 2, *learned["means"].shape)
        lengths = np.sqrt(np.einsum("rukd,rukd->rk", blocks, blocks))
        return unit((blocks / (lengths**0.85 + 1e-3)[:, None, :, None]).reshape(len(inside), -1))
