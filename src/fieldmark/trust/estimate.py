"""How accurate a model is likely to be, from held-out training photos."""

from collections import Counter
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.trust.calibration import ENOUGH


def interval(right: Array, groups: Array) -> list[float]:
    """Wilson's 95% interval, at the number of independent photos that the groups are worth."""
    n, p = len(right), right.mean()
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    variance = np.square(np.bincount(group, right - p)).sum()
    if len(sizes) >= 20 and variance > 0:
        n = np.clip(p * (1 - p) * n**2 / variance, n**2 / np.square(sizes).sum(), n)
    else:  # too few groups, or no errors, to tell how alike a group's photos fare: assume wholly alike
        n = n**2 / np.square(sizes).sum()
    z2 = 1.96**2
    centre, reach = p + z2 / (2 * n), np.sqrt(z2 * (p * (1 - p) + z2 / (4 * n)) / n)
    return [float(np.clip((centre + sign * reach) / (1 + z2 / n), 0, 1)) for sign in (-1, 1)]


def no_estimate(classes: list[Any]) -> dict[str, Any]:
    return {"accuracy": None, "interval": None, "photos": 0, "weakest": [], "confused": [], "not_evaluated": classes}


def estimate(y: Array, guesses: Array, groups: Array, classes: list[Any]) -> dict[str, Any]:
    """Accuracy, its interval, the weakest classes and the most confused pairs; None where it cannot be told."""
    counts = np.bincount(y, minlength=len(classes))
    if len(y) < ENOUGH or np.count_nonzero(counts) < 2:
        return no_estimate(classes)
    right = guesses == y
    accuracies = np.where(counts > 0, np.bincount(y, right, len(classes)) / np.maximum(counts, 1), 1)
    pairs = Counter(map(tuple, np.sort(np.column_stack([y, guesses])[~right], axis=1).tolist()))
    return {
        "accuracy": float(right.mean()),
        "interval": interval(right, groups),
        "photos": len(y),
        "weakest": [
            [classes[c], float(accuracies[c])] for c in np.argsort(accuracies, kind="stable")[:5] if accuracies[c] < 1
        ],
        "confused": [[classes[one], classes[other], count] for (one, other), count in pairs.most_common(5)],
        "not_evaluated": [classes[c] for c in np.flatnonzero(counts == 0)],
    }
