"""Kernel ridge regression on class labels: exact, or in the span of a fixed number of landmark photos.

With landmarks Z and K_ZZ = UᵀU, the features φ(x) = U⁻ᵀ k_Z(x) have the kernel's inner products within that
span (Nyström's method, as in EMK). Regression on them needs only sums over the photos, so its time is linear
in their number, and a model keeps the landmarks alone.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from fieldmark.classify.base import balanced
from fieldmark.core.types import Array
from fieldmark.kmeans import sum_by

JITTER = 1e-4
"""Of the mean diagonal, added to it, since landmarks that are near-copies make the kernel singular in float32."""


def solve_positive(system: Array, targets: Array) -> Array:
    """Only the lower triangle of `system` is read, and it is overwritten."""
    return cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), targets, check_finite=False)


def ridge(gram: Array, y: Array, penalty: float) -> Array:
    """Dual coefficients for centred one-hot targets, with every class given the same total weight.

    `penalty` is in units of the kernel's mean diagonal. Only the lower triangle of `gram` is read.
    """
    system = gram.copy()
    system[np.diag_indices(len(y))] += max(gram.diagonal().mean(), 1e-6) * penalty / balanced(y)
    return solve_positive(system, np.eye(y.max() + 1, dtype=np.float32)[y] - np.float32(1 / (y.max() + 1)))


class LandmarkSums:
    """What regression needs of photos with the labels `y`, given a strip at a time as kernels with the landmarks.

    `among` is the kernel among the landmarks; only its lower triangle is read. The results are dual
    coefficients of the landmarks, shape (landmarks, classes).
    """

    def __init__(self, among: Array, y: Array) -> None:
        self.y, self.weights = y, balanced(y).astype(np.float32)
        self.scale = max(float(among.diagonal().mean()), 1e-6)
        self.upper = cholesky(among.T + np.float32(JITTER * self.scale) * np.eye(len(among), dtype=np.float32))
        self.scatter = np.zeros(among.shape, np.float32)
        self.sums = np.zeros((y.max() + 1, len(among)), np.float32)

    def add(self, rows: Array | slice, kernel: Array) -> None:
        features = solve_triangular(self.upper, kernel.T, trans="T", check_finite=False).T
        self.sums += sum_by(self.y[rows], features, len(self.sums))
        features *= np.sqrt(self.weights[rows])[:, None]
        self.scatter += features.T @ features

    def _means(self) -> Array:
        return self.sums.T / np.bincount(self.y).astype(np.float32)

    def class_means(self) -> Array:
        """Each class's mean in the kernel's space."""
        return solve_triangular(self.upper, self._means())

    def ridge(self, penalty: float) -> Array:
        """As the exact `ridge`."""
        targets = self._means() * (self.weights.sum() / len(self.sums))
        system = self.scatter + np.float32(penalty * self.scale) * np.eye(len(self.scatter), dtype=np.float32)
        return solve_triangular(self.upper, solve_positive(system, targets - targets.mean(axis=1, keepdims=True)))
