"""Faults in a set of labelled photos. Nothing is changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.core.wording import counted, some
from fieldmark.methods import configured
from fieldmark.photos.duplicates import views_under_several_labels
from fieldmark.photos.names import similar_names
from fieldmark.photos.photo import Box, Photo
from fieldmark.recipe import Recipe
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import none_readable
from fieldmark.training.checkpoint import resumable
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.finding import finding_stages, labelled_boxes, learn_finder, likely_unmarked
from fieldmark.training.fitting import fit_predictor, labelled, refuse_too_many_classes, with_labels
from fieldmark.training.marked_photos import marked_photos
from fieldmark.trust.validation import Validation

RARE = 5
"""With fewer independent photos than this, a class cannot be in every fold."""
SUSPECT = 0.8
"""A label is likely wrong when a model that never saw the photo is this sure of another."""


@dataclass(frozen=True)
class Finding:
    kind: str
    """`unreadable`, `duplicate`, `conflict`, `backdrop`, `camera`, `rare_class`, `similar_names`, `wrong_label` or
    `unmarked`."""
    paths: list[str]
    message: str
    box: Box | None = None
    """Where in the photo, if it is about one object."""


def check(photos: Iterable[Any], labels: Iterable[Any] | None = None, **options: Any) -> list[Finding]:
    """Unreadable files, duplicates, one photo under two labels, rare classes and likely wrong labels.

    `options` are those of `Recognizer`. With `find`, also likely objects that have no mark.
    """
    model = Recognizer(**options)
    if model.find:
        return _check_marks(model, with_labels(photos, labels))
    photos = labelled(photos, labels)
    refuse_too_many_classes([photo.label for photo in photos])
    return _check_labels(model, configured(model.method, model.settings, model.seed), photos)


def _check_marks(model: Recognizer, marks: list[Photo]) -> list[Finding]:
    stages = finding_stages(model.method, model.settings, model.seed)
    refuse_too_many_classes(mark.label for mark in marks)
    photos, unusable = marked_photos(marks, model.runner)
    if not photos:
        raise none_readable(len(unusable), *unusable[0])
    learned = learn_finder(stages, photos, model.runner, model.seed)
    findings = _unreadable(unusable)
    for path, box, confidence in likely_unmarked(photos, learned):
        message = f"There seems to be an object at {list(box)} ({confidence:.0%}) that has no mark."
        findings.append(Finding("unmarked", [path], message, box))
    boxes = labelled_boxes(photos, learned.marked)
    return findings + (_check_labels(model, stages.naming, boxes) if len({box.label for box in boxes}) > 1 else [])


def _unreadable(photos: list[tuple[Photo, str]]) -> list[Finding]:
    return [Finding("unreadable", [photo.name], f"It cannot be used: {why}.") for photo, why in photos]


def _check_labels(model: Recognizer, recipe: Recipe, photos: list[Photo]) -> list[Finding]:
    with resumable(recipe, photos, model.runner, model.seed) as data:
        findings = [*_unreadable(data.unreadable), *map(_copies, data.copies), *_shortcuts(data), *_classes(data)]
        if len(classes := np.unique(data.labels)) > 1:
            findings += _wrong_labels(data, classes, fit_predictor(recipe, data, model.runner, model.seed)[1])
    return findings


def _wrong_labels(data: EncodedSet, classes: Array, held_out: Validation) -> Iterator[Finding]:
    """The surest first."""
    chances, guesses = held_out.confidences, classes[held_out.guesses]
    for i in np.argsort(-chances, kind="stable"):
        if chances[i] >= SUSPECT and guesses[i] != (photo := data.photos[held_out.rows[i]]).label:
            box = data.frames[held_out.rows[i]].box if photo.box else None
            where = f" at {list(box)}" if box else ""
            message = f"Labelled {photo.label}{where}, but it looks like {guesses[i]} ({chances[i]:.0%})."
            yield Finding("wrong_label", [photo.name], message, box)


def _copies(files: list[Photo]) -> Finding:
    paths, labels = [photo.name for photo in files], sorted({str(photo.label) for photo in files})
    if len(labels) > 1:
        return Finding(
            "conflict", paths, f"One picture has {len(labels)} labels: {some(labels)}. Keep only the right one."
        )
    return Finding("duplicate", paths, f"{len(files)} files of {labels[0]} hold the same picture.")


def _shortcuts(data: EncodedSet) -> Iterator[Finding]:
    """Labels that follow something other than the object."""
    signatures = [frame.signature for frame in data.frames]
    conflicts = [{photo.name for photo in files} for files in data.copies if len({p.label for p in files}) > 1]
    copied = set().union(*conflicts)
    for rows in views_under_several_labels(signatures, data.labels):
        paths, labels = [data.photos[row].name for row in rows], sorted(set(map(str, data.labels[rows].tolist())))
        if len(paths) > 2 or not copied.issuperset(paths):
            message = (
                f"{len(paths)} photos show the same view under the labels {some(labels)}. If that is only the "
                "backdrop, as in a burst's frames after the animal has left, remove them."
            )
            yield Finding("backdrop", paths, message)
    if warning := data.camera_warning():
        yield Finding("camera", [], warning)


def _classes(data: EncodedSet) -> Iterator[Finding]:
    names, paths = [str(label) for label in data.labels.tolist()], defaultdict(list)
    for name, photo in zip(names, data.photos, strict=True):
        paths[name].append(photo.name)
    counts = Counter(name for name, _ in set(zip(names, data.groups.tolist(), strict=True)))
    for name in sorted({str(photo.label) for photo, _ in data.unreadable} | set(counts)):
        if counts[name] < RARE:
            message = f"{name} has only {counted(counts[name], 'independent photo')}; about 15 work well."
            yield Finding("rare_class", paths[name], message)
    for alike in similar_names(counts):
        yield Finding("similar_names", [], f"These may be one class: {some(alike)}. If so, rename one.")
