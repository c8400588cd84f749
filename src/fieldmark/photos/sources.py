"""From the paths that a user names to one list of photos."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fieldmark.errors import InputError
from fieldmark.photos.folders import class_folders, named_photo, photos_in
from fieldmark.photos.megadetector import MIN_CONFIDENCE, read_detections
from fieldmark.photos.photo import Listing, Photo, short_key
from fieldmark.photos.published import read_published
from fieldmark.photos.tables import read_table

log = logging.getLogger(__name__)
Sources = str | os.PathLike | Iterable[str | os.PathLike]
_TABLES = (".csv", ".tsv", ".txt", ".tab")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read_labelled(sources: Sources, split: str | None = "train", *, boxes: bool = True) -> list[Photo]:
    """The photos of class folders, label tables, CUB-200-2011 or Stanford Dogs.

    `split` is "train", "test" or None for all; it applies to sources that have a split.
    """
    listings = []
    for path in _paths(sources):
        if path.is_dir():
            listings.append(read_published(path, split) or class_folders(path, split))
        elif path.suffix.lower() in _TABLES:
            listings.append(read_table(path, split, labelled=True, boxes=boxes))
        else:
            raise InputError(f"{path} holds no labels; name a folder of class folders, or a CSV table.")
    return _merge(listings, boxes)


def read_unlabelled(sources: Sources, *, boxes: bool = True, min_confidence: float = MIN_CONFIDENCE) -> list[Photo]:
    """The photos in files, folders, tables or MegaDetector's output."""
    listings = []
    for path in _paths(sources):
        if path.is_dir():
            listings.append(read_published(path, None) or photos_in(path))
        elif path.suffix.lower() in _TABLES:
            listings.append(read_table(path, None, labelled=False, boxes=boxes))
        elif path.suffix.lower() == ".json":
            listings.append(read_detections(path, min_confidence))
        else:
            listings.append(Listing([named_photo(path, path.name)]))
    return _merge(
        [Listing([replace(p, label=None) if p.label else p for p in each.photos], each.notes) for each in listings],
        boxes,
    )


def _paths(sources: Sources) -> list[Path]:
    paths = [Path(sources)] if isinstance(sources, str | os.PathLike) else [Path(source) for source in sources]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path.")
        if path.suffix.lower() in _WORKBOOKS:
            raise InputError(f"{path} is a workbook; save its sheet as 'CSV UTF-8' and name that.")
    return paths


def _merge(listings: list[Listing], boxes: bool) -> list[Photo]:
    """Each photo, box and label once, in the order given."""
    found: dict[bytes, Photo] = {}
    for listing in listings:
        for note in listing.notes:
            log.warning(note)
        for photo in listing.photos:
            photo = photo if boxes else replace(photo, box=None)
            key = short_key(os.path.abspath(photo.source), photo.box, photo.label)  # noqa: PTH100, links stay links
            if key not in found or (photo.group and not found[key].group):
                found[key] = photo
    if not found:
        raise InputError("No photos are left to use.")
    return list(found.values())
