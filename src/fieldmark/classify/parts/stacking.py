"""Weights for several sets of held-out scores, by the likelihood of the right answers."""

import numpy as np
from scipy.optimize import minimize

from fieldmark.core.types import Array


def stack(scores: Array, y: Array, prior: Array, families: Array, looseness: tuple[float, float]) -> Array:
    """Positive weights w, summing to 1, under which softmax(t Σ w_j scores_j) best predicts `y`.

    `scores` has shape (sets, photos, classes). log w is log `prior` plus a term for each family of sets and
    one for each set, Gaussian with the two deviations of `looseness`, so that few photos move it little.
    """
    sets, n, classes = scores.shape
    flat, rows = scores.reshape(sets, -1), np.arange(n)
    design = np.hstack(
        [np.full((sets, 1), 3.0), looseness[0] * np.eye(families.max() + 1)[families], looseness[1] * np.eye(sets)]
    )

    def loss(theta: Array) -> tuple[float, Array]:
        weights = 20 * prior * np.exp(np.minimum(design @ theta, 8))
        logits = (weights.astype(np.float32) @ flat).reshape(n, classes)
        logits -= logits.max(axis=1, keepdims=True)
        errors = np.exp(np.maximum(logits, -50))
        totals = errors.sum(axis=1)
        errors /= totals[:, None]
        errors[rows, y] -= 1
        value = np.sum(np.log(totals) - logits[rows, y], dtype=float) + theta @ theta / 2
        return value / n, ((flat @ errors.ravel() * weights) @ design + theta) / n

    theta = minimize(
        loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 25, "ftol": 1e-6}
    ).x
    weights = prior * np.exp(np.minimum(design @ theta, 8))
    return (weights / weights.sum()).astype(np.float32)
