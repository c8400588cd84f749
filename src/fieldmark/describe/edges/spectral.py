"""gPb's spectral step, on a coarse grid.

Cells are linked by exp(−the strongest edge between them / 0.1). The smoothest eigenvectors of
(D − W) v = λ D v then change only across outlines that cut the picture, and
sPb(x, θ) = Σ_k |∂_θ v_k| / √λ_k.
"""

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from fieldmark.core.types import Array

CELLS = 6000
REACH = 2
EIGENVECTORS = 16


def _affinities(edges: Array) -> sparse.csr_array:
    height, width = edges.shape
    y, x = np.mgrid[:height, :width].reshape(2, -1)
    starts, ends, values = [], [], []
    for dy, dx in ((dy, dx) for dy in range(REACH + 1) for dx in range(-REACH, REACH + 1) if (dy, dx) > (0, 0)):
        start = np.flatnonzero((y + dy < height) & (x + dx >= 0) & (x + dx < width))
        between = [start + round(t * dy) * width + round(t * dx) for t in np.linspace(0, 1, 2 * REACH)]
        starts.append(start)
        ends.append(between[-1])
        values.append(np.exp(-edges.ravel()[between].max(axis=0) / 0.1))
    links = (np.concatenate(values), (np.concatenate(starts), np.concatenate(ends)))
    upper = sparse.csr_array(links, shape=(edges.size, edges.size), dtype=np.float64)
    return upper + upper.T


def spectral_edges(edges: Array, angles: Array) -> Array:
    """sPb for a map of local edge strength, scaled to the same peak; shape (angles, height, width)."""
    height, width = edges.shape
    scale = min(1.0, np.sqrt(CELLS / edges.size))
    coarse = cv2.resize(edges, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_AREA)
    links = _affinities(coarse)
    degree = sparse.diags_array(links.sum(axis=1)).tocsc()
    start = np.cos(np.arange(coarse.size))
    values, vectors = eigsh(degree - links.tocsc(), EIGENVECTORS + 1, degree, sigma=-1e-6, v0=start, tol=1e-3)
    out = np.zeros((len(angles), *coarse.shape), np.float32)
    for k in np.argsort(values)[1:]:
        dy, dx = np.gradient(vectors[:, k].reshape(coarse.shape) / np.ptp(vectors[:, k]))
        across = np.multiply.outer(np.cos(angles), dx) + np.multiply.outer(np.sin(angles), dy)
        out += np.abs(across) / np.sqrt(max(values[k], 1e-9))
    out *= edges.max() / np.quantile(out.max(axis=0), 0.995)
    return np.stack([cv2.resize(plane, (width, height), interpolation=cv2.INTER_CUBIC) for plane in out])
