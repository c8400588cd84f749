"""A project's files, pictures and objects, kept in step with the disk.

Nothing is dropped because a file has gone: it may be on a card that is away. A file whose path now holds another
picture is away too.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.facts import ending_of
from fieldmark.photos.identity import places, stamp
from fieldmark.photos.photo import Photo
from fieldmark.record.adding import add_listing, list_labelled
from fieldmark.record.file_index import FileIndex
from fieldmark.record.joining import join_lookalike
from fieldmark.record.lookup import objects_at
from fieldmark.record.moving import drop_moved_unread, follow_project, moved_unread
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.reading import Reading, read_file
from fieldmark.record.settling import settle
from fieldmark.record.types import Entry, File
from fieldmark.run.runner import Runner

MAX_PHOTOS = 250_000
"""Files or boxes. A refit of this many takes about ten seconds."""
AT_ONCE = 500
"""Files in one transaction, so that no label waits long."""


class Record:
    def __init__(self, file: ProjectFile, runner: Runner) -> None:
        self.file, self.runner = file, replace(runner, verbose=False)
        self._index, self._place = FileIndex(file), places()
        self.pictures = self._index.pictures
        self._entries: tuple[int, list[Entry]] = -1, []
        self._last_decision = 0
        """The objects that were labelled up to this decision are known to be listed."""
        follow_project(self._index)
        self._list_labelled()

    @property
    def revision(self) -> int:
        """Rises whenever an entry or its file changes."""
        return self._index.revision

    def refresh(self) -> None:
        """See which files have come, gone or changed, also by another program's work. None is read."""
        with self.file.lock:
            self._index.catch_up()
            files = self._index.all()
        for some in batched(files, AT_ONCE, strict=False):
            with self.file.lock:
                self._index.look_at(some)
        self._list_labelled()

    def _list_labelled(self) -> None:
        """Every file of a picture lists all that a person has labelled in it."""
        with self.file.lock:
            last, labelled = self.pictures.labelled_after(self._last_decision)
            lacking = [
                picture
                for picture, numbers in labelled.items()
                if any(numbers - {each.object for each in file.entries} for file in self._index.copies(picture))
            ]
            if lacking:
                with self._index.changing():
                    for picture in lacking:
                        list_labelled(self._index, picture)
            self._last_decision = last

    def entries(self) -> list[Entry]:
        """In the order added. A picture that is missing is listed once, and one that has moved only where it is."""
        with self.file.lock:
            if self._entries[0] != self.revision:
                entries = [entry for file in _shown(self._index.all()) for entry in file.entries]
                self._entries = self.revision, sorted(entries, key=lambda each: each.place or each.file.number)
            return self._entries[1]

    def usable(self) -> list[Entry]:
        """Those that can be described."""
        return [each for each in self.entries() if each.usable]

    def entries_at(self, paths: Iterable[str]) -> list[Entry]:
        """Of the pictures that these paths hold."""
        return [entry for file in self.files_at(paths) for entry in file.entries]

    def files_at(self, paths: Iterable[str]) -> list[File]:
        with self.file.lock:
            return list(filter(None, map(self._index.current, paths)))

    def read_again(self, paths: Iterable[str]) -> None:
        """Learn what these paths hold now."""
        with self.file.lock:
            self._index.catch_up()
            files = self.files_at(paths)
            self._index.look_at(files)
        self.read(files)

    def checked_again(self, entry: Entry) -> Entry | None:
        """The entry as it is now, if its path still holds its object."""
        self.read_again([entry.file.path])
        now = (each for each in self.entries_at([entry.file.path]) if each.object == entry.object and each.usable)
        return next(now, None)

    def unread(self) -> list[File]:
        with self.file.lock:
            return [file for file in self._index.all() if file.changed and not file.problem]

    def missing(self) -> list[File]:
        return list(dict.fromkeys(each.file for each in self.entries() if not each.file.present))

    def forget_missing(self) -> int:
        """Stop listing the pictures that no file holds, and return how many. Their decisions stay in the project."""
        self.file.require_writable()
        self.refresh()
        self.read(self.unread())
        with self._index.changing():
            missing = self.missing()
            for file in missing:
                for copy in self._index.copies(file.picture) if file.picture else [file]:
                    self._index.drop(copy)
        return len(missing)

    def path_of(self, photo: Photo) -> str:
        if photo.path is None:
            raise InputError("A project holds photos that are files; save a picture in memory first.")
        folder, name = os.path.split(self._place(photo.source))
        # The folder has one spelling; the name keeps its own, since accents and case may matter to the disk.
        folder = folder if Path(folder).is_dir() else str(photo.path.parent.resolve())
        return os.path.join(folder, photo.path.name or name)  # noqa: PTH118

    def add(self, photos: Sequence[Photo], *, complete: bool = False) -> None:
        """With `complete`, a file's boxes are all that it has, as in a detector's output."""
        self.file.require_writable()
        listed: dict[str, list[Photo]] = defaultdict(list)
        for photo in photos:
            path = self.path_of(photo)
            listed[path].append(replace(photo, source=path))
        self.refresh()
        others = sum(each.file.present and each.file.path not in listed for each in self.entries())
        if others + len(photos) > MAX_PHOTOS:
            raise InputError(f"A project holds at most {MAX_PHOTOS:,} photos; split the pile into several.")
        # A listing speaks of what a path holds now, which must be known if that may be another picture than before.
        known = self.files_at(listed)
        self.read([file for file in known if file.changed and (file.picture or stamp(file.path) != file.stamp)])
        new = {path: (stamp(path), ending_of(path)) for path in listed.keys() - {file.path for file in known}}
        with self._index.changing():
            add_listing(self._index, listed, new, complete=complete)

    def read(self, files: Iterable[File]) -> None:
        """Learn which picture each of these holds, if that is not known."""
        paths = list(dict.fromkeys(file.path for file in files if file.changed and not file.problem))
        for some in batched(paths, AT_ONCE, strict=False):
            readings = list(self.runner.map(read_file, some, ""))
            with self._index.changing():
                for path, reading in zip(some, readings, strict=True):
                    file = self._index.current(path)
                    if file and isinstance(reading, Reading):
                        settle(self._index, file, reading)
                    elif file:
                        file.problem, file.problem_at = str(reading), stamp(path)
                        self._index.revision += 1

    def join(self, pairs: Sequence[tuple[int, str]]) -> None:
        """Each of these pictures, known only by bytes that no file has any more, looks like the one at this path."""
        if not pairs:
            return
        with self._index.changing():
            for picture, path in pairs:
                file = self._index.current(path)
                if file and file.facts and file.picture != picture:
                    join_lookalike(self._index, picture, file)

    def follow_unread(self) -> None:
        """Format 1 never read a detector's empty frames. They have moved where the rest of their folder has."""
        with self.file.lock:
            if moved_unread(self._index):
                with self._index.changing():
                    drop_moved_unread(self._index)

    def objects_of(self, photos: Sequence[Photo]) -> list[int | None]:
        """The object that each photo now is; None if its file cannot be read or its box is not known."""
        paths = list(map(self.path_of, photos))
        by_path = defaultdict(list)
        for path, photo in zip(paths, photos, strict=True):
            by_path[path].append(photo)
        self.read_again(by_path)
        numbers = {path: iter(objects_at(self._index, path, own)) for path, own in by_path.items()}
        return [next(numbers[path]) for path in paths]


def _shown(files: list[File]) -> list[File]:
    """The files that are there or were never read, and for each missing picture the one where it was last seen."""

    def rank(file: File) -> tuple:
        return file.present, bool(file.stamp), file.number

    best = {file.picture: file for file in sorted(files, key=rank)}
    return [file for file in files if file.present or not file.picture or best[file.picture] is file]
