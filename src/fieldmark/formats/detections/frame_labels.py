"""Labels that a person gave to whole frames, as in Timelapse, put on a detector's boxes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted, some
from fieldmark.formats.detections.megadetector import NOT_ANIMALS, detector_of, read_detections
from fieldmark.formats.documents import read_json
from fieldmark.photos.identity import places
from fieldmark.photos.listing import Listing
from fieldmark.photos.names import simple
from fieldmark.photos.photo import Photo

type Detections = dict[str, list[Photo]]
"""What a detector found in each file, by its place: the animals, the surest first, or one photo with no box."""


def detections_in(file: Path, document: Any) -> Detections:
    place, found = places(), dict[str, list[Photo]]()
    for photo in read_detections(file, document, None, surest_first=True).photos:
        found.setdefault(place(photo.source), []).append(photo)
    return found


def detections_beside(table: Path) -> dict[Path, Detections]:
    """The detectors' files in a table's folder. Nobody named them, so one that cannot be read is passed over."""
    found = {}
    for file in sorted(table.parent.glob("[!.]*.json", case_sensitive=False)):
        with suppress(InputError, OSError):
            document = read_json(file) if file.is_file() else None
            if detector_of(document):
                found[file] = detections_in(file, document)
    return found


def covering(photos: Iterable[Photo], files: dict[Path, Detections]) -> dict[Path, Detections]:
    """The detectors' files that list any of these photos, cut down to those."""
    place = places()
    wanted = {place(photo.source) for photo in photos}
    cut = {file: {key: found[key] for key in wanted & found.keys()} for file, found in files.items()}
    return {file: found for file, found in cut.items() if found}


def on_boxes(listing: Listing, source: Path, files: dict[Path, Detections], *, keep_frames: bool) -> Listing:
    """Each frame's label on its surest box. With `keep_frames`, a frame with no box keeps its label as a whole."""
    detections, place = _agreed(files, source), places()
    frames: dict[str, list[Photo]] = {}
    for photo in listing.photos:
        frames.setdefault(place(photo.source), []).append(photo)
    photos, crowded = [], []
    left_out: dict[str, list[str]] = {}
    for key, rows in frames.items():
        frame = rows[0]
        animals = [found for found in detections.get(key, []) if found.box]
        if len({row.label for row in rows}) > 1:
            photos += rows  # nothing says which box has which label, and whoever asked for them reports the conflict
        elif animals and str(frame.label).lower() not in NOT_ANIMALS:
            labelled = animals if _stated_count(rows) >= len(animals) else animals[:1]
            photos += [
                replace(frame, box=each.box, relative=each.relative, unmirrored=each.unmirrored, others=each.others)
                for each in labelled
            ]
            if len(labelled) < len(animals):
                crowded.append(frame.name)
        elif keep_frames:
            photos.append(frame)
        else:
            why = "with no animal's box" if key in detections else "that the detector's file does not list"
            left_out.setdefault(why, []).append(frame.name)
    notes = [
        f"{source}: left out {counted(len(names), 'frame')} {why}: {some(names, 3)}." for why, names in left_out.items()
    ]
    if crowded:
        notes.append(
            f"{source}: in {counted(len(crowded), 'frame')} with several boxes, only the detector's surest took the "
            f"label: {some(crowded, 3)}. All do where a column Count says that there are as many animals."
        )
    return Listing(photos, listing.notes + notes, f"{listing.form}, on the boxes of {some(list(files))}")


def _agreed(files: dict[Path, Detections], source: Path) -> Detections:
    """Several files may each hold some frames, or the same boxes, as the one that `predict` wrote for Timelapse."""
    agreed: dict[str, tuple[Path, list[Photo]]] = {}
    for file, detections in files.items():
        for key, found in detections.items():
            first_file, first = agreed.setdefault(key, (file, found))
            if [photo.box for photo in first] != [photo.box for photo in found]:
                raise InputError(
                    f"{first_file} and {file} have different boxes for {found[0].name}; name only the one to use, "
                    f"after {source}."
                )
    return {key: found for key, (_, found) in agreed.items()}


def _stated_count(rows: list[Photo]) -> int:
    """How many animals a person counted in a frame. Timelapse may repeat its row, as for each sex."""
    cells = [cell for row in rows for column, cell in row.details.items() if simple(column) == "count"]
    return sum(int(cell) for cell in cells if cell.isdecimal())
