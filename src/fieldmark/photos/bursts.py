"""Which frames belong to one burst."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from fieldmark.photos.photo import Photo
from fieldmark.photos.pixels.exif import Exif
from fieldmark.photos.readers.columns import simple
from fieldmark.photos.signature import STOPPED_CLOCK

GAP = 5.0
"""Seconds between the frames of a burst, at most. Trail cameras fire a series at 1 to 3 seconds a frame."""
LONGEST = 12
"""A burst ends after this many gaps' time, so that a time-lapse does not become one burst."""
PLACES = ("site", "station", "location", "camera", "cameraid", "deployment", "deploymentid")
"""A table's columns that tell cameras apart within one folder."""


class Shot(NamedTuple):
    """What a file's header says of when and with what it was taken. Plain values, so that it can be stored."""

    taken: float = math.nan
    """In seconds on the camera's clock; NaN if it is not known."""
    camera: str = ""
    """The make, model and serial number."""
    utc_offset: float | None = None
    """Seconds by which the camera's clock is ahead of UTC."""
    trigger: int | None = None
    """The number that a trail camera gave to the burst, which its makers call an event."""

    @classmethod
    def of(cls, exif: Exif) -> Shot:
        return cls(exif.taken, sys.intern(f"{exif.camera} {exif.serial}".strip()))


def time_of(photo: Photo, shot: Shot) -> float:
    return shot.taken if photo.taken is None else photo.taken


def camera_place(path: str, details: Mapping[str, str]) -> tuple:
    """Which camera a file is from, as far as its folder and its row's columns tell."""
    return os.path.dirname(path), *(cell for column, cell in details.items() if simple(column) in PLACES)  # noqa: PTH120


def find_bursts(photos: Sequence[Photo], shots: Sequence[Shot], gap: float = GAP) -> list[list[int]]:
    """For each photo, the numbers of all in its burst, the earliest first. A file's boxes are always in one.

    Trail cameras of one make write the same EXIF, so a camera is also told by its folder and by the `PLACES`.
    """
    given: dict[tuple, list[tuple]] = {}
    timed: dict[tuple, list[tuple]] = {}
    for i, (photo, shot) in enumerate(zip(photos, shots, strict=True)):
        name, time = photo.name if photo.path else "", time_of(photo, shot)
        place = camera_place(name, photo.details)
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
