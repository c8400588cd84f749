"""Principal component analysis."""

import numpy as np

from fieldmark.core.types import Array


def principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` leading axes of centred rows, as orthonormal columns, and the variance along each."""
    few = len(centred) < centred.shape[1]  # then the rows' inner products are the smaller matrix
    variances, axes = np.linalg.eigh((centred @ centred.T if few else centred.T @ centred) / len(centred))
    variances, axes = np.maximum(variances[::-1][:count], 0), axes[:, ::-1][:, :count]
    return np.linalg.qr(centred.T @ axes)[0] if few else axes.copy(), variances


def leading_subspace(centred: Array, count: int) -> Array:
    """Orthonormal columns that nearly span the leading axes, by four power iterations: a third of the cost."""
    if len(centred) <= count:
        return np.linalg.qr(centred.T)[0]
    scatter = centred.T @ centred
    scatter /= np.trace(scatter) + 1e-30
    axes = np.random.default_rng(0).standard_normal((len(scatter), min(count, len(scatter))), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(scatter @ (scatter @ axes))[0]
    return axes
