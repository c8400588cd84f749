"""From scores to confidence, novelty and status. `trust.calibration` learns these rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.graph.forms import largest, softmax

UNKNOWN = 0.5
"""The novelty above which an answer is `unknown`."""
LEAST_CONFIDENCE = 0.8
"""No answer is `ok` with less, whatever the model. A mean of 95% right has room for answers that are coin flips."""
ALWAYS = 1e9
"""Above any margin."""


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
    """The `clearance` below which an answer is `unsure`, however confident."""
    lags: Sequence[float] = (0, 0.75, 2.0)
    """How many deviations the learned clue, a low top score and remoteness each lag in deciding novelty."""
    novelty_cost: float = 0.0
    """How much more of a margin `ok` needs for each deviation of the learned clue."""
    doubt_below: float = ALWAYS
    """The margin below which a first look is not enough."""
    first_look: Mapping[str, Any] | None = None
    """One look scores lower than the two that training took. This makes up for it: a `gain` for the scores, what to add
    to the `clues`, and a factor for the `remoteness`."""
    against_background: bool = False
    """The model has one class, and its classifier's second is the background around the marked objects."""

    def probabilities(self, scores: Array) -> Array:
        return softmax(scores.astype(float) / self.temperature, axis=1)

    def signs(self, clues: Array, remoteness: Array) -> Array:
        return np.stack([clues @ self.clue_weights, -clues[:, 0], np.log(remoteness + 1e-12)], axis=1)

    def strangeness(self, clues: Array, remoteness: Array) -> Array:
        return ((self.signs(clues, remoteness) - self.centres) / self.deviations - np.array(self.lags)).max(axis=1)

    def novelty(self, clues: Array, remoteness: Array) -> Array:
        """From 0 to 1; above `UNKNOWN` is `unknown`."""
        return (1 + np.tanh((self.strangeness(clues, remoteness) - self.unknown_above) / 4)) / 2

    def clearance(self, scores: Array, clues: Array) -> Array:
        """The margin, less what the photo's novelty costs. A new class often leads clearly for its closest relative."""
        return margins(scores) - self.novelty_cost * (clues @ self.clue_weights - self.centres[0]) / self.deviations[0]

    def status(self, confidence: float, clearance: float, novelty: float) -> str:
        if novelty > UNKNOWN:
            return "unknown"
        return "ok" if confidence >= self.unsure_below and clearance >= self.least_margin else "unsure"


def margins(scores: Array) -> Array:
    """Each photo's best score less its second best."""
    best = largest(scores, 2)
    return best[:, 0] - best[:, 1]
