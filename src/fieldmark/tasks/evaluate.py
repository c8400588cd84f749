"""How often a model is right on labelled photos."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array
from fieldmark.core.wording import counted, some
from fieldmark.photos.bursts import Shot
from fieldmark.photos.duplicates import tied
from fieldmark.photos.labelled_bursts import burst_groups
from fieldmark.photos.names import class_name, spreadsheet_twins
from fieldmark.photos.photo import NO_ANIMAL, Photo
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import none_readable
from fieldmark.trust.estimate import interval

log = logging.getLogger(__name__)

WANTED = 0.95
"""The share of right answers for which a cut-off is sought."""
FEWEST = 20
"""Among fewer answers, a single mistake is more than `WANTED` allows, so they cannot show that share."""
CUT_OFFS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
"""Confidences for the report's table."""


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
    """The same number for boxes of one file, its exact copies, a burst, and photos of one `Photo.group`."""
    seen_in_training: int
    """How many photos the model was trained on. They are left out, unless there are no others."""
    only_seen: bool
    never_trained: dict[str, int]
    unreadable: list[str]
    left_out: list[tuple[Photo, str]]
    """Those that could not be used, of classes that were never trained, or that were trained on; with the reason."""

    @cached_property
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


class _Judged(NamedTuple):
    photo: Photo
    digest: str
    shot: Shot
    trained_on: bool
    row: tuple


def assess(model: Recognizer, photos: Sequence[Photo]) -> Assessment:
    """Classes match by name. Photos that cannot tell how good the model is are counted apart."""
    model.predictor_.require_boxes(photos)
    names, trained = [str(label) for label in model.classes_], model.predictor_.examples.recogniser()
    known = {name: c for spell in (class_name, str) for c, name in enumerate(map(spell, names))}
    never_trained = Counter(str(photo.label) for photo in photos if str(photo.label) not in known)
    for name, twin in spreadsheet_twins(never_trained, known).items():
        log.warning(f"The label {name!r} was never trained, but a spreadsheet may have made it from {twin!r}.")
    if never_trained.total() == len(photos):
        raise InputError(
            f"None of these classes was trained ({some(list(never_trained))}); name them as the model does: "
            f"{some(list(known))}."
        )
    judged, left_out = [], []
    for answer in model.answers([photo for photo in photos if str(photo.label) in known]):
        if len(answer.classes):
            truth, best = known[str(answer.photo.label)], [known[str(label)] for label, _ in answer.ranking(5)]
            row = truth, best[0], answer.confidence, truth in best, answer.status
            judged.append(_Judged(answer.photo, answer.digest, answer.shot, trained(answer.photo, answer.digest), row))
        else:
            log.warning(f"Left out {answer.photo.name}: {answer.message or NO_ANIMAL}.")
            left_out.append((answer.photo, answer.message or NO_ANIMAL))
    if not judged:
        raise none_readable(len(left_out), *left_out[0])
    if never_trained:
        log.warning(f"Never trained, so left out of the accuracy: {some(list(never_trained))}.")
    unreadable = [photo.name for photo, _ in left_out]
    left_out += [(photo, f"{photo.label} was never trained") for photo in photos if str(photo.label) not in known]

    seen = [each.photo for each in judged if each.trained_on]
    if only_seen := len(seen) == len(judged):
        log.warning(
            "All of these photos were trained on, so the accuracy is too high; name photos that were kept aside."
        )
    elif seen:
        which = some([photo.name for photo in seen], 3)
        log.warning(f"Left out {counted(len(seen), 'photo')} that the model was trained on: {which}.")
        judged = [each for each in judged if not each.trained_on]
        left_out += [(photo, "the model was trained on it") for photo in seen]

    truths, guesses, confidences, in_top5, statuses = map(np.array, zip(*(each.row for each in judged), strict=True))
    bursts = burst_groups([each.photo for each in judged], [each.shot for each in judged])
    ties = [(each.digest, each.photo.group, burst) for each, burst in zip(judged, bursts, strict=True)]
    groups = tied(len(judged), enumerate(ties))
    results = truths, guesses, confidences, in_top5, statuses, groups, len(seen), only_seen
    return Assessment(model, [each.photo for each in judged], *results, dict(never_trained), unreadable, left_out)


def evaluate(model: Recognizer, photos: Sequence[Photo]) -> dict[str, Any]:
    """Accuracies of the best guesses, whatever their status."""
    return assess(model, photos).summary()
