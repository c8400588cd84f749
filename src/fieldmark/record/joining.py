"""Two pictures that turn out to be one. A project of format 1 took a file with new metadata for a new picture."""

from pathlib import Path

from fieldmark.photos.turns import chained, undone
from fieldmark.record.adding import list_in_file
from fieldmark.record.file_index import FileIndex
from fieldmark.record.listing import copied_entries, with_earlier_facts, with_objects
from fieldmark.record.migration import path_was_lost
from fieldmark.record.pictures import View
from fieldmark.record.types import Entry, File


def join_pictures(index: FileIndex, gone: View, kept: View) -> None:
    """The two views lie the same way. Every file gets the objects of both. It belongs inside `FileIndex.changing`."""
    index.share_objects()
    renumbered = index.pictures.join(gone, kept)
    staying, moving = index.any_copy(kept.picture), index.copies(gone.picture)
    for file in moving:
        index.set_picture(file, kept.picture)
        file.turn = chained(kept.turn, undone(gone.turn), file.turn)
        for entry in file.entries:
            entry.object = entry.object and renumbered.get(entry.object, entry.object)

    objects = _objects_in(index, [staying] if staying else [], kept)
    lacking = {number: each for number, each in _objects_in(index, moving, kept).items() if number not in objects}
    for file in index.copies(kept.picture) if lacking else moving:
        own = {each.object for each in file.entries}
        added = [each for number, each in (objects | lacking).items() if number not in own]
        file.entries = with_objects(file.entries, copied_entries(added, kept, file, index.view_of(file, kept)))
        index.save(file)

    for path in dict.fromkeys(file.path for file in moving):
        here = [file for file in index.at_path(path) if file.picture == kept.picture]
        first, *later = sorted(here, key=lambda file: file.number)
        for file in later:
            _merge_files(index, first, file)


def join_lookalike(index: FileIndex, picture: int, file: File) -> None:
    """Join a picture of format 1 to that of a file which gives the same vectors, unless anything speaks against it.

    A box's vector says nothing of the rest of its frame, so the next frame of a burst may have the same.
    """
    lost, view = index.copies(picture), index.view_of(file)
    if not lost:
        return
    seen_whole = any(each.object and not each.box for each in lost[0].entries)
    then = index.pictures.old_time(picture)
    if not seen_whole and then is not None and then != file.shot.taken:
        return
    names = {Path(each.path).name for each in (*lost, file)}
    earlier_paths = (each.path for each in index.copies(view.picture) if not each.present)
    if any(Path(path).name not in names and not path_was_lost(path) for path in earlier_paths):
        return  # it is a frame that was known under another name
    join_pictures(index, View(picture, 1, view.size), view)


def _objects_in(index: FileIndex, files: list[File], view: View) -> dict[int, Entry]:
    """An entry of each object that these files list, as it lies in this view."""
    copies = (each for file in files for each in copied_entries(file.entries, index.view_of(file, view), file, view))
    return {each.object: each for each in copies if each.object}


def _merge_files(index: FileIndex, first: File, later: File) -> None:
    """Both are one picture at one path. The first keeps its place in the pile, and what its table said of it."""
    if later.stamp:
        waiting = [] if first.facts else [each.photo for each in first.entries if not each.object]
        first.entries = with_earlier_facts(first, later.entries)
        first.stamp, first.turn, first.facts = later.stamp, later.turn, later.facts
        first.present, first.changed = later.present, later.changed
        if waiting and first.facts:
            list_in_file(index, first, waiting, complete=False)
    index.drop(later)
    index.save(first)
