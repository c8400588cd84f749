"""How accurate a model is on new photos, told from their scores alone.

Each photo casts two votes, whose means over the held-out training photos both equal those photos' accuracy: whether
its margin passes a threshold (Garg et al. 2022), and its confidence. Blur or a new backdrop shrinks all of a photo's
scores, also when the answer stays right, so they are first divided by the square root of their range.
"""

from dataclasses import dataclass

import numpy as np

from fieldmark.core.types import Array
from fieldmark.graph.forms import softmax
from fieldmark.model.calibration import margins

MOST = 0.99
"""Margins cannot vouch for more."""
FEWEST = 20
"""The mean vote of fewer photos than this says too little to show."""


def rescaled(scores: Array) -> Array:
    scores = scores.astype(float)
    lead = scores.max(axis=1) - scores.mean(axis=1, where=np.isfinite(scores))
    return scores / np.sqrt(lead + 1e-12)[:, None]


@dataclass
class AccuracyGauge:
    threshold: float
    temperature: float
    confidence_weight: float

    def votes(self, scores: Array) -> Array:
        """For each photo, from 0 to about 1. Only their mean over a batch has a meaning."""
        scores = rescaled(scores)
        confidence = softmax(scores / self.temperature, axis=1).max(axis=1)
        return ((margins(scores) >= self.threshold) + self.confidence_weight * confidence) / 2


def batch_accuracy(votes: list[float]) -> float | None:
    """None for too few photos. A photo with no vote has NaN."""
    cast = np.array(votes)[~np.isnan(votes)]
    return min(float(cast.mean()), MOST) if len(cast) >= FEWEST else None
