"""From scores to confidence, novelty and status, learned from held-out training photos."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax

from fieldmark.classify.base import Verdict
from fieldmark.types import Array

ENOUGH = 10
"""With fewer held-out photos than this, presets take the place of estimates."""
RIGHT_WHEN_OK = 0.95
KNOWN_KEPT = 0.955
HEAD_START = np.array([0, 0.75, 2.0])
"""How many deviations the learned clue, a low top score and remoteness each lag in deciding novelty."""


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

    def probabilities(self, scores: Array) -> Array:
        return softmax(scores.astype(float) / self.temperature, axis=1)

    def _signs(self, clues: Array, remoteness: Array) -> Array:
        return np.column_stack([clues @ self.clue_weights, -clues[:, 0], np.log(remoteness + 1e-12)])

    def _strangeness(self, clues: Array, remoteness: Array) -> Array:
        return ((self._signs(clues, remoteness) - self.centres) / self.deviations - HEAD_START).max(axis=1)

    def novelty(self, clues: Array, remoteness: Array) -> Array:
        """From 0 to 1; above 0.5 is `unknown`."""
        return expit((self._strangeness(clues, remoteness) - self.unknown_above) / 2)

    def status(self, confidence: float, novelty: float) -> str:
        return "unknown" if novelty > 0.5 else "unsure" if confidence < self.unsure_below else "ok"


def fit_temperature(scores: Array, y: Array) -> float:
    """By maximum likelihood, with one imagined photo whose runner-up is right, or a faultless sample would
    give certainty."""
    every = -(-len(y) // 25_000)
    scores, y = scores[::every], y[::every]
    gaps = np.diff(np.partition(scores, -2, axis=1)[:, -2:], axis=1).ravel()
    scale = max(float(gaps.mean()), 1e-9)

    def loss(log_temperature: float) -> float:
        inverse = np.exp(-log_temperature) / scale
        return np.logaddexp(0, inverse) - log_softmax(scores * inverse, axis=1)[np.arange(len(y)), y].sum()

    return scale * float(np.exp(minimize_scalar(loss, bounds=(-5, 6), options={"xatol": 0.01}).x))


def _unsure_below(probabilities: Array, y: Array) -> float:
    """The least confidence, from 0.6 to 0.9, above which enough answers are right."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    for threshold in np.linspace(0.6, 0.85, 6):
        answered = confidence >= threshold
        if right[answered].sum() >= RIGHT_WHEN_OK * (answered.sum() + 1):
            return float(threshold)
    return 0.9


def _clue_weights(clues: Array, is_new: Array) -> Array:
    """The direction that tells withheld classes from known ones. With few photos, it stays near the top score."""
    from sklearn.linear_model import LogisticRegression

    top_alone = -np.eye(clues.shape[1])[0]
    if min(is_new.sum(), (~is_new).sum()) < 100:
        return top_alone
    deviations = clues.std(axis=0) + 1e-12
    return LogisticRegression().fit((clues - clues.mean(axis=0)) / deviations, is_new).coef_[0] / deviations


def calibrate(known: Verdict, y: Array, remoteness: Array, mixed: Verdict | None, is_new: Array) -> Calibration:
    """`known` holds the folds' held-out photos, with their labels and remoteness. `mixed` holds those of the
    folds that withheld classes, and `is_new` marks the withheld."""
    weights = _clue_weights(known.clues[:0] if mixed is None else mixed.clues, is_new)
    result = Calibration(fit_temperature(known.scores, y), 0.9, weights, np.zeros(3), np.ones(3), 0.0)
    result.unsure_below = _unsure_below(result.probabilities(known.scores), y)
    signs = result._signs(known.clues, remoteness)
    result.centres, result.deviations = signs.mean(axis=0), np.maximum(signs.std(axis=0), [1e-9, 1e-9, 0.05])
    share = min(1.0, KNOWN_KEPT * (1 + 1 / len(y)))
    result.unknown_above = float(np.quantile(result._strangeness(known.clues, remoteness), share))
    if mixed is not None and is_new.any():
        # Where withheld classes lie well clear of the known ones, the line goes midway between them.
        typical = np.full(is_new.sum(), np.median(remoteness))
        nearest_new = float(np.quantile(result._strangeness(mixed.clues[is_new], typical), 0.1))
        result.unknown_above += max(nearest_new - result.unknown_above, 0) / 2
    return result


def preset(own: Verdict, remoteness: Array) -> Calibration:
    """Cautious settings from the training photos' own scores, for when too few can be held out.

    Only a photo that scores almost like a training photo is `ok`. One whose top score is no higher than a
    training photo's score for a wrong class, or which lies far from them all, is `unknown`.
    """
    top, rest = own.clues[:, 0].mean(), own.scores.mean()
    gap = max(float(top - rest), 1e-9)
    n = len(remoteness)
    centres = np.array([-rest - 0.05 * gap, -rest, np.log(remoteness.mean() * (n + 1) / (n - 1) + 1e-12)])
    weights = -np.eye(own.clues.shape[1])[0]
    return Calibration(
        gap / (4 + np.log(own.scores.shape[1])), 0.9, weights, centres, np.array([gap / 10, gap, 0.25]), 0.0
    )
