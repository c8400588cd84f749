"""Principal component analysis."""

import numpy as np

from fieldmark.core.types import Array


def _orthonormal(columns: Array) -> Array:
    """SciPy keeps float32, which NumPy's QR would widen at three times the cost."""
    from scipy.linalg import qr

    return np.ascontiguousarray(qr(columns, mode="economic", check_finite=False)[0])


def principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` leading axes of centred rows, as orthonormal columns, and the variance along each."""
    few = len(centred) < centred.shape[1]  # then the rows' inner products are the smaller matrix
    variances, axes = np.linalg.eigh((centred @ centred.T if few else centred.T @ centred) / len(centred))
    variances, axes = np.maximum(variances[::-1][:count], 0), axes[:, ::-1][:, :count]
    return _orthonormal(centred.T @ axes) if few else axes.copy(), variances


def leading_subspace(centred: Array, count: int) -> Array:
    """Orthonormal columns that nearly span the leading axes, by four power iterations: a third of the cost."""
    if len(centred) <= count:
        return _orthonormal(centred.T)
    scatter = centred.T @ centred
    scatter /= np.trace(scatter) + 1e-30
    axes = np.random.default_rng(0).standard_normal((len(scatter), min(count, len(scatter))), np.float32)
    for _ in range(2):
        axes = _orthonormal(scatter @ (scatter @ axes))
    return axes
