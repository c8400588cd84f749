"""Labels from folders' names: a folder for each class, perhaps within splits or stations."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.photos.decode import extensions
from fieldmark.photos.identity import file_hash
from fieldmark.photos.listing import Listing
from fieldmark.photos.names import class_name
from fieldmark.photos.readers.checked import is_checked
from fieldmark.photos.readers.folders import SPLITS, choose_split, collect_photos, copies_note, visible_entries, walk
from fieldmark.photos.readers.sorted_folder import RECORD, STATUS_FOLDERS, is_sorted, read_record

_STATION = re.compile(r"(?<![a-z])(station|site|cam(era)?|trap|ct|plot|location|deployment)[a-z]?(?![a-z])", re.I)
"""StationA, site_12 and North cam, but not camel."""


def _children(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in visible_entries(folder)]


def class_folders(folder: Path, split: str | None, level: int | None = None) -> Listing:
    """A folder per class, or train and test folders of those. At `level` 2 the classes lie in stations' folders."""
    inner = [path for path in _children(folder) if path.is_dir()]
    splits = {path: SPLITS[path.name.lower()] for path in inner if path.name.lower() in SPLITS}
    if len(splits) < 2 and (not splits or len(inner) > 1):
        return _at_level([folder], folder, level)
    chosen = choose_split(set(splits.values()), split, folder)
    listing = _at_level([path for path in splits if splits[path] in chosen], folder, level)
    if others := [path for path in inner if path not in splits]:
        listing.notes.append(f"Folders beside the train and test folders were not read: {some(others)}.")
    return listing


def _at_level(parents: list[Path], source: Path, level: int | None) -> Listing:
    """Station/species and species/station have one shape, so only the names, or the user, can tell them apart."""
    tops = [path for parent in parents for path in _children(parent) if path.is_dir() and not is_sorted(path)]
    repeated = [] if level else _repeated_below(tops)
    unclear = repeated and not all(map(_STATION.search, repeated))
    if level == 2 or (unclear and all(_STATION.search(top.name) for top in tops)):
        stations = [top for top in tops if any(path.is_dir() for path in _children(top))]
        listing = _classes(stations, source)
        names = {str(top): class_name(top.name) for top in stations}
        depth = len(stations[0].parts)
        listing.photos = [replace(p, group=names[str(Path(*Path(p.source).parts[:depth]))]) for p in listing.photos]
        listing.form = "station folders, which are the groups, with a folder for each class"
        if bare := [top for top in tops if top not in stations]:
            listing.notes.append(f"Left out, since they hold no class folders: {some(bare)}.")
        return listing
    listing = _classes(parents, source)
    listing.form = "a folder for each class"
    if unclear:
        listing.notes.append(
            f"Several folders of {source} hold folders named {some(repeated)}. If those are the classes, pass "
            "--class-level 2; if not, --class-level 1 ends this message."
        )
    return listing


def _repeated_below(tops: list[Path]) -> list[str]:
    """The names of the folders that several of these hold, if most hold folders."""
    inner = [[entry.name for entry in visible_entries(top) if os.path.isdir(entry)] for top in tops]  # noqa: PTH112
    counts = Counter(name for names in inner for name in names)
    if len(counts) < 2 or sum(map(bool, inner)) <= len(tops) / 2:
        return []
    return [name for name, count in counts.items() if count > 1]


def _classes(parents: list[Path], source: Path) -> Listing:
    entries = [path for parent in parents for path in _children(parent)]
    folders = [path for path in entries if path.is_dir()]
    loose = [path for path in entries if path.suffix.lower() in extensions() and path not in folders]
    if loose and not folders:
        raise InputError(f"{loose[0].parent} holds photos but no class folders; put each class in a folder of its own.")
    # A link in one class to the data's own folder, or to another class, adds nothing.
    fences = {real for path in folders for real in (path.parent.resolve(), *path.parent.resolve().parents)}
    folders = [path for path in folders if path.resolve() not in fences]
    fences.update(path.resolve() for path in folders)
    notes = [copies_note(path) for path in folders if is_sorted(path)]
    if statuses := [path for path in folders if _holds_a_status(path)]:
        notes.append(f"These are not classes, but where Fieldmark sorts photos by their status: {some(statuses)}.")
    folders = [path for path in folders if not is_sorted(path) and path not in statuses]
    files = ((file, class_name(path.name)) for path in folders for file in walk(path, fences - {path.resolve()}, notes))
    listing = collect_photos(files, source, notes)
    found = {photo.label for photo in listing.photos}
    if bare := [path for path in folders if class_name(path.name) not in found]:
        listing.notes.append(f"Class folders with no photos: {some(bare)}.")
    if loose:
        listing.notes.append(f"Left out, since they are in no class folder: {some(loose)}.")
    for parent in filter(is_sorted, parents):
        _leave_out_guesses(listing, parent)
    return listing


def _holds_a_status(folder: Path) -> bool:
    """People have classes named "empty" or "unknown" too. Only "unsure" is never one."""
    if is_sorted(folder.parent):
        return folder.name in STATUS_FOLDERS
    return folder.name in ("unsure", "unknown") and (folder.parent / "unsure").is_dir()


def _leave_out_guesses(listing: Listing, folder: Path) -> None:
    """In a sorted folder, a file is a label only if a person moved, added or checked it."""
    copies = [copy for copy in read_record(folder).values() if not is_checked(copy.checked)]
    places, count = {os.path.normcase(folder / copy.copy) for copy in copies}, len(listing.photos)
    # A copy that was only renamed is still a guess.
    contents = {(copy.copy.partition("/")[0], copy.file_hash) for copy in copies}
    listing.photos = [
        photo
        for photo in listing.photos
        if os.path.normcase(photo.source) not in places
        and (Path(photo.source).parent.name, file_hash(photo.source)) not in contents
    ]
    if guesses := count - len(listing.photos):
        listing.notes.append(
            f"{folder}: {guesses} photos were left out, since only a model's guess put them in their folders; "
            f"mark those that you agree with in the column 'checked' of {folder / RECORD}."
        )
