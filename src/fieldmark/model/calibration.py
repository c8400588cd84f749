"""From scores to confidence, novelty and status. `trust.calibration` learns these rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from fieldmark.core.types import Array


@dataclass
class Calibration:
    temperature: float
    unsure_below: float
    """The confidence below which an answer is `unsure`."""
    clue_weights: Array
    centres: Array
    deviations: Array
    """The known photos' mean and deviation on each of the three signs of novelty."""
    unknown_above: float
    least_margin: float = 0.0
    """The lead over the runner-up's score below which an answer is `unsure`, however confident."""
    lags: Sequence[float] = (0, 0.75, 2.0)
    """How many deviations the learned clue, a low top score and remoteness each lag in deciding novelty."""

    def probabilities(self, scores: Array) -> Array:
        return softmax(scores.astype(float) / self.temperature, axis=1)

    def signs(self, clues: Array, remoteness: Array) -> Array:
        return np.column_stack([clues @ self.clue_weights, -clues[:, 0], np.log(remoteness + 1e-12)])

    def strangeness(self, clues: Array, remoteness: Array) -> Array:
        return ((self.signs(clues, remoteness) - self.centres) / self.deviations - self.lags).max(axis=1)

    def novelty(self, clues: Array, remoteness: Array) -> Array:
        """From 0 to 1; above 0.5 is `unknown`."""
        return expit((self.strangeness(clues, remoteness) - self.unknown_above) / 2)

    def status(self, confidence: float, margin: float, novelty: float) -> str:
        if novelty > 0.5:
            return "unknown"
        return "ok" if confidence >= self.unsure_below and margin >= self.least_margin else "unsure"


def margins(scores: Array) -> Array:
    """Each photo's best score less its second best."""
    return np.diff(np.partition(scores, -2, axis=1)[:, -2:], axis=1).ravel()
