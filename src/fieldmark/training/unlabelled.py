"""Training on the surest guesses among unlabelled photos too, where held-out labels show no harm in it."""

import logging
from collections.abc import Sequence

import numpy as np

from fieldmark.classify.base import Classifier, ClassScores
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.threads import thread_limit
from fieldmark.core.types import Array
from fieldmark.photos.photo import Photo
from fieldmark.run.extractor import Encoded, Extractor
from fieldmark.run.runner import Runner
from fieldmark.training.compact import Compactor
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.pile_model import PILE_SAMPLE, PLENTY, PileModel, trusted_guesses
from fieldmark.trust.validation import FOLDS

log = logging.getLogger(__name__)
GUESSES_EACH = 30
"""More guesses of one class add little but time."""
PILE_EACH, PILE_LEAST = 60, 2000
"""Of a larger pile, only a sample is described: this many for each class, or in all."""


def encode_pile(extractor: Extractor, photos: list[Photo], data: EncodedSet, runner: Runner, seed: int) -> Array:
    """The vectors of a sample of the photos, less any that has a label or cannot be read."""
    photos = [photo for photo in photos if not photo.empty]
    count = min(max(PILE_LEAST, PILE_EACH * len(set(data.labels.tolist()))), PILE_SAMPLE) + len(data.photos)
    sample = [photos[i] for i in np.sort(np.random.default_rng(seed).permutation(len(photos))[:count])]
    seen, vectors = {(frame.digest, frame.box) for frame in data.frames}, []
    with thread_limit(1):
        for found in extractor.extract(sample, runner, "Describing the pile"):
            if isinstance(found, Encoded) and (key := (found.frame.digest, found.frame.box)) not in seen:
                seen.add(key)
                vectors.append(found.vectors)
    return np.array(vectors, data.vectors.dtype).reshape(-1, *data.vectors.shape[1:])


class WithPile:
    """Stands in for a classifier while that is fitted and validated. Each fold guesses from its own labels alone."""

    def __init__(self, classifier: Classifier, pile: Array, seed: int) -> None:
        self.classifier, self.pile, self.seed = classifier, pile, seed
        self.novelty_weights = classifier.novelty_weights

    def fit_held_out(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        plain = self.classifier.fit_held_out(X, y, groups, splits)
        if len(self.pile) < PLENTY * (y.max() + 1):
            log.warning(
                f"The {len(self.pile)} unlabelled photos were not used: it takes {PLENTY} for each class to be of help."
            )
            return plain
        compactor = Compactor.learn(np.concatenate([X, self.pile]))
        labelled, pile = compactor(X), compactor(self.pile)

        def fit(model: Classifier, rows: Array) -> Classifier:
            present, inner = np.unique(y[rows], return_inverse=True)
            chosen = trusted_guesses(scores := PileModel(labelled[rows], inner, pile).scores(pile))
            chosen = chosen[stratified_sample(scores[chosen].argmax(axis=1), GUESSES_EACH * len(present), self.seed)]
            return model.fit(
                np.concatenate([X[rows], self.pile[chosen]]),
                np.r_[y[rows], present[scores[chosen].argmax(axis=1)]],
                np.r_[groups[rows], groups.max() + 1 + chosen],
            )

        models = (fit(self.classifier.unfitted(), train) for train, _ in splits)
        guided = [
            m.class_scores(X[test]).among(m.classes_, y.max() + 1) for m, (_, test) in zip(models, splits, strict=True)
        ]
        gains = np.zeros(0, int)
        for (_, test), one, other in list(zip(splits, guided, plain, strict=True))[:FOLDS]:
            gains = np.r_[gains, (one.scores.argmax(axis=1) == y[test]) * 1 - (other.scores.argmax(axis=1) == y[test])]
        if gains.sum() < -np.sqrt(np.abs(gains).sum()):  # worse by more than a standard error
            log.warning("The unlabelled photos were not used: in testing on your labels, they made the model worse.")
            return plain
        log.warning(f"It also learned from its surest guesses among {len(pile)} unlabelled photos.")
        fit(self.classifier, np.arange(len(y)))
        return guided

    def class_scores(self, X: Array) -> ClassScores:
        return self.classifier.class_scores(X)
