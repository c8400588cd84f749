"""Fitting a classifier together with what its folds say about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fieldmark.classify.base import ClassScores
from fieldmark.core.sampling import Split, make_folds
from fieldmark.core.scratch import in_strips
from fieldmark.core.types import Array
from fieldmark.model.batch_accuracy import AccuracyGauge
from fieldmark.model.calibration import Calibration, margins
from fieldmark.trust.calibration import (
    ENOUGH,
    ENOUGH_FOR_CLUES,
    calibrate,
    fit_gauge,
    keep_known,
    preset,
    usable_weights,
)

FOLDS = 5
"""Each then trains on four fifths of the photos, which keeps the estimate only a little low."""
MOST_SCORES = 10_000_000
"""Photos times classes that calibration works on. With the most classes that is still a thousand photos."""
OWN_PHOTOS = 500
"""Enough of the training photos to tell how the final model scores them on average."""


class Validated(Protocol):
    """What validation needs of a classifier."""

    novelty_weights: Sequence[float] | None

    def fit_held_out(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]: ...
    def class_scores(self, X: Array) -> ClassScores: ...


@dataclass(frozen=True)
class Validation:
    calibration: Calibration
    gauge: AccuracyGauge | None
    rows: Array
    """The photos that could be held out."""
    guesses: Array
    confidences: Array
    margins: Array
    """What a model that never saw each of them says."""


def _sampled(splits: list[Split], verdicts: list[ClassScores]) -> tuple[Array, ClassScores]:
    """The held-out rows and their verdict; every so many of them, where there are more than `MOST_SCORES` scores."""
    every = -(-sum(each.scores.size for each in verdicts) // MOST_SCORES)
    thinned = [ClassScores(each.scores[::every].astype(float), each.novelty_features[::every]) for each in verdicts]
    return np.concatenate([test[::every] for _, test in splits]), ClassScores.joined(thinned)


def _evenly(rows: Array, most: int) -> Array:
    return rows[:: -(-len(rows) // most)]


def _for_each_photo(verdicts: list[ClassScores], measure: Callable[[Array], Array]) -> Array:
    return np.concatenate([in_strips(measure, each.scores, 256) for each in verdicts])


def fit_and_validate(
    classifier: Validated, X: Array, y: Array, groups: Array, remoteness: Array, seed: int
) -> Validation:
    """Fit `classifier` on everything. Every step of it that sees labels is repeated inside each fold."""
    rng = np.random.default_rng(seed)
    folds = make_folds(y, groups, FOLDS, rng)
    if sum(len(test) for _, test in folds) < ENOUGH:
        classifier.fit_held_out(X, y, groups, [])
        calibration = preset(classifier.class_scores(_evenly(X, OWN_PHOTOS)), remoteness)
        return Validation(calibration, None, np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0))
    withheld = withhold_classes(folds, y, rng)[: None if classifier.novelty_weights is None else 1]
    verdicts = classifier.fit_held_out(X, y, groups, folds + withheld)
    of_folds = verdicts[: len(folds)]
    rows, known = _sampled(folds, of_folds)
    mixed, is_new = None, np.zeros(0, bool)
    if withheld:
        mixed_rows, mixed = _sampled(withheld, verdicts[len(folds) :])
        is_new = np.isinf(mixed.scores[np.arange(len(mixed_rows)), y[mixed_rows]])
    weights = None
    if classifier.novelty_weights is not None and len(rows) >= ENOUGH_FOR_CLUES:
        own = classifier.class_scores(X[np.sort(_evenly(rows, OWN_PHOTOS))])
        weights = usable_weights(classifier.novelty_weights, known.novelty_features, own.novelty_features)
    calibration = calibrate(known, y[rows], remoteness[rows], mixed, is_new, weights)
    held_out = np.concatenate([test for _, test in folds])
    never_held_out = np.setdiff1d(np.arange(len(y)), held_out)
    if len(never_held_out):
        sample = _evenly(never_held_out, OWN_PHOTOS)
        features = np.vstack([known.novelty_features, classifier.class_scores(X[sample]).novelty_features])
        stands_for = np.repeat([len(held_out) / len(rows), len(never_held_out) / len(sample)], [len(rows), len(sample)])
        keep_known(calibration, features, remoteness[np.r_[rows, sample]], stands_for)
    answers = (
        _for_each_photo(of_folds, lambda scores: scores.argmax(axis=1)),
        _for_each_photo(of_folds, lambda scores: calibration.probabilities(scores).max(axis=1)),
        _for_each_photo(of_folds, margins),
    )
    return Validation(calibration, fit_gauge(known.scores, y[rows]), held_out, *answers)


def withhold_classes(folds: list[Split], y: Array, rng: np.random.Generator) -> list[Split]:
    """Up to three folds again, each trained without another quarter of the classes, whose photos are all scored."""
    classes = rng.permutation(y.max() + 1)
    splits = []
    for (train, test), start in zip(folds[:3], range(3), strict=False):
        withheld = np.isin(y, classes[start::4])
        if len(np.unique(y[train][~withheld[train]])) > 1 and withheld.any():
            splits.append((train[~withheld[train]], np.union1d(test, np.flatnonzero(withheld))))
    return splits
