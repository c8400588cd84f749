"""Finding photos in folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.formats.folders.drawn_folder import is_drawn
from fieldmark.formats.folders.sorted_folder import is_sorted
from fieldmark.photos.decode import extensions
from fieldmark.photos.listing import Listing
from fieldmark.photos.photo import Photo

MAX_DEPTH = 100
"""Far more than any archive has, and far less than Python's stack allows."""
_CLUTTER = {
    "__macosx", "network trash folder", "temporary items", "$recycle.bin", "system volume information", "lost+found",
    "#recycle", "#snapshot", "@eadir", "@sharebin", "@tmp",
    "@recycle", "@recently-snapshot", "@__thumb", "@transcode", "~snapshot",
}  # fmt: skip
"""Where systems and network drives keep deleted files, snapshots and thumbnails."""
_RAW = ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .nef .nrw .orf .pef .raf .raw .rw2 .rwl .sr2 .srw .x3f"
_VIDEO = ".3gp .avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv"
NOT_READ = frozenset(f"{_RAW} {_VIDEO}".split())


def named_photo(source: object, name: str) -> Photo:
    """A file that was named on its own, whatever its extension."""
    return Photo(
        source, problem="camera RAW and video files are not read" if Path(name).suffix.lower() in NOT_READ else None
    )


def in_clutter(name: str) -> bool:
    """Whether a listed path leads through a folder of deleted files or thumbnails."""
    return not _CLUTTER.isdisjoint(name.lower().replace("\\", "/").split("/"))


def visible_entries(folder: Path) -> list[os.DirEntry]:
    with os.scandir(folder) as entries:
        wanted = (entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _CLUTTER)
        return sorted(wanted, key=lambda entry: entry.name)


def walk(folder: Path, seen: set[Path], notes: list[str], depth: int = 0) -> Iterator[str]:
    """Every file below a folder, following links, and entering no folder twice. Text is far smaller than a Path."""
    if depth > MAX_DEPTH:
        top = folder.parents[MAX_DEPTH]
        raise InputError(f"{top} has folders nested more than {MAX_DEPTH} deep; move the photos nearer the top.")
    if (real := folder.resolve()) not in seen:
        seen.add(real)
        prefix = str(folder / "_")[:-1]
        for entry in visible_entries(folder):
            if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112, a link may loop
                yield prefix + entry.name
            elif is_sorted(folder / entry.name):
                notes.append(copies_note(folder / entry.name))
            else:
                yield from walk(folder / entry.name, seen, notes, depth + 1)


def copies_note(folder: Path) -> str:
    return f"{folder} was left out, since it holds the copies that --sort-into made."


def collect_photos(files: Iterator[tuple[str, str | None]], folder: Path, notes: list[str]) -> Listing:
    listing, unread, drawn = Listing([], notes, "a folder of photos"), [], []
    for path, label in files:
        if (suffix := path[path.rfind(".") :].lower()) in NOT_READ:
            unread.append(path)
        elif is_drawn(path):
            drawn.append(path)
        elif suffix in extensions():
            listing.photos.append(Photo(path, label=label))
    if drawn:
        listing.notes.append(f"Left out, since --draw made them: {some(drawn, 1)}.")
    if unread:
        listing.notes.append(f"Camera RAW and video files are not read: {some(unread)}. Export them as JPEG.")
    if not listing.photos:
        kinds = "JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF and other picture files"
        raise InputError(" ".join([f"No photos in {folder}: looked for {kinds}, in sub-folders too.", *listing.notes]))
    return listing


def photos_in(folder: Path) -> Listing:
    notes: list[str] = []
    return collect_photos(((path, None) for path in walk(folder, set(folder.resolve().parents), notes)), folder, notes)
