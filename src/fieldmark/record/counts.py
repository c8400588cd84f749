"""The one counter: how many photos, objects, individuals and events there are of each class, from rows of answers."""

import logging
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.photos.bursts import camera_place
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Box
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.photos.pixels.exif import time_text
from fieldmark.photos.times import readings
from fieldmark.record.columns import FOUND
from fieldmark.record.events import EVENT_GAP, Sighting, events
from fieldmark.record.matching import same_objects
from fieldmark.record.pooling import Naming, pool
from fieldmark.record.rows import GONE, box_in
from fieldmark.record.types import MISSING

log = logging.getLogger(__name__)
PERIODS = {"hour": slice(11, 13), "day": slice(10), "month": slice(7), "year": slice(4)}
"""The part of the column `taken` that each keeps."""
STATUSES = ("ok", "unsure", "unknown", "person", "vehicle", "empty", "error")
"""In the order of the table. A burst with no class counts under the first that any of its frames has."""
NUMBERS = ("photos", "bursts", "checked", "objects", "individuals", "events")
FIELDS = ("label", "status", *NUMBERS, "missing", "estimate", "low", "high")
_OUR_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
Part = tuple[str, ...]
"""A value for each of the columns to count by."""
Kind = tuple[int, str]
"""A line's place among the `STATUSES`, and its class if it has one."""


@dataclass(slots=True)
class Thing:
    """An object, or a frame with none, as its row tells of it."""

    row: int
    part: Part
    picture: str
    naming: Naming
    box: Box | None
    burst: str
    camera: tuple
    time: float | None
    missing: bool
    found: bool
    """A model found it, as it finds cells on a slide or flies on a leaf."""


def count(
    rows: Iterable[Mapping[str, Any]], by: Sequence[str] = (), event_gap: float | None = None
) -> list[dict[str, Any]]:
    """A line for each class, and one with no label for each other status, within each value of the columns `by`.

    Copies of a picture count once. `event_gap` is in minutes, and 30 by default. But the photos in which a model has
    found objects are seldom of one scene, so each is an event of its own unless a gap is given.
    """
    return count_things(things_in(rows, by), by, event_gap)


def count_things(things: Sequence[Thing], by: Sequence[str], event_gap: float | None) -> list[dict[str, Any]]:
    gap = EVENT_GAP if event_gap is None else event_gap
    if not gap >= 0:
        raise InputError(f"The gap between events must be 0 minutes or more, not {event_gap}.")
    numbers: dict[tuple[Part, Kind], Counter[str]] = defaultdict(Counter)
    for field, wanted in (
        ("photos", things),
        ("checked", [each for each in things if each.naming.status == "checked"]),
        ("missing", [each for each in things if each.missing]),
    ):
        for part, kind, _ in {(each.part, _kind(each.naming), each.picture) for each in wanted}:
            numbers[part, kind][field] += 1
    for each in things:
        if each.naming.label:
            numbers[each.part, (0, each.naming.label)]["objects"] += 1

    sightings: list[Sighting] = []
    for burst in _grouped(things, "burst"):
        labels = pool([each.naming for each in burst])  # anew, so that corrections count
        kinds = {_kind(each.naming._replace(label=label)) for each, label in zip(burst, labels, strict=True)}
        for kind in {kind for kind in kinds if kind[1]} or {min(kinds)}:
            numbers[burst[0].part, kind]["bursts"] += 1
        if event_gap is None and any(each.found for each in burst):
            named = (each for each in burst if each.naming.label)
            sightings += (
                Sighting(each.naming.label, (), None, each.picture, each.picture, each.part) for each in named
            )
        else:
            sightings += _sightings(burst, labels)
    for first, individuals in events(sightings, 0 if "path" in map(str.lower, by) else 60 * gap):
        numbers[first.part, (0, first.label)].update(events=1, individuals=individuals)

    fields = [*NUMBERS, "missing"] if any(each.missing for each in things) else NUMBERS
    return [
        dict(zip(by, part, strict=True))
        | {"label": label or None, "status": STATUSES[status]}
        | {field: counted[field] for field in fields}
        for (part, (status, label)), counted in sorted(numbers.items(), key=lambda item: item[0])
    ]


def _grouped(things: Iterable[Thing], field: str) -> Iterable[list[Thing]]:
    groups = defaultdict(list)
    for each in things:
        groups[getattr(each, field)].append(each)
    return groups.values()


def _sightings(burst: list[Thing], labels: list[Any]) -> Iterator[Sighting]:
    """A whole picture that also has boxes shows the same animals, so it counts only where a person saw another."""
    named = [(each, label) for each, label in zip(burst, labels, strict=True) if label]
    boxed = {(each.picture, label) for each, label in named if each.box}
    with_boxes = {picture for picture, _ in boxed}
    for each, label in named:
        is_another = each.naming.status == "checked" and (each.picture, label) not in boxed
        if each.box or each.picture not in with_boxes or is_another:
            yield Sighting(label, each.camera, each.time, each.burst, each.picture, each.part)


def _kind(naming: Naming) -> Kind:
    if naming.status in ("ok", "checked"):
        return (0, naming.label) if naming.label else (STATUSES.index("unsure"), "")
    return STATUSES.index(naming.status), ""


