"""What every export comes down to: an entry for each photo, with the marks that were made on it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fieldmark.core.wording import some
from fieldmark.formats.documents import number
from fieldmark.formats.paths import Finder, is_url
from fieldmark.formats.splits import choose_split
from fieldmark.photos.decode import layout
from fieldmark.photos.listing import Listing, Request, too_many
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import SIDEWAYS, Photo, Rectangle

OVERRUN = 1.05
"""A box that was drawn to the picture's edge may end this far out."""


class Mark(NamedTuple):
    label: str
    box: Rectangle | None = None
    guess: bool = False
    """A model made it, so its box may serve but its label may not."""


@dataclass(slots=True)
class Entry:
    name: str
    finder: Finder
    marks: list[Mark] = field(default_factory=list)
    split: str = ""
    relative: bool = False
    size: tuple[float, float] | None = None
    """Of the picture on which the boxes were drawn."""
    upright: bool = False
    """The boxes were drawn on the upright picture, even if `size` is that of the stored one."""
    location: str = ""
    sequence: str = ""
    time: tuple[float | None, float | None] = (None, None)
    """When it was taken on the camera's clock, and that clock's offset from UTC."""
    left_out: str = "with no label"
    """What is said of it if it has no mark."""
    complete: bool = True
    """As far as the export tells, the photo holds no object but those that are marked."""


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools that do not know the size write 0, or nothing."""
    size = (number(width or 0), number(height or 0))
    return size if min(size) >= 1 else None


def around(xs: Sequence[float], ys: Sequence[float]) -> Rectangle:
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def around_turned(box: Rectangle, degrees: float, pivot: tuple[float, float]) -> Rectangle:
    """The upright box around one that is turned clockwise."""
    x, y, width, height = box
    turn, centre = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees))), complex(*pivot)
    corners = [centre + (complex(x + dx, y + dy) - centre) * turn for dx in (0, width) for dy in (0, height)]
    return around([corner.real for corner in corners], [corner.imag for corner in corners])


def as_listing(source: Path, form: str, entries: Iterable[Entry], request: Request) -> Listing:
    """A photo for each box, or for each label of a photo that has none."""
    passed: dict[str, list[str]] = {}
    entries = list(entries)
    if request.split and (splits := {entry.split for entry in entries}) - {""}:
        chosen = choose_split(splits, request.split, source)
        passed["photos with no split"] = [entry.name for entry in entries if not entry.split]
        entries = [entry for entry in entries if entry.split in chosen]
    marked = [(entry, marks) for entry in entries if (marks := _usable(entry, request, passed))]
    if request.most and sum(len(marks) for _, marks in marked) > request.most:
        raise too_many(f"{source} lists", request.most)
    # One location alone would leave nothing to hold out, so its sequences are then the groups.
    several = len(locations := {entry.location for entry, _ in marked} - {""}) > 1
    columns, photos = ("location",) if locations else (), []
    for entry, marks in marked:
        path = entry.finder.find(entry.name, entry.split)
        size = _drawn_on(entry, marks, path)
        photos += [
            Photo(
                path,
                box,
                entry.relative,
                label or None,
                (several and entry.location) or entry.sequence or None,
                drawn_on=size,
                sequence=entry.sequence or None,
                taken=entry.time[0],
                utc_offset=entry.time[1],
                columns=columns,
                cells=(entry.location,) if columns else (),
            )
            for label, box, _ in marks
        ]
    notes = [
        f"{source}: {len(names)} {what} were left out: {some(list(dict.fromkeys(names)), 3)}."
        for what, names in passed.items()
        if names
    ]
    return Listing(photos, notes, form)


def _drawn_on(entry: Entry, marks: list[Mark], path: Path) -> tuple[float, float] | None:
    """Some tools show a photo upright, but state the size that it has before its EXIF turn."""
    boxes = [mark.box for mark in marks if mark.box]
    if not entry.size or not boxes or entry.relative:
        return entry.size
    width, height = entry.size
    only_fit_turned = _fit(boxes, height, width) and not _fit(boxes, width, height)
    if (entry.upright or only_fit_turned) and (found := layout(Photo(path))):
        (upright_width, upright_height), orientation = found
        if orientation in SIDEWAYS and (width > height) != (upright_width > upright_height):
            return height, width
    return entry.size


def _fit(boxes: list[Rectangle], width: float, height: float) -> bool:
    return all(x + across <= width * OVERRUN and y + down <= height * OVERRUN for x, y, across, down in boxes)


def _usable(entry: Entry, request: Request, passed: dict[str, list[str]]) -> list[Mark]:
    def note(what: str) -> None:
        passed.setdefault(what, []).append(entry.name)

    if is_url(entry.name):
        note("photos with only a URL, which is never fetched,")
        return []
    if request.find and (not entry.complete or any(mark.guess for mark in entry.marks)):
        note("photos in which a person is not known to have marked every object")
        return []
    if request.find and not entry.marks:
        return [Mark("")]
    marks = []
    for label, box, guess in entry.marks:
        if box and min(box[2:]) < 0:  # it was dragged upwards or to the left
            x, y, width, height = box
            box = around([x, x + width], [y, y + height])
        if request.labelled and guess:
            note("labels that are not known to be a person's")
        elif request.boxes and box and min(box[2:]) <= 0:
            note("boxes with no area")
        elif not request.labelled or request.find or label.strip():
            marks.append(Mark(class_name(label) if request.labelled else "", box if request.boxes else None))
        else:
            note("marks with no label")
    if request.labelled and not entry.marks:
        note(f"photos {entry.left_out}")
    marks = [mark for mark in marks if mark.box] or marks
    return list(dict.fromkeys(marks)) or ([] if request.labelled else [Mark("")])
