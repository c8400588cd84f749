"""Labels from folders' names: a folder for each class, perhaps within splits or stations."""

import os
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.formats.folders.levels import levels_below, likely_level
from fieldmark.formats.folders.seen_files import SeenFiles
from fieldmark.formats.folders.sorted_folder import RECORD, STATUS_FOLDERS, is_sorted, read_record
from fieldmark.formats.folders.walking import collect_photos, copies_note, visible_entries, walk
from fieldmark.formats.splits import SPLITS, choose_split
from fieldmark.photos.decode import extensions
from fieldmark.photos.listing import Listing
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.record.checked import is_checked


def _children(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in visible_entries(folder)]


def class_folders(folder: Path, split: str | None, level: int | None = None) -> Listing:
    """A folder per class, or train and test folders of those. From `level` 2, the classes lie in stations' folders."""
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
    level, doubts = (level, []) if level else likely_level(parents, source)
    listing = _classes(parents, source) if level == 1 else _in_stations(parents, source, level)
    listing.notes += doubts
    return listing


def _in_stations(parents: list[Path], source: Path, level: int) -> Listing:
    """A photo's group is the path of the folders above its class, such as North/trap 1."""
    *above, classes = islice(chain(levels_below(parents), repeat([])), level)
    stations = list(dict.fromkeys(folder.parent for folder in classes))
    if not stations:
        raise InputError(f"{source} has no folders {level} levels down; pass a lower --class-level.")
    listing = _classes(stations, source)
    depth = len(stations[0].parts)
    groups = {station.parts: class_name("/".join(station.parts[1 - level :])) for station in stations}
    listing.photos = [replace(photo, group=groups[Path(photo.source).parts[:depth]]) for photo in listing.photos]
    listing.form = "station folders, which are the groups, with a folder for each class"
    used = {folder for station in stations for folder in (station, *station.parents)}
    if bare := [folder for folders in above for folder in folders if folder not in used and folder.parent in used]:
        listing.notes.append(f"Left out, since they hold no class folders: {some(bare)}.")
    return listing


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
    listing.form = "a folder for each class"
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
    # A copy that was only renamed or tagged is still a guess.
    seen, contents = SeenFiles(folder), {(copy.folder, copy.file_hash) for copy in copies}
    for copy in copies:
        picture = PictureHash.parse(copy.picture)
        if not picture and not (folder / copy.copy).exists():  # release 0.3.0 recorded only the bytes
            picture = seen[copy.source].picture
        if picture:
            contents.add((copy.folder, picture.pixels))

    def is_guess(photo: Photo) -> bool:
        if os.path.normcase(photo.source) in places:
            return True
        picture, byte_hashes = seen[photo.source]
        hashes = [*byte_hashes, picture.pixels] if picture else byte_hashes
        return any((Path(photo.source).parent.name, each) in contents for each in hashes)

    listing.photos = [photo for photo in listing.photos if not is_guess(photo)]
    if guesses := count - len(listing.photos):
        listing.notes.append(
            f"{folder}: {guesses} photos were left out, since only a model's guess put them in their folders; "
            f"mark those that you agree with in the column 'checked' of {folder / RECORD}."
        )
