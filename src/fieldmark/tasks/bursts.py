"""Bursts: which frames belong to one, and the label that they give together.

Pooling needs only what a row of answers holds, so a file that was resumed or corrected pools as a fresh one does.
"""

import math
import os
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from fieldmark.photos.decode import header_exif
from fieldmark.photos.photo import Photo
from fieldmark.photos.readers.checked import is_checked
from fieldmark.photos.readers.columns import simple
from fieldmark.photos.signature import STOPPED_CLOCK
from fieldmark.run.runner import Runner

GAP = 5.0
"""Seconds between the frames of a burst, at most. Trail cameras fire a series at 1 to 3 seconds a frame."""
LONGEST = 12
"""A burst ends after this many gaps' time, so that a time-lapse does not become one burst."""
FADE = 0.5
"""Each further frame for a class counts this much of the one before, since a burst's frames are near-copies."""
PLACES = ("site", "station", "location", "camera", "cameraid", "deployment", "deploymentid")
"""A table's columns that tell cameras apart within one folder."""


class Shot(NamedTuple):
    taken: float
    """In seconds; NaN if it is not known."""
    camera: str


def read_shots(photos: Sequence[Photo], runner: Runner | None = None) -> list[Shot]:
    """From the files' headers, so that frames which are never decoded have their time too."""
    files = {photo.name: photo for photo in photos if photo.path}
    shots = dict(zip(files, (runner or Runner()).map(_shot, list(files.values()), "Reading times"), strict=True))
    return [shots.get(photo.name, Shot(math.nan, "")) for photo in photos]


def _shot(photo: Photo) -> Shot:
    exif = header_exif(photo)
    return Shot(exif.taken, sys.intern(f"{exif.camera} {exif.serial}"))


def time_of(photo: Photo, shot: Shot) -> float:
    return shot.taken if photo.taken is None else photo.taken


def find_bursts(photos: Sequence[Photo], shots: Sequence[Shot], gap: float = GAP) -> list[list[int]]:
    """For each photo, the numbers of all in its burst, the earliest first. A file's boxes are always in one.

    Trail cameras of one make write the same EXIF, so a camera is also told by its folder and by the `PLACES`.
    """
    given: dict[tuple, list[tuple]] = {}
    timed: dict[tuple, list[tuple]] = {}
    for i, (photo, shot) in enumerate(zip(photos, shots, strict=True)):
        name, time = photo.name if photo.path else "", time_of(photo, shot)
        place = (os.path.dirname(name), *(v for k, v in photo.details.items() if simple(k) in PLACES))  # noqa: PTH120
        frame = (math.inf if math.isnan(time) else time, name, i)
        if photo.sequence:
            given.setdefault((place, photo.sequence), []).append(frame)
        elif gap and not math.isnan(time):
            timed.setdefault((place, shot.camera), []).append(frame)
        else:
            given.setdefault((name or i,), []).append(frame)
    runs = [sorted(frames) for frames in given.values()]
    runs += [run for frames in timed.values() for run in _runs(sorted(frames), gap)]
    bursts: list[list[int]] = [[]] * len(photos)
    for run in runs:
        members = [i for _, _, i in run]
        for i in members:
            bursts[i] = members
    return bursts


def _runs(frames: list[tuple], gap: float) -> Iterator[list[tuple]]:
    runs = [[frames[0]]]
    for frame in frames[1:]:
        if frame[0] - runs[-1][-1][0] > gap or frame[0] - runs[-1][0][0] > LONGEST * gap:
            runs.append([])
        runs[-1].append(frame)
    for run in runs:
        files = [list(boxes) for _, boxes in groupby(run, lambda frame: frame[1] or frame[2])]
        stopped = run[0][0] == run[-1][0] and len(files) > STOPPED_CLOCK
        yield from files if stopped else [run]


class Vote(NamedTuple):
    """What one row says."""

    label: Any
    confidence: float
    status: str
    """`checked` for a person's label, whatever the model had said."""

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Vote:
        label, status, confidence = row.get("label"), str(row.get("status") or "").lower(), 0.0
        label = None if label == "" else label if isinstance(label, Hashable) else str(label)
        checked = is_checked(row.get("checked", status == "checked"), f"The row of {row.get('path')}")
        if checked and label is not None:
            return cls(label, 1.0, "checked")
        if status == "checked":  # a person has since taken the mark back
            status = "unsure"
        with suppress(ValueError):
            confidence = float(str(row.get("confidence")).replace(",", "."))
        return cls(label, confidence, status)


def pool(votes: Sequence[Vote]) -> list[Any]:
    """Each frame's label in the light of its burst; None for a frame with no guess.

    A class that any frame shows for sure stays in all the frames that chose it. The other frames get the class
    with the most support, to which any number of copies of one view add less than that view itself.
    """
    confidences: dict[Any, list[float]] = {}
    for vote in votes:
        if vote.label is not None:
            confidences.setdefault(vote.label, []).append(vote.confidence)
    checked, ok = ({vote.label for vote in votes if vote.status == status} for status in ("checked", "ok"))

    def support(label: Any) -> tuple:
        faded = sum(confidence * FADE**n for n, confidence in enumerate(sorted(confidences[label], reverse=True)))
        return label in checked, label in ok, faded, str(label)

    best, kept = max(confidences, key=support, default=None), {None, *checked, *ok}
    return [vote.label if vote.label in kept else best for vote in votes]
