"""Finding photos in folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from fieldmark.errors import InputError
from fieldmark.photos.decode import extensions
from fieldmark.photos.photo import Listing, Photo, class_name, some

SPLITS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "val", "valid": "val", "validation": "val",
}  # fmt: skip
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}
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


def _walk(folder: Path, seen: set[Path]) -> Iterator[str]:
    """Every file below a folder, following links, and entering no folder twice. Text is far smaller than a Path."""
    if (real := folder.resolve()) not in seen:
        seen.add(real)
        prefix = str(folder / "_")[:-1]
        for entry in _listed(folder):
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112, a link may loop
                yield from _walk(folder / entry.name, seen)
            else:
                yield prefix + entry.name


def _collect(files: Iterator[tuple[str, str | None]], folder: Path) -> Listing:
    listing, unread = Listing(), []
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
    return _collect(((path, None) for path in _walk(folder, set(folder.resolve().parents))), folder)


def choose_split(available: set[str], wanted: str | None, source: Path) -> set[str]:
    """Which of a source's splits serve for "train", for "test", or (None) for looking at everything."""
    if wanted is None:
        return available
    for name in ("train",) if wanted == "train" else ("test", "val"):
        if name in available:
            return {name}
    raise InputError(f"{source} has no {'train' if wanted == 'train' else 'test or val'} split; name data that has.")


def class_folders(folder: Path, split: str | None) -> Listing:
    """A folder per class, or train and test folders of those."""
    inner = [path for path in _entries(folder) if path.is_dir()]
    splits = {path: SPLITS[path.name.lower()] for path in inner if path.name.lower() in SPLITS}
    if len(splits) < 2 and (not splits or len(inner) > 1):
        return _classes([folder], folder)
    chosen = choose_split(set(splits.values()), split, folder)
    listing = _classes([path for path in splits if splits[path] in chosen], folder)
    if others := [path for path in inner if path not in splits]:
        listing.notes.append(f"Folders beside the train and test folders were not read: {some(others)}.")
    return listing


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
    files = ((file, class_name(path.name)) for path in folders for file in _walk(path, fences - {path.resolve()}))
    listing = _collect(files, source)
    found = {photo.label for photo in listing.photos}
    if bare := [path for path in folders if class_name(path.name) not in found]:
        listing.notes.append(f"Class folders with no photos: {some(bare)}.")
    if loose:
        listing.notes.append(f"Left out, since they are in no class folder: {some(loose)}.")
    return listing


def listed_path(text: str, listing: Path) -> Path:
    """The file that a table or detector's output means: beside the list itself, or else in the working folder."""
    path = Path(text if os.path.lexists(listing.parent / text) else text.replace("\\", "/"))
    beside = listing.parent / path
    if not os.path.exists(path) or beside == path:  # noqa: PTH110, Path.exists raises on over-long names
        return beside
    if beside.exists() and not beside.samefile(path):
        raise InputError(f"{listing} names {text}, which could be {beside} or ./{path}; run from the list's folder.")
    return beside if beside.exists() else path
