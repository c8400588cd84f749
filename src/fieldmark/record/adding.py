"""Adding what a source lists to a project's files. Every function belongs inside `FileIndex.changing`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fieldmark.photos.photo import Photo
from fieldmark.record.file_index import FileIndex
from fieldmark.record.listing import (
    findings,
    labelled_entries,
    listed_entries,
    waiting_entries,
    with_objects,
)
from fieldmark.record.pictures import View
from fieldmark.record.types import Entry, File


def add_listing(
    index: FileIndex, listed: Mapping[str, Sequence[Photo]], new: Mapping[str, tuple[str, str]], *, complete: bool
) -> None:
    """`listed` has each path's photos, and `new` the stamp and the ending of each path that has no file yet."""
    gone_unread = {_likeness(file): file for file in index.all() if not (file.present or file.picture)}
    for path, photos in listed.items():
        file = index.current(path)
        if not file:
            stamped, ending = new.get(path, ("", ""))
            file = index.new(path, stamped)
            file.ending = ending
            if ending and _likeness(file) in gone_unread:
                _take_over(index, gone_unread.pop(_likeness(file)), file)
        elif not file.present or (file.picture and file.changed):
            continue  # the listing may speak of another picture than the one that is known here
        list_in_file(index, file, photos, complete=complete)


def _likeness(file: File) -> tuple:
    """What a file that was never read keeps when it is moved: its name, size, time of change and last bytes."""
    return os.path.basename(file.path), *file.stamp.split()[:2], file.ending  # noqa: PTH119


def _take_over(index: FileIndex, moved: File, file: File) -> None:
    file.entries = [Entry(file, replace(each.photo, source=file.path)) for each in moved.entries]
    file.complete = moved.complete
    index.drop(moved)


def list_in_file(index: FileIndex, file: File, photos: Sequence[Photo], *, complete: bool) -> None:
    """With `complete`, these are all of its objects, but for those that a person has labelled."""
    before, was_complete = file.entries, file.complete
    if file.picture:
        view = index.view_of(file)
        index.bring_up_to_date(file)
        known = findings(file.entries)
        file.entries = listed_entries(file, view, photos, index.pictures, complete=complete)
        if findings(file.entries) != known:
            index.lead_with(file)
    else:
        file.entries = waiting_entries(file, photos, complete=complete)
    if _stated(file.entries) != _stated(before) or file.complete != was_complete:
        index.save(file)


def _stated(entries: Sequence[Entry]) -> list[tuple]:
    return [(each.object, each.photo) for each in entries]


def list_labelled(index: FileIndex, picture: int) -> None:
    """List again the picture's labelled objects. One may be labelled just as a detector's new run drops it."""
    files = index.copies(picture)
    read = [index.view_of(file) for file in files if file.facts]
    known = read[0] if read else View(picture, 1, (0, 0))  # nothing unread is turned, so no size is needed
    for file in files:
        lacking = labelled_entries(file, index.view_of(file, known), index.pictures)
        if lacking:
            file.entries = with_objects(file.entries, lacking)
            index.save(file)
