"""Learning a model's confidence, novelty and status from held-out training photos."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax, stdtrit

from fieldmark.classify.base import ClassScores
from fieldmark.core.types import Array
from fieldmark.model.batch_accuracy import AccuracyGauge, rescaled
from fieldmark.model.calibration import Calibration, margins
from fieldmark.trust.thresholds import UNPROVEN, by_clearance_first, by_confidence

ENOUGH = 10
"""With fewer held-out photos than this, presets take the place of estimates."""
ENOUGH_FOR_CLUES = 40
"""With fewer, the clues' deviations are too uncertain to weigh them by, and novelty rests on the top score."""
NOVELTY_COST = 1.5
"""Deviations of the margin for each of novelty. Past this, withheld classes are called `ok` hardly less often."""
WEIGHED_LAGS = (0, 1.25, 2.5)
"""As `Calibration.lags`, for a classifier whose own clues leave the other signs less to add."""
PRESET_MARGIN = 0.75
"""With no folds, `ok` needs this share of the margin that the training photos themselves get."""
KNOWN_KEPT = 0.955
"""The share of known photos that stay clear of `unknown`: 95%, with a little to spare."""


def fit_temperature(scores: Array, y: Array) -> float:
    """By maximum likelihood, with one imagined photo whose runner-up is right, or a faultless sample would
    give certainty. Its margin is the mean one, and at least 1."""
    every = -(-len(y) // 25_000)
    scores, y = scores[::every], y[::every]
    scale = max(float(margins(scores).mean()), 1e-9)

    def loss(log_temperature: float) -> float:
        inverse = np.exp(-log_temperature) / scale
        return (
            np.logaddexp(0, inverse * max(scale, 1)) - log_softmax(scores * inverse, axis=1)[np.arange(len(y)), y].sum()
        )

    return scale * float(np.exp(minimize_scalar(loss, bounds=(-5, 6), options={"xatol": 0.01}).x))


def _set_ok_thresholds(result: Calibration, known: ClassScores, y: Array, *, by_clearance: bool) -> None:
    """The clearance keeps new classes out better than the confidence does, where the novelty weights are good."""
    confidence, right = result.probabilities(known.scores).max(axis=1), known.scores.argmax(axis=1) == y
    if by_clearance:
        result.lags, result.novelty_cost = WEIGHED_LAGS, NOVELTY_COST * float(margins(known.scores).std())
    clearance = result.clearance(known.scores, known.novelty_features)
    thresholds = by_clearance_first if by_clearance else by_confidence
    result.unsure_below, result.least_margin = thresholds(confidence, clearance, right)


def _clue_weights(clues: Array, is_new: Array) -> Array:
    """The direction that tells withheld classes from known ones. With few photos, it stays near the top score."""
    from sklearn.linear_model import LogisticRegression

    top_alone = -np.eye(clues.shape[1])[0]
    if min(is_new.sum(), (~is_new).sum()) < 100:
        return top_alone
    deviations = clues.std(axis=0) + 1e-12
    return LogisticRegression().fit((clues - clues.mean(axis=0)) / deviations, is_new).coef_[0] / deviations


def usable_weights(given: Sequence[float], known: Array, own: Array) -> Array:
    """A classifier's weights for its novelty features, less one that misleads on these photos.

    Nothing is more familiar than a training photo. Where the weights find those, `own`, newer than the held-out
    ones, `known`, a feature is following how much was trained on, and would make the final model call known photos
    `unknown`. That happens where a small set is nearly all one uniform class.
    """
    weights = np.array(given) / (known.std(axis=0) + 1e-9)
    own_levels, known_levels = (np.quantile(features @ weights, [0.5, KNOWN_KEPT]) for features in (own, known))
    if (own_levels > known_levels).any():
        excess = weights * (own.mean(axis=0) - known.mean(axis=0))
        weights[excess.argmax()] = 0
    return weights


def calibrate(
    known: ClassScores,
    y: Array,
    remoteness: Array,
    mixed: ClassScores | None,
    is_new: Array,
    given_weights: Array | None = None,
) -> Calibration:
    """`known` holds the folds' held-out photos, with their labels and remoteness. `mixed` holds those of the
    folds that withheld classes, and `is_new` marks the withheld. `given_weights` are from `usable_weights`."""
    if given_weights is None:
        weights = _clue_weights(known.novelty_features[:0] if mixed is None else mixed.novelty_features, is_new)
    else:
        weights = given_weights
    result = Calibration(fit_temperature(known.scores, y), UNPROVEN, weights, np.zeros(3), np.ones(3), 0.0)
    signs = result.signs(known.novelty_features, remoteness)
    result.centres, result.deviations = signs.mean(axis=0), np.maximum(signs.std(axis=0), [1e-9, 1e-9, 0.05])
    _set_ok_thresholds(result, known, y, by_clearance=given_weights is not None)
    share = min(1.0, KNOWN_KEPT * (1 + 1 / len(y)))
    result.unknown_above = float(np.quantile(result.strangeness(known.novelty_features, remoteness), share))
    if len(y) * (1 - KNOWN_KEPT) < 2:  # the quantile rests on a photo or two, so Student's prediction bound backs it
        result.unknown_above = max(
            result.unknown_above, float(stdtrit(len(y) - 1, KNOWN_KEPT) * (1 + 1 / len(y)) ** 0.5)
        )
    if mixed is not None and is_new.any():
        # Where withheld classes lie well clear of the known ones, the line goes midway between them.
        typical = np.full(is_new.sum(), np.median(remoteness))
        nearest_new = float(np.quantile(result.strangeness(mixed.novelty_features[is_new], typical), 0.1))
        result.unknown_above += max(nearest_new - result.unknown_above, 0) / 2
    return result


def keep_known(calibration: Calibration, features: Array, remoteness: Array, weights: Array) -> None:
    """Raise the line for `unknown`, if need be, so that it keeps its share of these photos, each with a weight.

    A class that is all in one group is never held out, and may look stranger than those that set the line.
    """
    strangeness = calibration.strangeness(features, remoteness)
    line = np.quantile(strangeness, KNOWN_KEPT, weights=weights, method="inverted_cdf")
    calibration.unknown_above = max(calibration.unknown_above, float(line))


def preset(own: ClassScores, remoteness: Array) -> Calibration:
    """Cautious settings from the training photos' own scores, for when too few can be held out.

    Only a photo that leads almost as a training photo does is `ok`. One that lies far from them all, or whose top
    score is well under their mean score, is `unknown`.
    """
    classes, top, rest = own.scores.shape[1], own.novelty_features[:, 0].mean(), own.scores.mean()
    gap, n = max(float(top - rest), 1e-9), len(remoteness)
    # A new photo is less like every class than a training photo is, which among few classes sinks all its scores.
    lowest = rest + gap * (0.11 - 0.7 / (classes - 1))
    centres = np.array([-lowest, -lowest, np.log(remoteness.mean() * (n + 1) / (n - 1) + 1e-12)])
    weights, deviations = -np.eye(own.novelty_features.shape[1])[0], np.array([gap / 10, gap, 0.25])
    # One photo a class says nothing of how a class varies, so only the like of that very photo is `ok`.
    least = (PRESET_MARGIN if n > classes else 0.95) * float(margins(own.scores).mean())
    return Calibration(gap / (4 + np.log(classes)), UNPROVEN, weights, centres, deviations, 0.0, least)


def fit_gauge(scores: Array, y: Array) -> AccuracyGauge:
    """Half an imagined mistake keeps a faultless sample from promising certainty."""
    accuracy, scores = np.sum(scores.argmax(axis=1) == y) / (len(y) + 0.5), rescaled(scores)
    temperature = fit_temperature(scores, y)
    confidence = softmax(scores / temperature, axis=1).max(axis=1).mean()
    return AccuracyGauge(float(np.quantile(margins(scores), 1 - accuracy)), temperature, float(accuracy / confidence))
