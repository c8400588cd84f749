"""From the paths that a user names to one list of photos."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.identity import places, short_key
from fieldmark.photos.names import spreadsheet_twins
from fieldmark.photos.photo import Listing, Photo, some
from fieldmark.photos.readers.folders import class_folders, named_photo, photos_in
from fieldmark.photos.readers.megadetector import MIN_CONFIDENCE, read_detections
from fieldmark.photos.readers.published import read_published
from fieldmark.photos.readers.tables import read_table

log = logging.getLogger(__name__)
Sources = str | os.PathLike | Iterable[str | os.PathLike]
_TABLES = (".csv", ".tsv", ".txt", ".tab")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read_labelled(
    sources: Sources, split: str | None = "train", *, boxes: bool = True, most: int | None = None
) -> list[Photo]:
    """The photos of class folders, label tables, CUB-200-2011 or Stanford Dogs.

    `split` is "train", "test" or None for all; it applies to sources that have a split. A later source's label
    replaces an earlier one's for the same photo or box. A table of more than `most` labels is refused at once.
    """
    listings, tables = [], {}
    for path in _paths(sources):
        if path.is_dir():
            listings.append(read_published(path, split) or class_folders(path, split))
        elif path.suffix.lower() in _TABLES:
            tables[len(listings)] = path
            listings.append(read_table(path, split, labelled=True, boxes=boxes, most=most))
        else:
            raise InputError(f"{path} holds no labels; name a folder of class folders, or a CSV table.")
    names = [{str(photo.label) for photo in listing.photos} for listing in listings]
    for i, table in tables.items():
        for name, twin in spreadsheet_twins(names[i], set().union(*names[:i], *names[i + 1 :])).items():
            if twin not in names[i]:
                raise InputError(
                    f"{table} has the label {name!r}, which a spreadsheet may have made from the class {twin!r}; "
                    "format the column as text and correct it, or give the two classes names that differ more."
                )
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
    """Each photo, box and label once, in the order given, with the labels of the last source that has it."""
    found: dict[bytes, list[Photo]] = {}
    place, relabelled = places(), []
    for listing in listings:
        own: dict[bytes, list[Photo]] = {}
        for photo in listing.photos:
            photo = photo if boxes else replace(photo, box=None)
            own.setdefault(short_key(place(photo.source), photo.box), []).append(photo)
        for key, photos in own.items():
            earlier, by_label = found.get(key, []), {photo.label: photo for photo in reversed(photos)}
            if any(photo.label not in by_label for photo in earlier):
                relabelled.append(photos[0].name)
            group = next((photo.group for photo in photos + earlier if photo.group), None)
            found[key] = [p if p.group or not group else replace(p, group=group) for p in reversed(by_label.values())]
    notes = [note for listing in listings for note in listing.notes]
    if not found:
        raise InputError(" ".join(["No photos are left to use.", *notes]))
    if relabelled:
        notes.append(f"{len(relabelled)} photos take the label of a later source: {some(relabelled)}.")
    for note in notes:
        log.warning(note)
    return [photo for photos in found.values() for photo in photos]
