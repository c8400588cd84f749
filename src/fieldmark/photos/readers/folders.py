"""Finding photos in folders."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.decode import extensions
from fieldmark.photos.identity import file_hash
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Listing, Photo, some
from fieldmark.photos.readers.rows import is_checked
from fieldmark.photos.readers.sorted_folder import RECORD, STATUS_FOLDERS, is_sorted, read_record

SPLITS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "val", "valid": "val", "validation": "val",
}  # fmt: skip
MAX_DEPTH = 100
"""Far more than any archive has, and far less than Python's stack allows."""
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}
_STATION = re.compile(r"(?<![a-z])(station|site|cam(era)?|trap|ct|plot|location|deployment)[a-z]?(?![a-z])", re.I)
"""StationA, site_12 and North cam, but not camel."""
_RAW = ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .nef .nrw .orf .pef .raf .raw .rw2 .rwl .sr2 .srw .x3f"
_VIDEO = ".3gp .avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv"
NOT_READ = frozenset(f"{_RAW} {_VIDEO}".split())


def named_photo(source: object, name: str) -> Photo:
    """A file that was named on its own, whatever its extension."""
    return Photo(
        source, problem="camera RAW and video files are not read" if Path(name).suffix.lower() in NOT_READ else None
    )


def _listed(folder: Path) -> list[os.DirEntry]:
    with os.scandir(folder) as entries:
        wanted = (entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _CLUTTER)
        return sorted(wanted, key=lambda entry: entry.name)


def _entries(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _listed(folder)]


def _walk(folder: Path, seen: set[Path], notes: list[str], depth: int = 0) -> Iterator[str]:
    """Every file below a folder, following links, and entering no folder twice. Text is far smaller than a Path."""
    if depth > MAX_DEPTH:
        top = folder.parents[MAX_DEPTH]
        raise InputError(f"{top} has folders nested more than {MAX_DEPTH} deep; move the photos nearer the top.")
    if (real := folder.resolve()) not in seen:
        seen.add(real)
        prefix = str(folder / "_")[:-1]
        for entry in _listed(folder):
            if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112, a link may loop
                yield prefix + entry.name
            elif is_sorted(folder / entry.name):
                notes.append(_copies_note(folder / entry.name))
            else:
                yield from _walk(folder / entry.name, seen, notes, depth + 1)


def _copies_note(folder: Path) -> str:
    return f"{folder} was left out, since it holds the copies that --sort-into made."


def _collect(files: Iterator[tuple[str, str | None]], folder: Path, notes: list[str]) -> Listing:
    listing, unread = Listing([], notes, "a folder of photos"), []
    for path, label in files:
        if (suffix := path[path.rfind(".") :].lower()) in NOT_READ:
            unread.append(path)
        elif suffix in extensions():
            listing.photos.append(Photo(path, label=label))
    if unread:
        listing.notes.append(f"Camera RAW and video files are not read: {some(unread)}.")
    if not listing.photos:
        kinds = "JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF and other picture files"
        raise InputError(" ".join([f"No photos in {folder}: looked for {kinds}, in sub-folders too.", *listing.notes]))
    return listing


def photos_in(folder: Path) -> Listing:
    notes: list[str] = []
    return _collect(((path, None) for path in _walk(folder, set(folder.resolve().parents), notes)), folder, notes)


def choose_split(available: set[str], wanted: str | None, source: Path) -> set[str]:
    """Which of a source's splits serve for "train", for "test", or (None) for looking at everything."""
    if wanted is None:
        return available
    for name in ("train",) if wanted == "train" else ("test", "val"):
        if name in available:
            return {name}
    raise InputError(f"{source} has no {'train' if wanted == 'train' else 'test or val'} split; name data that has.")


def class_folders(folder: Path, split: str | None, level: int | None = None) -> Listing:
    """A folder per class, or train and test folders of those. At `level` 2 the classes lie in stations' folders."""
    inner = [path for path in _entries(folder) if path.is_dir()]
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
    tops = [path for parent in parents for path in _entries(parent) if path.is_dir() and not is_sorted(path)]
    repeated = [] if level else _repeated_below(tops)
    unclear = repeated and not all(map(_STATION.search, repeated))
    if level == 2 or (unclear and all(_STATION.search(top.name) for top in tops)):
        stations = [top for top in tops if any(path.is_dir() for path in _entries(top))]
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
    inner = [[entry.name for entry in _listed(top) if os.path.isdir(entry)] for top in tops]  # noqa: PTH112
    counts = Counter(name for names in inner for name in names)
    if len(counts) < 2 or sum(map(bool, inner)) <= len(tops) / 2:
        return []
    return [name for name, count in counts.items() if count > 1]


def _classes(parents: list[Path], source: Path) -> Listing:
    entries = [path for parent in parents for path in _entries(parent)]
    folders = [path for path in entries if path.is_dir()]
    loose = [path for path in entries if path.suffix.lower() in extensions() and path not in folders]
    if loose and not folders:
        raise InputError(f"{loose[0].parent} holds photos but no class folders; put each class in a folder of its own.")
    # A link in one class to the data's own folder, or to another class, adds nothing.
    fences = {real for path in folders for real in (path.parent.resolve(), *path.parent.resolve().parents)}
    folders = [path for path in folders if path.resolve() not in fences]
    fences.update(path.resolve() for path in folders)
    notes = [_copies_note(path) for path in folders if is_sorted(path)]
    if statuses := [path for path in folders if _holds_a_status(path)]:
        notes.append(f"These are not classes, but where Fieldmark sorts photos by their status: {some(statuses)}.")
    folders = [path for path in folders if not is_sorted(path) and path not in statuses]
    files = (
        (file, class_name(path.name)) for path in folders for file in _walk(path, fences - {path.resolve()}, notes)
    )
    listing = _collect(files, source, notes)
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
