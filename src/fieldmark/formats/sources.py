"""From the paths that a user names to one list of photos."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.project_header import is_project
from fieldmark.core.wording import counted, some
from fieldmark.formats.annotations.choice import (
    FORMATS,
    is_export,
    read_export_file,
    read_export_folder,
    unknown_format,
)
from fieldmark.formats.detections.frame_labels import covering, detections_beside, detections_in, on_boxes
from fieldmark.formats.detections.megadetector import detector_of, read_detections
from fieldmark.formats.documents import read_json
from fieldmark.formats.folders.class_folders import class_folders
from fieldmark.formats.folders.published import read_published
from fieldmark.formats.folders.walking import named_photo, photos_in
from fieldmark.formats.tables.columns import ROLES
from fieldmark.formats.tables.files import TABLES
from fieldmark.formats.tables.reading import lists_labels, read_table
from fieldmark.photos.identity import places, short_key
from fieldmark.photos.listing import Listing, Request
from fieldmark.photos.names import spreadsheet_twins
from fieldmark.photos.photo import Photo, is_point
from fieldmark.record.project_photos import read_project

log = logging.getLogger(__name__)
Sources = str | os.PathLike | Iterable[str | os.PathLike]
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")
_NO_LABELS = (
    "{} is a detector's output, which holds a model's guesses and no person's labels. Name it beside labels for its "
    "whole frames, such as Timelapse's table, or give it to predict."
)
_NO_DETECTOR = (
    "No detector's file for these photos lies beside {}, so its labels are taken for whole frames. A model that will "
    "be shown boxes must learn from boxes: name the detector's file after the table. For whole frames, add --no-boxes."
)


def read_labelled(
    sources: Sources,
    split: str | None = "train",
    *,
    boxes: bool = True,
    most: int | None = None,
    columns: Mapping[str, str] | None = None,
    class_level: int | None = None,
    pile: Sources | None = None,
    find: bool = False,
) -> list[Photo]:
    """The photos of class folders, label tables, labelling tools' exports, projects, CUB-200-2011 or Stanford Dogs.

    `split` is "train", "test" or None for all; it applies to sources that have a split. A later source's label
    replaces an earlier one's for the same photo or box. A list of more than `most` labels is refused at once.
    `columns` names a table's column for a role, as in {"label": "Species"}. With `class_level` 2, the classes are
    the folders inside stations' folders, and with 3, a level further down.

    Labels of whole frames go on the boxes of a detector's file among the sources, or of one beside Timelapse's table.
    For a project, `pile` names the sources of its photos. Only their boxes are then used, if any are named, and
    a frame with no box keeps its label.

    With `find`, they are read for a model that finds objects. A point is a box of no size, a mark needs no label, and
    a photo with no object comes once, with no box. A photo that is only partly marked is left out.
    """
    request, listings, tables = Request(True, split, boxes, most, _roles(columns), find), [], {}
    paths, pile_paths = _paths(sources), _paths(pile or [])
    documents = {path: _json(path) for path in paths + pile_paths}
    detector_files = [path for path, document in documents.items() if detector_of(document)]
    unused = [path for path in paths if path in detector_files]
    if paths and unused == paths:
        raise InputError(_NO_LABELS.format(unused[0]))
    if find and (partial := [*unused, *filter(is_project, paths)]):
        raise InputError(
            f"{partial[0]} does not say that a person has marked every object in its photos, which finding needs; "
            "give a table of boxes or points, or a labelling tool's export."
        )
    named = {file: detections_in(file, documents.pop(file)) for file in detector_files}
    for i, path in enumerate(path for path in paths if path not in named):
        if path.is_dir():
            listing = read_published(path, split) or _labelled_folder(path, request, class_level)
        elif is_project(path):
            listing = read_project(path, labelled=True)
        elif is_export(path):
            listing = _single_labels(read_export_file(path, request, documents[path]), path, request)
        elif path.suffix.lower() in TABLES:
            tables[i], listing = path, read_table(path, request)
            listing = _single_labels(listing, path, request) if split else listing  # `check` reports them as conflicts
        else:
            raise unknown_format(path)
        if boxes and not find and not is_project(path) and not any(photo.box for photo in listing.photos):
            detectors = covering(listing.photos, named)
            if listing.timelapse and not (named or pile_paths):
                detectors = covering(listing.photos, detections_beside(listing.timelapse))
                if not detectors:
                    listing.notes.append(_NO_DETECTOR.format(listing.timelapse))
            if detectors:
                listing = on_boxes(listing, path, detectors, keep_frames=pile is not None)
                unused = [file for file in unused if file not in detectors]
        listings.append(_announced(listing, path, boxes))
    if unused and boxes:
        raise InputError(_NO_LABELS.format(unused[0]))
    names = [{str(photo.label) for photo in listing.photos} for listing in listings]
    for i, table in tables.items():
        for name, twin in spreadsheet_twins(names[i], set().union(*names[:i], *names[i + 1 :])).items():
            if twin not in names[i]:
                raise InputError(
                    f"{table} has the label {name!r}, which a spreadsheet may have made from the class {twin!r}; "
                    "format the column as text and correct it, or give the two classes names that differ more."
                )
    return _merge(_latest_marks(listings) if find else listings, boxes)


def read_unlabelled(
    sources: Sources,
    *,
    boxes: bool = True,
    min_confidence: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[Photo]:
    """The photos in files, folders, tables, exports or a detector's output.

    `min_confidence` defaults to the threshold that the detector's file recommends.
    """
    request, listings = Request(False, boxes=boxes, columns=_roles(columns)), []
    for path in _paths(sources):
        if path.is_dir():
            listing = read_published(path, None) or photos_in(path)
        elif is_project(path):
            listing = read_project(path, labelled=False)
        elif is_export(path):
            listing = _document(path, request, min_confidence)
        elif path.suffix.lower() in TABLES:
            listing = read_table(path, request)
        else:
            listing = Listing([named_photo(path, path.name)])
        listings.append(_announced(listing, path, boxes))
    return _merge(
        [Listing([replace(p, label=None) if p.label else p for p in each.photos], each.notes) for each in listings],
        boxes,
    )


def _roles(columns: Mapping[str, str] | None) -> Mapping[str, str]:
    if unknown := [role for role in columns or {} if role not in ROLES]:
        raise InputError(f"A column cannot have the role {unknown[0]!r}; the roles are {', '.join(ROLES)}.")
    return columns or {}


def _json(path: Path) -> Any:
    """None for any other kind of source."""
    return read_json(path) if path.suffix.lower() == ".json" and not path.is_dir() and not is_project(path) else None


def _document(file: Path, request: Request, min_confidence: float | None) -> Listing:
    document = _json(file)
    if detector_of(document):
        return read_detections(file, document, min_confidence)
    return read_export_file(file, request, document)


def _labelled_folder(folder: Path, request: Request, class_level: int | None) -> Listing:
    """An export; or class folders; or, where those give no two classes, the table that lies in it."""
    if class_level:
        return class_folders(folder, request.split, class_level)
    if export := read_export_folder(folder, request):
        return _single_labels(export, folder, request)
    listing, failure = Listing(), None
    try:
        listing = class_folders(folder, request.split)
    except InputError as error:
        failure = error
    if len(classes := {str(photo.label).lower() for photo in listing.photos}) > 1 and not request.find:
        return listing
    tables = [path for path in sorted(folder.iterdir()) if lists_labels(path, request)]
    if len(tables) > 1:
        raise InputError(f"{folder} holds several tables of labels; name those to use: {some(tables)}.")
    if tables:
        return _single_labels(read_table(tables[0], request), folder, request)
    if failure:
        raise InputError(f"{failure} Labels are read from {FORMATS}.") from failure
    if classes == {"images"} and not request.find:
        raise unknown_format(folder)
    return listing


def _single_labels(listing: Listing, source: Path, request: Request) -> Listing:
    """Without the photos and boxes that have several labels. For finding they stay, since they are objects."""
    if request.find:
        return listing
    labels = Counter(key for key, _ in {((photo.source, photo.box), photo.label) for photo in listing.photos})
    if several := sorted({str(file) for (file, _), count in labels.items() if count > 1}):
        listing.photos = [photo for photo in listing.photos if labels[photo.source, photo.box] == 1]
        listing.notes.append(
            f"{source}: {len(several)} photos with several labels were left out: {some(several)}. Give each only one."
        )
    return listing


def _announced(listing: Listing, source: Path, boxes: bool) -> Listing:
    """Say in one line what the source was taken for."""
    if listing.form and log.isEnabledFor(logging.INFO):
        photos = listing.photos
        facts = [counted(len({photo.source for photo in photos}), "photo")]
        points = sum(is_point(photo) for photo in photos)
        facts.append(counted(sum(boxes and bool(photo.box) for photo in photos) - points, "box"))
        if points:
            facts[-1] = counted(points, "point")
        if classes := sorted({photo.label for photo in photos if photo.label}):
            facts.append(f"{counted(len(classes), 'class')} ({some(classes)})")
            facts.append(counted(len({photo.group for photo in photos} - {None}), "group"))
        log.info(f"Read {source} as {listing.form}: {', '.join(facts)}.")
    return listing


def _paths(sources: Sources) -> list[Path]:
    paths = [Path(sources)] if isinstance(sources, str | os.PathLike) else [Path(source) for source in sources]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path.")
        if path.suffix.lower() in _OTHER_WORKBOOKS:
            raise InputError(f"{path} is a kind of workbook that is not read; save it as .xlsx or CSV.")
    return paths


def _latest_marks(listings: list[Listing]) -> list[Listing]:
    """Where two sources mark one class in one photo, only the later one's marks, or each object would count twice."""
    place = places()
    latest = {(place(photo.source), photo.label): listing for listing in listings for photo in listing.photos}
    for listing in listings:
        kept = [latest[place(photo.source), photo.label] is listing for photo in listing.photos]
        if replaced := sorted({photo.name for photo, keep in zip(listing.photos, kept, strict=True) if not keep}):
            listing.notes.append(f"A later source's marks replace those in {some(replaced)}.")
        listing.photos = list(compress(listing.photos, kept))
    return listings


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
