"""A folder's index, kept in the cache so that a later search reads only new and changed photos."""

import logging
import os
from pathlib import Path

import numpy as np

from fieldmark.core.errors import DiskError, InputError, PhotoError
from fieldmark.core.types import Array
from fieldmark.formats.folders.walking import photos_in
from fieldmark.photos.identity import stamp
from fieldmark.recognizer import Recognizer
from fieldmark.run.store import Shelf
from fieldmark.tasks.search.index import Index
from fieldmark.tasks.search.spaces import space_of

log = logging.getLogger(__name__)
LAYOUT = 2
"""Of a stored index."""
INDEXES = Shelf("search", 2e9, folders=1)
Known = dict[str, tuple[Array, Array] | str]
"""Each file's row and boxes, or why it has none, by its stamp and name."""


def _read(key: object) -> Known:
    if not (entry := INDEXES.get(key)):
        return {}
    return dict(zip(entry["stamps"], zip(entry["rows"], entry["boxes"], strict=True), strict=True)) | entry["faults"]


def _stacked(known: Known, stamps: list[str]) -> tuple[list[int], dict[str, Array]]:
    """Which of the files have a row, and their arrays."""
    good = [i for i, name in enumerate(stamps) if isinstance(known.get(name), tuple)]
    return good, {
        name: np.array([known[stamps[i]][k] for i in good], np.float16) for k, name in enumerate(("rows", "boxes"))
    }


def _write(key: object, known: Known, stamps: list[str]) -> None:
    good, arrays = _stacked(known, stamps)
    faults = {name: known[name] for name in stamps if isinstance(known.get(name), str)}
    INDEXES.put(key, arrays | {"stamps": [stamps[i] for i in good], "faults": faults})


def index(folder: str | os.PathLike, model: Recognizer | None = None) -> Index:
    """The photos below a folder, in the model's features or, with no fitted model, the default backbone's."""
    folder, space = Path(folder), space_of(model or Recognizer())
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; name the folder of photos to search.")
    listing = photos_in(folder)
    key, skipped = (LAYOUT, folder.resolve(), space.key), len(str(folder / "_")) - 1
    photos, known = listing.photos, _read(key)
    stamps = [f"{stamp(photo.source)} {photo.source[skipped:]}" for photo in photos]
    new, saved = [i for i, name in enumerate(stamps) if name not in known], len(known)
    passing: Known = {}
    try:
        for i, entry in zip(new, space.entries([photos[i] for i in new]), strict=True):
            if not isinstance(entry, PhotoError):
                known[stamps[i]] = entry[0], entry[1].regions.visible_boxes
            else:
                (passing if isinstance(entry, DiskError) else known)[stamps[i]] = str(entry)
            if len(known) > 1.25 * saved + 500:
                _write(key, known, stamps)
                saved = len(known)
    finally:
        if len(known) > saved or len(known) > len(stamps):
            _write(key, known, stamps)
    for note in listing.notes:
        log.warning(note)
    for photo, name in zip(photos, stamps, strict=True):
        if isinstance(why := known.get(name) or passing[name], str):
            log.warning(f"Left out {photo.name}: {why}.")
    good, arrays = _stacked(known, stamps)
    if not good:
        raise InputError(f"None of the photos in {folder} can be read.")
    return Index(space, [photos[i].source for i in good], **arrays)
