"""The compiled loop that chooses which tokens to merge."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array


@njit(cache=True, nogil=True, fastmath=True)
def ward(cosines: Array, weights: Array, count: int) -> Array:
    """Each item's cluster, numbered from 0, once Ward's rule has merged weighted unit vectors down to `count`."""
    n, far = len(weights), np.float32(1e20)
    weights, cost, owner = weights.copy(), np.empty((n, n), np.float32), np.arange(n)
    partner, least = np.empty(n, np.int64), np.empty(n, np.float32)
    for i in range(n):
        for j in range(n):
            cost[i, j] = (1 - cosines[i, j]) * weights[i] * weights[j] / (weights[i] + weights[j])
        cost[i, i] = far
        partner[i] = cost[i].argmin()
        least[i] = cost[i, partner[i]]
    for _ in range(n - count):
        a = least.argmin()
        b, joint = partner[a], least[a]
        for k in range(n):
            if owner[k] == k and k != a and k != b:
                both = (weights[a] + weights[k]) * cost[a, k] + (weights[b] + weights[k]) * cost[b, k]
                cost[a, k] = cost[k, a] = (both - weights[k] * joint) / (weights[a] + weights[b] + weights[k])
            cost[k, b] = far
            if owner[k] == b:
                owner[k] = a
        weights[a] += weights[b]
        least[b] = far
        for k in range(n):
            if owner[k] == k and (k == a or partner[k] == a or partner[k] == b):
                partner[k] = cost[k].argmin()
                least[k] = cost[k, partner[k]]
    return (np.cumsum(owner == np.arange(n)) - 1)[owner]
