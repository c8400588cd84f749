"""From a list of marks, each a `Photo`, to the pictures in which they lie."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.types import Array
from fieldmark.core.wording import counted, some
from fieldmark.find.boxes import centres
from fieldmark.find.marks import Marked
from fieldmark.model.finding import as_corners, whole_pixels, with_box
from fieldmark.photos.decode import decode
from fieldmark.photos.identity import places
from fieldmark.photos.photo import Box, Photo, is_point
from fieldmark.run.extractor import forgiving
from fieldmark.run.features import Frame, picture_of
from fieldmark.run.runner import Runner

log = logging.getLogger(__name__)

ONLY_CLASS = "object"
"""The label of all marks, where none has one."""
GLANCE = 64
"""The detail at which a picture is decoded to learn its size and hash."""


@dataclass(frozen=True)
class MarkedPhoto:
    photo: Photo
    """With no box and no label."""
    frame: Frame
    boxes: Array
    """(left, top, right, bottom) in the upright picture's pixels."""
    points: Array
    labels: list[Any]
    """Those of the boxes, then those of the points. None for an object whose class is not known."""

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.signature.size

    def as_photos(self, boxes: Array) -> list[Photo]:
        """A labelled photo for each object, given the boxes of them all, those of the points too."""
        whole = whole_pixels(boxes, self.size)
        return [replace(self.photo, box=box, label=label) for box, label in zip(whole, self.labels, strict=True)]

    def for_finder(self, group: str) -> Marked:
        return Marked(self.photo.name, partial(_picture, self.photo), self.size, self.boxes, self.points, group)


def _picture(photo: Photo) -> Image.Image:
    return decode(photo).image


def _frame(photo: Photo) -> Frame:
    return picture_of(photo, GLANCE)[0]


def marked_photos(
    marks: Sequence[Photo], runner: Runner, only_class: Any = ONLY_CLASS
) -> tuple[list[MarkedPhoto], list[tuple[Photo, str]]]:
    """Each picture once, with all its marks; and the photos that cannot be used, with the reason."""
    if not any(mark.box for mark in marks):
        raise InputError(
            "These photos have no marked objects to find. Mark every object with a box or a point: in a labelling "
            "tool, or in a table with the columns path, label, x, y, width and height."
        )
    if all(mark.label is None for mark in marks if mark.box):
        marks = [replace(mark, label=only_class) if mark.box else mark for mark in marks]
    classes, place = {mark.label for mark in marks if mark.box} - {None}, places()
    by_file: dict[Any, list[Photo]] = {}
    for mark in marks:
        by_file.setdefault(place(mark.source) if mark.path else id(mark.source), []).append(mark)
    files = [replace(with_box(own[0], None), label=None, empty=False) for own in by_file.values()]
    frames = runner.map(partial(forgiving, _frame), files, "Reading photos")

    pictures: dict[str, MarkedPhoto] = {}
    unusable, copies = [], []
    for photo, own, frame in zip(files, by_file.values(), frames, strict=True):
        marked = frame if isinstance(frame, PhotoError) else forgiving(partial(_gathered, frame, own, classes), photo)
        if isinstance(marked, PhotoError):
            unusable.append((photo, str(marked)))
        elif (first := pictures.setdefault(frame.digest, marked)) is not marked:
            pictures[frame.digest], fewer = sorted([first, marked], key=lambda each: -len(each.labels))
            copies.append(fewer.photo.name)
    if copies:
        log.warning(f"Left out {counted(len(copies), 'photo')} whose picture is in another file too: {some(copies)}.")
    return list(pictures.values()), unusable


def _gathered(frame: Frame, marks: list[Photo], classes: set[Any], photo: Photo) -> MarkedPhoto:
    """Raises `PhotoError` where an object that the photo holds would be taken for background."""
    placed = [mark for mark in marks if mark.box]
    if not placed and (named := [mark.label for mark in marks if mark.label in classes]):
        raise PhotoError(f"it is labelled {named[0]}, but no object is marked in it; mark them, or clear its label")
    labels: dict[tuple[bool, Box], set[Any]] = {}
    for mark in sorted(placed, key=is_point):
        labels.setdefault((is_point(mark), _in_pixels(mark, frame)), set()).update({mark.label} - {None})
    if any(len(own) > 1 for own in labels.values()):
        log.warning(f"An object in {photo.name} has several labels, so its class is not used; give it only one.")
    corners = as_corners(box for _, box in labels)
    pointed = np.array([point for point, _ in labels], bool)
    photo = replace(photo, group=next((mark.group for mark in marks if mark.group is not None), None))
    single = [own.pop() if len(own) == 1 else None for own in labels.values()]
    return MarkedPhoto(photo, frame, corners[~pointed], centres(corners[pointed]), single)


def _in_pixels(mark: Photo, frame: Frame) -> Box:
    """A point becomes a tiny box around it, so that it is scaled and turned as any box is."""
    size, hashed = frame.signature.size, frame.facts.hash
    if mark.box and is_point(mark):
        reach = 1 / min(size) if mark.relative else 1
        mark = replace(mark, box=(mark.box[0] - reach, mark.box[1] - reach, 2 * reach, 2 * reach))
    return mark.pixel_box(size, hashed.orientation if hashed else 1)
