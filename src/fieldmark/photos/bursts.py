"""Which frames belong to one burst. Answers, projects, folds and intervals all find their bursts here."""

import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from fieldmark.photos.names import simple
from fieldmark.photos.photo import Photo
from fieldmark.photos.pixels.exif import Exif

GAP = 5.0
"""Seconds between the frames of a burst, at most. Trail cameras fire a series at 1 to 3 seconds a frame."""
LONGEST = 12
"""A burst ends after this many gaps' time, so that a time-lapse does not become one burst."""
TRIGGER_GAP = 60.0
"""Seconds between frames of one trigger, at most. A number that comes back after longer has been counted anew."""
STOPPED_CLOCK = 10
"""More files than this at one instant may mean that the clock stood still. Trail cameras fire at most ten."""
FRAME_RATE = 120
"""Frames a second of the fastest cameras."""
DAY = 86_400
PLACES = ("site", "station", "location", "camera", "cameraid", "deployment", "deploymentid")
"""A table's columns that tell cameras apart within one folder."""
_CARD_FOLDER = re.compile(r"[1-9]\d\d(\w{5})", re.ASCII)
"""By the DCF standard, a camera fills 100EK113, then 101EK113, and so on."""
_FRAME_NUMBER = re.compile(r"(\d\d?) ?(?:/|of) ?(\d\d?)", re.IGNORECASE)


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
        camera = sys.intern(f"{exif.camera} {exif.serial}".strip())
        return cls(exif.taken, camera, exif.utc_offset, exif.trigger)


class _Frame(NamedTuple):
    """Frames sort by their time, with unknown times last."""

    time: float
    path: str
    number: int
    clock: float
    utc_offset: float | None
    sequence: str | None
    trigger: int | None

    @property
    def file(self) -> str | int:
        return self.path or self.number


def time_of(photo: Photo, shot: Shot) -> float:
    """On the camera's clock."""
    return shot.taken if photo.taken is None else photo.taken


def utc_offset_of(photo: Photo, shot: Shot) -> float | None:
    """That of `time_of`. The EXIF's offset says nothing of a table's time that differs from the EXIF's."""
    if photo.utc_offset is not None:
        return photo.utc_offset
    return shot.utc_offset if abs(time_of(photo, shot) - shot.taken) < 1 else None


def camera_folder(folder: str) -> str:
    """One name for all the numbered folders that a camera made on its card."""
    parent, slash, name = folder.replace("\\", "/").rpartition("/")
    numbered = _CARD_FOLDER.fullmatch(name)
    if numbered and parent.rpartition("/")[2].upper() == "DCIM":
        return parent
    if numbered and numbered[1].isupper():  # 20240501 and 101_east are a person's folders
        name = f"100{numbered[1]}"
    return parent + slash + name


def camera_place(path: str, details: Mapping[str, str]) -> tuple:
    """Which camera a file is from, as far as its folder and its row's columns tell."""
    folder = path.replace("\\", "/").rpartition("/")[0]
    return camera_folder(folder), *(cell for column, cell in details.items() if simple(column) in PLACES)


def find_bursts(photos: Sequence[Photo], shots: Sequence[Shot], gap: float = GAP) -> list[list[int]]:
    """For each photo, the numbers of all in its burst, the earliest first. A file's boxes are always in one.

    Trail cameras of one make write the same EXIF, so a camera is also told by its `camera_place`.
    """
    cameras: dict[tuple, list[_Frame]] = {}
    for number, (photo, shot) in enumerate(zip(photos, shots, strict=True)):
        path, clock = photo.name if photo.path else "", time_of(photo, shot)
        time = math.inf if math.isnan(clock) else clock
        frame = _Frame(time, path, number, clock, utc_offset_of(photo, shot), photo.sequence, shot.trigger)
        cameras.setdefault((camera_place(path, photo.details), shot.camera), []).append(frame)

    runs: list[list[_Frame]] = []
    untimed: dict[tuple, list[_Frame]] = {}
    for (place, _), on_clock in cameras.items():
        frames, timed = _in_true_time(on_clock), []
        has_sequences = not _are_frame_numbers([frame for frame in frames if frame.sequence])
        for frame in frames:
            if frame.sequence and has_sequences:
                untimed.setdefault((place, frame.sequence), []).append(frame)
            elif gap and math.isfinite(frame.time):
                timed.append(frame)
            else:
                untimed.setdefault((frame.file,), []).append(frame)
        runs += _timed_runs(timed, gap)
    runs += map(sorted, untimed.values())

    bursts: list[list[int]] = [[]] * len(photos)
    for run in runs:
        members = [frame.number for frame in run]
        for number in members:
            bursts[number] = members
    return bursts


def _in_true_time(frames: list[_Frame]) -> list[_Frame]:
    """One camera's frames, sorted. One that states no offset from UTC has that of the frame before it."""
    frames = sorted(frames)
    offset = next((frame.utc_offset for frame in frames if frame.utc_offset is not None), None)
    if offset is None:
        return frames
    shifted = []
    for frame in frames:
        if frame.utc_offset is not None:
            offset = frame.utc_offset
        shifted.append(frame._replace(time=frame.time - offset))
    return sorted(shifted)


def _are_frame_numbers(frames: list[_Frame]) -> bool:
    """Whether one camera's sequences only count the frames within each burst, as Reconyx's `Sequence` does."""
    files = list({frame.file: frame for frame in frames}.values())
    names = [str(file.sequence) for file in files]
    if all(found and int(found[1]) <= int(found[2]) for found in map(_FRAME_NUMBER.fullmatch, names)):
        return True
    if all(math.isinf(file.time) for file in files):  # 1, 2, 3, 1, 2, 3 in the order of the files' names
        numbers = [int(name) if name.isdecimal() else 0 for name in names]
        return numbers.count(2) > 1 and all(after in (1, before + 1) for before, after in pairwise(numbers))
    # However they are written, or a spreadsheet has rewritten them: a sequence stays, and a frame number comes back.
    stays, returns, last_seen = 0, 0, dict[str | None, float]()
    for before, file in pairwise(file for file in files if math.isfinite(file.time)):
        last_seen[before.sequence] = before.time
        if file.sequence == before.sequence:
            stays += 1
        elif file.time - last_seen.get(file.sequence, math.inf) > TRIGGER_GAP:
            returns += 1
    return returns > stays


def _timed_runs(frames: list[_Frame], gap: float) -> Iterator[list[_Frame]]:
    runs: list[list[_Frame]] = []
    for frame in frames:
        if runs and _continues(runs[-1], frame, gap):
            runs[-1].append(frame)
        else:
            runs.append([frame])
    for run in runs:
        files = [list(boxes) for _, boxes in groupby(run, lambda frame: frame.file)]
        at_one_instant = run[0].time == run[-1].time and len(files) > STOPPED_CLOCK
        # A fast camera fires as many in a second, but its clock shows other times too. An unset one shows midnight.
        stopped = at_one_instant and (len(runs) == 1 or len(files) > FRAME_RATE or run[0].clock % DAY == 0)
        yield from files if stopped else [run]


def _continues(run: list[_Frame], frame: _Frame, gap: float) -> bool:
    last = run[-1]
    pause = frame.time - last.time
    if frame.trigger is not None and last.trigger is not None:
        if frame.trigger == last.trigger and pause <= TRIGGER_GAP and frame.time - run[0].time <= LONGEST * TRIGGER_GAP:
            return True
        if frame.trigger != last.trigger and gap <= GAP:  # a longer gap asks for triggers to be joined
            return False
    return pause <= gap and frame.time - run[0].time <= LONGEST * gap
