"""Labels that a person gave elsewhere, brought into a project."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fieldmark.core.wording import some
from fieldmark.photos.photo import Photo
from fieldmark.record.decisions import Decisions
from fieldmark.record.record import Record

log = logging.getLogger(__name__)


def _on_its_only_box(photo: Photo, record: Record) -> Photo:
    """A label for a whole frame that has one object is that object's."""
    entries = [] if photo.box else record.entries_at([record.path_of(photo)])
    if len(entries) == 1 and entries[0].photo.box and not (entries[0].file.changed and entries[0].file.picture):
        return replace(entries[0].photo, label=photo.label)
    return photo


def import_labels(photos: Sequence[Photo], record: Record, decisions: Decisions) -> None:
    """What was decided in the project is never replaced."""
    record.refresh()
    photos = [_on_its_only_box(photo, record) for photo in photos]
    record.add(photos)
    numbers = record.objects_of(photos)
    given = defaultdict(set)
    for photo, number in zip(photos, numbers, strict=True):
        if number:
            given[number].add(photo.label)
    decided, standing = decisions.ever_decided(), decisions.standing()[1]
    new = {number: labels for number, labels in given.items() if number not in decided and len(labels) == 1}
    decisions.record("imported", [(number, label, None) for number, (label,) in new.items()])

    passed_over = defaultdict(list)
    for photo, number in zip(photos, numbers, strict=True):
        if not number:
            passed_over["cannot be read"].append(photo.name)
        elif len(given[number]) > 1:
            passed_over["have several labels"].append(photo.name)
        elif number in decided and not (number in standing and standing[number].label == photo.label):
            passed_over["keep what was decided in the project"].append(photo.name)
    for why, names in passed_over.items():
        log.warning(f"{len(names)} labelled photos {why}: {some(names)}.")
