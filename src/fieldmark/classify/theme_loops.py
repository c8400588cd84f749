"""The compiled E-step of the theme model."""

import math

import numpy as np
from numba import njit

from fieldmark.core.types import Array


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _digamma(x: float) -> float:
    """To about 1e-9: the recurrence up to x + 6, then the asymptotic series."""
    a, b, c = x * (x + 1), (x + 2) * (x + 3), (x + 4) * (x + 5)
    r = 1 / (x + 6)
    s = r * r
    steps = ((2 * x + 1) * b * c + (2 * x + 5) * a * c + (2 * x + 9) * a * b) / (a * b * c)
    return -math.log(r) - r / 2 - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s / 240))) - steps


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def e_step(
    counts: Array, priors: Array, exp_b: Array, gammas: Array, iterations: int, expected: Array
) -> tuple[Array, Array]:
    """Improve each photo's γ in place, and return its bound and its a = E[ln π].

    `counts` is (photos, words), `priors` and `gammas` are (photos, themes), and `exp_b` is exp E[ln β] as
    (words, themes). Σ_photos n φ is added to `expected`, which has the shape of `exp_b` or no rows.
    """
    themes = exp_b.shape[1]
    bounds, logs = np.empty(len(counts)), np.empty(gammas.shape)
    exp_a = np.empty(themes)
    for i in range(len(counts)):
        present, gamma, prior, a = np.flatnonzero(counts[i]), gammas[i], priors[i], logs[i]
        # The photo's own words, a row for each theme, so that the loops below are long and in order.
        n, own = counts[i][present], np.empty((themes, len(present)))
        for j, word in enumerate(present):
            for k in range(themes):
                own[k, j] = exp_b[word, k]
        scale, weights, change = np.empty(len(n)), np.empty(len(n)), np.inf
        for iteration in range(iterations + 1):
            whole = _digamma(gamma.sum())
            for k in range(themes):
                a[k] = _digamma(gamma[k]) - whole
                exp_a[k] = math.exp(max(a[k], -200.0))
            scale[:] = 1e-200
            for k in range(themes):
                row, factor = own[k], exp_a[k]
                for j in range(len(n)):
                    scale[j] += factor * row[j]
            if iteration == iterations or change < 1e-3 * themes:
                break
            for j in range(len(n)):
                weights[j] = n[j] / scale[j]
            change = 0.0
            for k in range(themes):
                row, pull = own[k], 0.0
                for j in range(len(n)):
                    pull += weights[j] * row[j]
                new = prior[k] + exp_a[k] * pull
                change, gamma[k] = change + abs(new - gamma[k]), new
        bound = math.lgamma(prior.sum()) - math.lgamma(gamma.sum())
        for k in range(themes):
            bound += math.lgamma(gamma[k]) - math.lgamma(prior[k]) + (prior[k] - gamma[k]) * a[k]
        for j, word in enumerate(present):
            bound += counts[i, word] * math.log(scale[j])
            if len(expected):
                weight, row, target = counts[i, word] / scale[j], exp_b[word], expected[word]
                for k in range(themes):
                    target[k] += weight * exp_a[k] * row[k]
        bounds[i] = bound
    return bounds, logs
