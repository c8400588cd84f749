"""The compiled loop of template detection."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array


@njit(cache=True, nogil=True)
def greedy(scores: Array, places: Array, bonus: Array, diversity: float, at_least: int) -> Array:
    """Add the template and place with the largest gain, while that is positive or too few are placed."""
    count, n = scores.shape
    chosen, best = np.full(count, -1), np.full(count, -1)
    support, free = np.zeros(count), np.ones(n, np.bool_)
    for placed in range(count):
        winner, gain = -1, -np.inf if placed < at_least else 0.0
        for k in range(count):
            if chosen[k] >= 0 or best[k] == -2:
                continue
            if best[k] < 0 or not free[best[k]]:
                best[k], top = -2, -np.inf
                for p in range(n):
                    if scores[k, p] > top and free[p]:
                        best[k], top = p, scores[k, p]
            if best[k] >= 0 and scores[k, best[k]] + support[k] > gain:
                winner, gain = k, scores[k, best[k]] + support[k]
        if winner < 0:
            break
        place = chosen[winner] = best[winner]
        support += bonus[winner]
        for p in range(n):
            squared = 0.0
            for axis in range(places.shape[1]):
                squared += (places[p, axis] - places[place, axis]) ** 2
            free[p] &= squared >= diversity * diversity
    return chosen
