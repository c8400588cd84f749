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

WANTED = 0.95
"""The share of right answers for which a cut-off is sought."""
FEWEST = 20
"""Among fewer answers, a single mistake is more than `WANTED` allows, so they cannot show that share."""
CUT_OFFS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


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
    seen: Array
    """Whether each photo was trained on."""
    never_trained: dict[str, int]
    unreadable: list[str]
    left_out: list[tuple[Photo, str]]
    """Those that could not be used, then those of classes that were never trained, each with the reason."""

    @property
    def seen_in_training(self) -> int:
        return int(self.seen.sum())

    @property
    def classes(self) -> list[str]:
        return [str(label) for label in self.model.classes_]

    @property
    def right(self) -> Array:
        return self.truths == self.guesses

    def at_least(self, confidence: float) -> dict[str, Any] | None:
        """The share of the answers that are this confident, and how many of those are right; None if none is."""
        if not (kept := self.confidences >= confidence).any():
            return None
        right = self.right[kept]
        shares = {"kept": float(kept.mean()), "right": float(right.mean())}
        return {"confidence": confidence, **shares, "interval": interval(right, self.groups[kept])}

    def cut_off(self) -> dict[str, Any] | None:
        """`at_least` the lowest whole percent of confidence from which 95% of the answers are right."""
        for confidence in (n / 100 for n in range(100)):
            right = self.right[self.confidences >= confidence]
            if len(right) >= FEWEST and right.mean() >= WANTED:
                return self.at_least(confidence)
        return None

    def advice(self) -> str:
        """`cut_off` in words."""
        if len(self.photos) < FEWEST:
            return f"It takes at least {FEWEST} photos to find the confidence from which {WANTED:.0%} are right."
        if not (found := self.cut_off()):
            return f"At no confidence are {WANTED:.0%} of {FEWEST} or more answers right, so check them all."
        if not found["confidence"]:
            return f"At least {WANTED:.0%} of the answers are right with no cut-off on their confidence."
        return (
            f"For {WANTED:.0%} right, keep the answers with a confidence of {found['confidence']:.0%} or more: "
            f"that is {found['kept']:.1%} of these photos, and {found['right']:.1%} of those are right. "
            "The cut-off was chosen on these photos, so expect a little less on others."
        )

    def summary(self) -> dict[str, Any]:
        totals, hits = (np.bincount(self.truths, w, len(self.classes)).tolist() for w in (None, self.right))
        shares = [hit / total if total else None for hit, total in zip(hits, totals, strict=True)]
        cut_off = self.cut_off()
        levels = sorted({*CUT_OFFS, cut_off["confidence"] if cut_off else 0.0})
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
            "cut_offs": [*filter(None, map(self.at_least, levels))],
            "cut_off_95": cut_off,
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
    rows, ties, left_out = [], [], []
    for answer in model.answers([photo for photo in photos if str(photo.label) in known]):
        if not len(answer.classes):
            log.warning(f"Left out {answer.photo.name}: {answer.message or NO_ANIMAL}.")
            left_out.append((answer.photo, answer.message or NO_ANIMAL))
            continue
        truth, best = known[str(answer.photo.label)], [known[str(label)] for label, _ in answer.ranking(5)]
        rows.append((truth, best[0], answer.confidence, truth in best, answer.status, answer.digest in trained))
        ties.append((answer.digest, answer.photo.group))
        judged.append(answer.photo)
    if not rows:
        raise InputError("None of the photos can be read.")
    if never_trained:
        log.warning(f"Never trained, so left out of the accuracy: {some(list(never_trained))}.")
    truths, guesses, confidences, in_top5, statuses, seen = map(np.array, zip(*rows, strict=True))
    if seen.any():
        which = some([judged[row].name for row in np.flatnonzero(seen)], 3)
        log.warning(f"{seen.sum()} of these photos were trained on, which makes the accuracy too high: {which}.")
    unreadable = [photo.name for photo, _ in left_out]
    left_out += [(photo, f"{photo.label} was never trained") for photo in photos if str(photo.label) not in known]
    results = truths, guesses, confidences, in_top5, statuses, tied(len(judged), enumerate(ties)), seen
    return Assessment(model, judged, *results, dict(never_trained), unreadable, left_out)


def evaluate(model: Recognizer, photos: Sequence[Photo]) -> dict[str, Any]:
    """Accuracies of the best guesses, whatever their status."""
    return assess(model, photos).summary()