def things_in(
    rows: Iterable[Mapping[str, Any]], by: Sequence[str], views: Sequence[tuple[str, int]] = ()
) -> list[Thing]:
    """Each once, however many files hold its picture.

    `views` gives each row's picture and the way that it lies, where more is known than `file_hash` tells.
    """
    if clash := [name for name in by if name.lower() in FIELDS]:
        raise InputError(f"The counts have a column {clash[0]} already; leave out --by {clash[0]}.")
    pictures: dict[str, dict[tuple, list[Thing]]] = defaultdict(dict)
    columns, cameras = set[str](), dict[tuple, tuple]()
    for number, given in enumerate(rows):
        row = {name.lower(): value for name, value in given.items()}
        naming = Naming.of(row)
        if not naming.frame or naming.status == GONE or not (naming.status or naming.label):
            continue
        if naming.status not in (*STATUSES, "checked"):
            raise InputError(
                f"{naming.frame} has the status {naming.status!r}; correct its label and mark it in 'checked' instead."
            )
        columns.update(row)
        hashed = PictureHash.parse(row.get("file_hash"))
        taken, time = _taken(row)
        picture, turn = hashed[:2] if hashed else (str(row.get("file_hash") or naming.frame), 1)
        picture, turn = views[number] if views else (picture, turn)
        label = None if naming.label is None else sys.intern(class_name(str(naming.label)))
        camera = camera_place(naming.frame, row)
        thing = Thing(
            number,
            tuple(_value(row, name.lower(), taken) for name in by),
            picture,
            naming._replace(label=label, frame=picture),
            box_in(row),
            str(row.get("burst") or f"{naming.frame} {picture}"),
            cameras.setdefault(camera, camera),
            time,
            MISSING in str(row.get("message")),
            _is_confidence(row.get(FOUND)),
        )
        pictures[picture].setdefault((naming.frame, turn), []).append(thing)
    if columns and (unknown := [name for name in by if name.lower() not in {*columns, *PERIODS, "folder"}]):
        known = ", ".join([*PERIODS, "folder", *sorted(columns - set(FIELDS))])
        raise InputError(f"There is no column {unknown[0]!r} to count by; there are {known}.")
    disputed: list[str] = []
    things = [thing for files in pictures.values() for thing in _once(files, disputed)]
    if disputed:
        log.warning(f"{some(disputed)}: a copy is checked under another label, and the first row's counts.")
    return things


def _once(files: dict[tuple, list[Thing]], disputed: list[str]) -> list[Thing]:
    """The things of a picture's first file, with what a person checked in any copy, and the objects that it lacks."""
    (_, first_orientation), things = next(iter(files.items()))
    for (path, orientation), copies in list(files.items())[1:]:
        # Boxes that lie another way cannot be compared, but a copy lists the same objects in the same order.
        comparable = orientation == first_orientation
        boxes, known = [each.box for each in copies], [each.box for each in things]
        matches = same_objects(boxes, known) if comparable else {i: i for i in range(min(len(boxes), len(known)))}
        for i, copy in enumerate(copies):
            if i not in matches:
                things.append(copy)
            elif (own := things[matches[i]]).naming.status != "checked":
                if copy.naming.status == "checked" or (copy.naming.label and not own.naming.label):
                    own.naming, own.row = copy.naming, copy.row
            elif copy.naming.status == "checked" and copy.naming.label != own.naming.label:
                disputed.append(path)
    if any(each.naming.label for each in things):
        return [each for each in things if each.naming.status != "empty"]
    return things


def _is_confidence(cell: object) -> bool:
    """A table of a person's own may have a column of the same name."""
    return bool(re.fullmatch(r"[01][.,]\d+", str(cell)))


def _taken(row: Mapping[str, Any]) -> tuple[str, float | None]:
    """As 2024-05-31T18:00:00, and in seconds unless it is only a date. A spreadsheet may have spelled it anew."""
    text = str(row.get("taken") or "")
    if not text:
        return "", None
    if _OUR_TIME.fullmatch(text):  # twenty times as quick as trying every spelling
        with suppress(ValueError):
            return text, datetime.fromisoformat(text + "Z").timestamp()
    times = set(readings(text).values())
    if len(times) != 1:
        raise InputError(f"{row['path']} was taken {text!r}; write that as 2024-05-31T18:00:00, with the year first.")
    day, clock, _ = times.pop()
    spelled = time_text(day + (clock or 0)) or ""
    return (spelled[PERIODS["day"]], None) if clock is None else (spelled, day + clock)


def _value(row: Mapping[str, Any], name: str, taken: str) -> str:
    if name == "folder" and name not in row:
        return os.path.dirname(str(row["path"]))  # noqa: PTH120
    if name in PERIODS and name not in row:
        return sys.intern(taken[PERIODS[name]])
    return "" if row.get(name) is None else sys.intern(str(row[name]))


def with_zeros(lines: Sequence[Mapping[str, Any]], by: Sequence[str]) -> Iterator[Mapping[str, Any]]:
    """With a line also for each class that a value of `by` has none of, as statistics need."""
    classes = sorted({line["label"] for line in lines if line["label"]})
    parts: dict[tuple, list] = defaultdict(list)
    for line in lines:
        parts[tuple(line[name] for name in by)].append(line)
    for own in parts.values():
        found = {line["label"]: line for line in own}
        zeros = {name: 0 if name in FIELDS else value for name, value in own[0].items()}
        yield from (found.get(name) or zeros | {"label": name, "status": "ok"} for name in classes)
        yield from (line for line in own if not line["label"])
