"""How often a model is right on labelled photos."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from fieldmark.tasks.found_and_marked import FindingAssessment, assess_finding
from fieldmark.training.marked_photos import ONLY_CLASS, marked_photos
from fieldmark.trust.estimate import interval

log = logging.getLogger(__name__)

WANTED = 0.95
"""The share of right answers for which a cut-off is sought."""
FEWEST = 20
"""Among fewer answers, a single mistake is more than `WANTED` allows, so they cannot show that share."""
CUT_OFFS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
"""Confidences for the report's table."""
_SEEN = "the model was trained on it"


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
    finding: FindingAssessment | None = None
    """For a model that finds objects. All the rest is then about naming the marked ones."""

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
        naming = {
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
        return naming | (self.finding.summary() if self.finding else {})


class _Judged(NamedTuple):
    photo: Photo
    digest: str
    shot: Shot
    trained_on: bool
    row: tuple


def assess(model: Recognizer, photos: Sequence[Photo]) -> Assessment:
    """Classes match by name. Photos that cannot tell how good the model is are counted apart.

    For a model that finds objects, the photos are marks, as for training one.
    """
    model.require_fitted()
    return _assess_marks(model, photos) if model.finds_ and model.uses_boxes_ else _assess_naming(model, photos)


def _class_numbers(model: Recognizer) -> dict[str, int]:
    names = [str(label) for label in model.classes_]
    return {name: c for spell in (class_name, str) for c, name in enumerate(map(spell, names))}


def _assess_marks(model: Recognizer, marks: Sequence[Photo]) -> Assessment:
    classes, trained = model.classes_.tolist(), model.predictor_.examples.recogniser()
    if classes == [ONLY_CLASS]:  # it was told no names, so every name stands for its class
        marks = [replace(mark, label=None) if mark.box else mark for mark in marks]
    photos, unusable = marked_photos(marks, model.runner, classes[0] if len(classes) == 1 else ONLY_CLASS)
    for photo, why in unusable:
        log.warning(f"Left out {photo.name}: {why}.")
    new = [each for each in photos if not trained(each.photo, each.frame.digest)]
    new = new if any(each.labels for each in new) else photos
    finding, failed = assess_finding(model, new, _class_numbers(model))
    for photo, why in failed:
        log.warning(f"Left out {photo.name}: {why}.")
    unusable += failed
    if finding is None:
        raise none_readable(len(unusable), *unusable[0])
    searched = {each.frame.digest for each in new}
    seen = [each.photo for each in photos if each.frame.digest not in searched]
    _tell_of_seen(seen)
    naming = _assess_naming(model, [mark for each in finding.photos for mark in each.marked if mark.label is not None])
    return replace(
        naming,
        finding=finding,
        seen_in_training=len(finding.photos) if naming.only_seen else len(seen),
        unreadable=[photo.name for photo, _ in unusable] + naming.unreadable,
        left_out=unusable + naming.left_out + [(photo, _SEEN) for photo in seen],
    )


def _tell_of_seen(seen: list[Photo]) -> None:
    if seen:
        which = some([photo.name for photo in seen], 3)
        log.warning(f"Left out {counted(len(seen), 'photo')} that the model was trained on: {which}.")


def _assess_naming(model: Recognizer, photos: Sequence[Photo]) -> Assessment:
    model.predictor_.require_boxes(photos, unless_found=False)
    known, trained = _class_numbers(model), model.predictor_.examples.recogniser()
    never_trained = Counter(str(photo.label) for photo in photos if str(photo.label) not in known)
    for name, twin in spreadsheet_twins(never_trained, known).items():
        log.warning(f"The label {name!r} was never trained, but a spreadsheet may have made it from {twin!r}.")
    if never_trained.total() == len(photos):
        raise InputError(
            f"None of these classes was trained ({some(list(never_trained))}); name them as the model does: "
            f"{some(list(known))}."
        )
    judged, left_out = [], []
    for answer, _ in model.predictor_.answers([photo for photo in photos if str(photo.label) in known], model.runner):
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
    else:
        _tell_of_seen(seen)
        judged = [each for each in judged if not each.trained_on]
        left_out += [(photo, _SEEN) for photo in seen]

    truths, guesses, confidences, in_top5, statuses = map(np.array, zip(*(each.row for each in judged), strict=True))
    bursts = burst_groups([each.photo for each in judged], [each.shot for each in judged])
    ties = [(each.digest, each.photo.group, burst) for each, burst in zip(judged, bursts, strict=True)]
    groups = tied(len(judged), enumerate(ties))
    results = truths, guesses, confidences, in_top5, statuses, groups, len(seen), only_seen
    return Assessment(model, [each.photo for each in judged], *results, dict(never_trained), unreadable, left_out)


def evaluate(model: Recognizer, photos: Sequence[Photo]) -> dict[str, Any]:
    """Accuracies of the best guesses, whatever their status; and how well objects are found, where they are."""
    return assess(model, photos).summary()
