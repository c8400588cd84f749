"""Minka's maximum-likelihood fit of a Dirichlet distribution."""

import numpy as np
from scipy.special import digamma, gammaln, zeta

from fieldmark.core.types import Array

LARGEST = 1e4
"""One photo, or identical ones, would drive the parameters to infinity."""


def log_likelihood(theta: Array, mean_logs: Array) -> Array:
    return gammaln(theta.sum(axis=-1)) - gammaln(theta).sum(axis=-1) + ((theta - 1) * mean_logs).sum(axis=-1)


def fit_dirichlet(mean_logs: Array, start: Array, iterations: int = 100) -> Array:
    """For each row s of `mean_logs`, the θ that maximises lnΓ(Σθ) − Σ lnΓ(θ_k) + Σ (θ_k − 1) s_k.

    Newton's method, whose Hessian is a diagonal plus a constant. A step is damped until it is an improvement.
    """
    theta, damping = start.astype(float), np.full((len(start), 1), 0.1)
    value = log_likelihood(theta, mean_logs)
    for _ in range(iterations):
        total = theta.sum(axis=1, keepdims=True)
        gradient, diagonal = digamma(total) - digamma(theta) + mean_logs, -zeta(2, theta) - damping
        if np.abs(gradient * theta).max() < 1e-6:
            break
        common = (gradient / diagonal).sum(axis=1, keepdims=True) / (
            1 / zeta(2, total) + (1 / diagonal).sum(axis=1, keepdims=True)
        )
        trial = np.clip(theta - (gradient - common) / diagonal, theta / 4, LARGEST)
        trial_value = log_likelihood(trial, mean_logs)
        better = trial_value >= value
        theta[better], value[better] = trial[better], trial_value[better]
        damping = np.clip(damping * np.where(better, 0.1, 10)[:, None], 1e-12, 1e12)
    return theta
