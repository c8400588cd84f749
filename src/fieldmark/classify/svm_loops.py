"""The compiled solver of the support vector machines."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array


@njit(cache=True, nogil=True, fastmath=True)
def coordinate_descent(gram: Array, signs: Array, costs: Array, tolerance: float) -> Array:
    """Signed dual variables a of one squared-hinge machine with no bias, whose score is gram · a.

    Minimises ½ aᵀ(gram + diag(1 / 2C))a − signs · a subject to signs · a ≥ 0 elementwise (Hsieh et al.
    2008). A row whose cost C is 0 is left out.
    """
    n = len(signs)
    a, scores = np.zeros(n, np.float32), np.zeros(n, np.float32)
    order, state = np.flatnonzero(costs), np.uint64(1)
    for _ in range(1000):
        worst = 0.0
        for place in range(len(order)):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = place + np.int64(state >> np.uint64(33)) % (len(order) - place)
            order[place], order[other] = order[other], order[place]
            i = order[place]
            ridge = 0.5 / costs[i]
            slope = signs[i] * (scores[i] + ridge * a[i]) - 1
            violation = abs(slope) if a[i] != 0 else -slope
            worst = max(worst, violation)
            if violation > tolerance / 2:
                value = signs[i] * max(signs[i] * a[i] - slope / (gram[i, i] + ridge), 0)
                change, row = np.float32(value - a[i]), gram[i]
                a[i] = value
                for j in range(n):
                    scores[j] += change * row[j]
        if worst <= tolerance:
            break
    return a
