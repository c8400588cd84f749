"""Each patch's part in a linear classifier's margin on Fisher vectors.

Before its square root and scalings, each value of a Fisher vector is a sum over patches. That value's term in the
margin goes to the patches that pushed the sum the way it went, by their posterior times the square of their push.
Sharing it among all patches would divide by sums near 0, and scatter large shares of both signs over the photo.
"""

import numpy as np

from fieldmark.core.types import Array
from fieldmark.graph.forms import softmax

PATCH = 0.1
"""A patch is taken to span this share of the frame, as the middle one of `parts-classic`'s sizes does."""
NEGLIGIBLE = 1e-6
"""Posteriors below this share of the largest count as 0, as they do in the encoding."""


def patch_values(reduced: Array, inside: Array, terms: Array, priors: Array, means: Array, variances: Array) -> Array:
    """Shape (regions, patches), from the `terms` of one channel's values, shape (regions, 2, Gaussians, dimensions)."""
    logits = reduced @ (means / variances).T - reduced**2 @ (0.5 / variances).T
    posteriors = softmax(logits + np.log(priors) - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1), axis=1)
    likely = np.ascontiguousarray((posteriors > NEGLIGIBLE * posteriors.max(axis=1, keepdims=True)).T)
    values = np.zeros(inside.shape[::-1])
    for k, rows in enumerate(map(np.flatnonzero, likely)):
        gaps = (reduced[rows] - means[k]) / np.sqrt(variances[k])
        added, members = np.hstack([gaps, gaps**2 - 1]), inside[:, rows] * posteriors[rows, k]
        signs, own = np.sign(members @ added), terms[:, :, k].reshape(len(terms), -1)
        for sign in (1, -1):
            pushes = np.maximum(sign * added, 0) ** 2
            totals = members @ pushes
            rates = np.divide(own, totals, out=np.zeros_like(totals), where=(signs == sign) & (totals > 1e-20))
            values[rows] += members.T * (pushes @ rates.T)
    return values.T
