"""Learning a model's confidence, novelty and status from held-out training photos."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaincinv, log_softmax, softmax, stdtrit

from fieldmark.classify.base import ClassScores
from fieldmark.core.types import Array
from fieldmark.model.batch_accuracy import AccuracyGauge, rescaled
from fieldmark.model.calibration import Calibration, margins

ENOUGH = 10
"""With fewer held-out photos than this, presets take the place of estimates."""
ENOUGH_FOR_CLUES = 40
"""With fewer, the clues' deviations are too uncertain to weigh them by, and novelty rests on the top score."""
RIGHT_WHEN_OK = 0.95
"""What the status `ok` promises."""
RIGHT_WHEN_CLEAR = 0.96
"""The same, where it is judged by clearance: a point to spare for photos that get only one look."""
RIGHT_AT_LEAST, DOUBT = 0.94, 0.2
"""Few photos can look right by luck, so the share right must also reach this, but for this much doubt."""
THRESHOLDS = np.linspace(0.6, 0.9, 7)
"""Of confidence. Above the last, too few answers would be left to be of use."""
THIN_MARGINS = 0.1
"""The share of the folds' margins that is too thin for `ok`. New photos are often harder than the folds were."""
NOVELTY_COST = 1.5
"""Deviations of the margin for each of novelty. Past this, withheld classes are called `ok` hardly less often."""
THIN_SHARES = np.linspace(THIN_MARGINS, 0.9, 33)
"""Of the held-out photos, from which the share that is too unclear for `ok` is chosen."""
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


def _mostly_right(right: Array, share: float = RIGHT_WHEN_OK) -> bool:
    """Whether enough of these answers are right for `ok`, by Clopper and Pearson's lower bound too."""
    hits, misses = np.count_nonzero(right), np.count_nonzero(~right)
    return bool(hits >= share * (hits + misses + 1) and betaincinv(hits, misses + 1, DOUBT) >= RIGHT_AT_LEAST)


def _unsure_below(probabilities: Array, y: Array) -> float:
    """The least confidence above which enough answers are right."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    cautious = max(THRESHOLDS[-1], 1 - len(y) / 300)  # under 30 photos leave the temperature in doubt
    return float(next((least for least in THRESHOLDS if _mostly_right(right[confidence >= least])), cautious))


def _decide_by_clearance(result: Calibration, known: ClassScores, y: Array) -> None:
    """Let `ok` rest on the clearance, which keeps new classes out better than the confidence does."""
    result.lags, result.novelty_cost = WEIGHED_LAGS, NOVELTY_COST * float(margins(known.scores).std())
    clearances, right = result.clearance(known.scores, known.novelty_features), known.scores.argmax(axis=1) == y
    confident = result.probabilities(known.scores).max(axis=1) >= THRESHOLDS[0]
    bounds = np.quantile(clearances, THIN_SHARES).tolist()
    if enough := [
        least for least in bounds if _mostly_right(right[confident & (clearances >= least)], RIGHT_WHEN_CLEAR)
    ]:
        result.unsure_below, result.least_margin = float(THRESHOLDS[0]), enough[0]
    else:
        result.least_margin = bounds[0]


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
    result = Calibration(fit_temperature(known.scores, y), 0.9, weights, np.zeros(3), np.ones(3), 0.0)
    signs = result.signs(known.novelty_features, remoteness)
    result.centres, result.deviations = signs.mean(axis=0), np.maximum(signs.std(axis=0), [1e-9, 1e-9, 0.05])
    result.unsure_below = _unsure_below(result.probabilities(known.scores), y)
    result.least_margin = float(np.quantile(margins(known.scores), THIN_MARGINS))
    if given_weights is not None:
        _decide_by_clearance(result, known, y)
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
    return Calibration(gap / (4 + np.log(classes)), THRESHOLDS[-1], weights, centres, deviations, 0.0, least)


def fit_gauge(scores: Array, y: Array) -> AccuracyGauge:
    """Half an imagined mistake keeps a faultless sample from promising certainty."""
    accuracy, scores = np.sum(scores.argmax(axis=1) == y) / (len(y) + 0.5), rescaled(scores)
    temperature = fit_temperature(scores, y)
    confidence = softmax(scores / temperature, axis=1).max(axis=1).mean()
    return AccuracyGauge(float(np.quantile(margins(scores), 1 - accuracy)), temperature, float(accuracy / confidence))
