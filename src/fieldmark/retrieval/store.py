"""A folder's index, kept in the cache so that a later search reads only new and changed photos."""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from fieldmark.errors import InputError, PhotoError
from fieldmark.photos.folders import photos_in
from fieldmark.photos.identity import short_key
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.retrieval.index import Index
from fieldmark.retrieval.spaces import space_of
from fieldmark.run.cache import SUFFIX, read_entry, trim, write_entry
from fieldmark.scratch import cache_folder
from fieldmark.types import Array

log = logging.getLogger(__name__)
LAYOUT = 1
ALL_INDEXES = 2_000_000_000
"""Bytes; past this, the least recently used go."""
Known = dict[str, tuple[Array, Array] | str]
"""Each file's row and boxes, or why it has none, by its name, size and times of change."""


def _stamp(photo: Photo, skipped: int) -> str:
    with suppress(OSError):
        found = os.stat(photo.source)  # noqa: PTH116
        return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {photo.source[skipped:]}"
    return photo.source[skipped:]


def _read(path: Path) -> Known:
    if not (entry := read_entry(path)):
        return {}
    stamps, faults = json.loads(entry["names"].tobytes())
    return dict(zip(stamps, zip(entry["rows"], entry["boxes"], strict=True), strict=True)) | faults


def _stacked(known: Known, stamps: list[str]) -> tuple[list[int], dict[str, Array]]:
    """Which of the files have a row, and their arrays."""
    good = [i for i, stamp in enumerate(stamps) if isinstance(known.get(stamp), tuple)]
    return good, {
        name: np.array([known[stamps[i]][k] for i in good], np.float16) for k, name in enumerate(("rows", "boxes"))
    }


def _write(path: Path, known: Known, stamps: list[str]) -> None:
    good, arrays = _stacked(known, stamps)
    faults = {stamp: known[stamp] for stamp in stamps if isinstance(known.get(stamp), str)}
    names = json.dumps([[stamps[i] for i in good], faults]).encode()
    write_entry(path, arrays | {"names": np.frombuffer(names, np.uint8)})
    trim(path.parent, ALL_INDEXES)


def index(folder: str | os.PathLike, model: Recognizer | None = None) -> Index:
    """The photos below a folder, in the model's features or, with no fitted model, the default backbone's."""
    folder, space = Path(folder), space_of(model or Recognizer())
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; name the folder of photos to search.")
    listing = photos_in(folder)
    path = cache_folder() / "search" / (short_key(LAYOUT, folder.resolve(), space.key).hex() + SUFFIX)
    skipped = len(str(folder / "_")) - 1
    photos, known = listing.photos, _read(path)
    stamps = [_stamp(photo, skipped) for photo in photos]
    new, saved = [i for i, stamp in enumerate(stamps) if stamp not in known], len(known)
    passing: Known = {}
    try:
        for i, entry in zip(new, space.entries([photos[i] for i in new]), strict=True):
            if not isinstance(entry, PhotoError):
                known[stamps[i]] = entry[0], entry[1].regions.visible_boxes
            else:  # a disk that failed this time may work the next
                (passing if "cannot be read" in str(entry) else known)[stamps[i]] = str(entry)
            if len(known) > 1.25 * saved + 500:
                _write(path, known, stamps)
                saved = len(known)
    finally:
        if len(known) > saved or len(known) > len(stamps):
            _write(path, known, stamps)
    for note in listing.notes:
        log.warning(note)
    for photo, stamp in zip(photos, stamps, strict=True):
        if isinstance(why := known.get(stamp) or passing[stamp], str):
            log.warning(f"Left out {photo.name}: {why}.")
    good, arrays = _stacked(known, stamps)
    if not good:
        raise InputError(f"None of the photos in {folder} can be read.")
    return Index(space, [photos[i].source for i in good], **arrays)
