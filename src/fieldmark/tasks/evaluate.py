"""How often a model is right on labelled photos."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array
from fieldmark.photos.duplicates import tied
from fieldmark.photos.names import class_name, spreadsheet_twins
from fieldmark.photos.photo import NO_ANIMAL, Photo, some
from fieldmark.recognizer import Recognizer
from fieldmark.trust.estimate import interval

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    """A model's answers to the labelled photos that it could judge. Classes are numbered as in the model."""

    model: Recognizer
    photos: list[Photo]
    truths: Array
    guesses: Array
    confidences: Array
    in_top5: Array
    statuses: Array
    groups: Array
    """The same number for boxes of one file, its exact copies, and photos of one `Photo.group`."""
    seen_in_training: int
    never_trained: dict[str, int]
    unreadable: list[str]

    @property
    def classes(self) -> list[str]:
        return [str(label) for label in self.model.classes_]

    @property
    def right(self) -> Array:
        return self.truths == self.guesses

    def summary(self) -> dict[str, Any]:
        totals, hits = (np.bincount(self.truths, w, len(self.classes)).tolist() for w in (None, self.right))
        shares = [hit / total if total else None for hit, total in zip(hits, totals, strict=True)]
        return {
            "accuracy": float(self.right.mean()),
            "accuracy_interval": interval(self.right, self.groups),
            "mean_class_accuracy": float(np.mean([share for share in shares if share is not None])),
            "top5_accuracy": float(self.in_top5.mean()),
            "per_class": dict(zip(self.classes, shares, strict=True)),
            "photos": len(self.photos),
            "photos_per_class": dict(zip(self.classes, totals, strict=True)),
            "statuses": dict(Counter(self.statuses.tolist())),
            "never_trained": self.never_trained,
            "seen_in_training": self.seen_in_training,
            "unreadable": self.unreadable,
        }


def assess(model: Recognizer, photos: Sequence[Photo]) -> Assessment:
    """Classes match by name. Photos that cannot be read, or whose class was never trained, are counted apart."""
    model.predictor_.require_boxes(photos)
    names, trained = [str(label) for label in model.classes_], set(model.predictor_.examples.digests)
    known = {name: c for spell in (class_name, str) for c, name in enumerate(map(spell, names))}
    never_trained = Counter(str(photo.label) for photo in photos if str(photo.label) not in known)
    for name, twin in spreadsheet_twins(never_trained, known).items():
        log.warning(f"The label {name!r} was never trained, but a spreadsheet may have made it from {twin!r}.")
    if never_trained.total() == len(photos):
        raise InputError(
            f"None of these classes was trained ({some(list(never_trained))}); the model has {some(list(known))}."
        )
    judged: list[Photo] = []
    rows, ties, seen, unreadable = [], [], 0, []
    for answer in model.answers([photo for photo in photos if str(photo.label) in known]):
        if not len(answer.classes):
            log.warning(f"Left out {answer.photo.name}: {answer.message or NO_ANIMAL}.")
            unreadable.append(answer.photo.name)
            continue
        truth, best = known[str(answer.photo.label)], [known[str(label)] for label, _ in answer.ranking(5)]
        rows.append((truth, best[0], answer.confidence, truth in best, answer.status))
        ties.append((answer.digest, answer.photo.group))
        judged.append(answer.photo)
        seen += answer.digest in trained
    if not rows:
        raise InputError("None of the photos can be read.")
    if never_trained:
        log.warning(f"Never trained, so left out of the accuracy: {some(list(never_trained))}.")
    if seen:
        log.warning(f"{seen} of these photos were trained on, which makes the accuracy too high.")
    truths, guesses, confidences, in_top5, statuses = map(np.array, zip(*rows, strict=True))
    groups = tied(len(judged), enumerate(ties))
    return Assessment(
        model, judged, truths, guesses, confidences, in_top5, statuses, groups, seen, dict(never_trained), unreadable
    )


def evaluate(model: Recognizer, photos: Sequence[Photo]) -> dict[str, Any]:
    """Accuracies of the best guesses, whatever their status."""
    return assess(model, photos).summary()
