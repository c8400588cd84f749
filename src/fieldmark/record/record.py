"""A project's files, pictures and objects, kept in step with the disk.

Nothing is dropped because a file has gone: it may be on a card that is away. A file whose path now holds another
picture is away too.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import batched
from pathlib import Path

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.photos.facts import ending_of
from fieldmark.photos.identity import places, stamp
from fieldmark.photos.photo import Photo
from fieldmark.photos.turns import chained, turned_size, undone
from fieldmark.record.listing import copied_entries, findings, listed_entries, waiting_entries
from fieldmark.record.matching import same_objects
from fieldmark.record.pictures import Pictures, View
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.reading import Reading, read_file
from fieldmark.record.types import Entry, File
from fieldmark.run.runner import Runner

MAX_PHOTOS = 250_000
"""Files or boxes. A refit of this many takes about ten seconds."""
AT_ONCE = 500
"""Files in one transaction, so that no label waits long."""
_COLUMNS = "id, path, stamp, picture, turn, facts, entries"
_VERSION = "files_version"
"""The setting that rises with every change to the files, by which a program sees another's."""


class Record:
    def __init__(self, file: ProjectFile, runner: Runner) -> None:
        self.file, self.runner, self.pictures = file, replace(runner, verbose=False), Pictures(file)
        self.revision = 0
        """Rises whenever an entry or its file changes."""
        self._files: dict[int, File] = {}
        self._at_path: dict[str, list[File]] = {}
        self._of_picture: dict[int, list[File]] = {}
        self._unsaved: set[File] = set()
        self._entries: tuple[int, list[Entry]] = -1, []
        self._version, self._place = -1, places()
        self._load()
        if file.setting("folder") != json.dumps(str(file.folder)):
            self._follow_project()

    def _load(self) -> None:
        with self.file.lock:
            self._version = self.file.setting(_VERSION) or 0
            self._files, self._at_path, self._of_picture, self._unsaved = {}, {}, {}, set()
            for row in self.file.query(f"SELECT {_COLUMNS} FROM files ORDER BY id"):
                self._index(File.from_row(row))
            self._look_at(self._files.values())
            self.revision += 1

    def _index(self, file: File) -> File:
        self._files[file.number] = file
        self._at_path.setdefault(file.path, []).append(file)
        if file.picture:
            self._of_picture.setdefault(file.picture, []).append(file)
        return file

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """One transaction. If it fails, as on a full disk, what is in memory is read again from the file."""
        with self.file.lock:
            try:
                with self.file.transaction() as change:
                    if (self.file.setting(_VERSION) or 0) != self._version:
                        self._load()
                    yield
                    if self._unsaved:
                        self._version += 1
                        self.file.set(_VERSION, self._version)
                        gone = {each for each in self._unsaved if each.number not in self._files}
                        rows = (each.as_row() for each in self._unsaved - gone)
                        change.executemany(f"REPLACE INTO files ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
                        change.executemany("DELETE FROM files WHERE id = ?", [(each.number,) for each in gone])
            except BaseException:
                self._load()
                raise
            self.revision += bool(self._unsaved)
            self._unsaved = set()

    def _follow_project(self) -> None:
        """The project has moved or been copied, and its photos may have come along."""
        with self._changing():
            home = json.loads(self.file.setting("folder") or "null")
            for each in self._files.values() if home else ():
                with suppress(ValueError):  # it was on another drive
                    beside = os.path.normpath(self.file.folder / os.path.relpath(each.path, home))
                    if beside != each.path and beside not in self._at_path and Path(beside).is_file():
                        each.move_to(beside)
                        self._unsaved.add(each)
            self.file.set("folder", json.dumps(str(self.file.folder)))
        self._load()

    def _look_at(self, files: Iterable[File]) -> bool:
        """Returns whether any has come, gone or changed."""
        differs = False
        for file in files:
            now = file.stamp and stamp(file.path)
            found = bool(now), bool(now) and (now != file.stamp or not file.facts)
            if found != (file.present, file.changed) or (file.problem and now != file.problem_at):
                (file.present, file.changed), file.problem, differs = found, None, True
        return differs

    def refresh(self) -> None:
        """See which files have come, gone or changed, also by another program's work. None is read."""
        with self.file.lock:
            if (self.file.setting(_VERSION) or 0) != self._version:
                self._load()
            files = list(self._files.values())
        for some in batched(files, AT_ONCE, strict=False):
            with self.file.lock:
                self.revision += self._look_at(some)

    def entries(self) -> list[Entry]:
        """In the order added. A picture that is missing is listed once, and one that has moved only where it is."""
        with self.file.lock:
            if self._entries[0] != self.revision:
                standing_for = {
                    max(files, key=lambda each: (each.present, bool(each.stamp), each.number))
                    for files in self._of_picture.values()
                    if files
                }
                shown = (
                    each for each in self._files.values() if each.present or not each.picture or each in standing_for
                )
                entries = [entry for each in shown for entry in each.entries]
                self._entries = self.revision, sorted(entries, key=lambda each: each.place or each.file.number)
            return self._entries[1]

    def usable(self) -> list[Entry]:
        """Those that can be described."""
        return [each for each in self.entries() if each.usable]

    def entries_at(self, paths: Iterable[str]) -> list[Entry]:
        """Of the pictures that these paths hold."""
        with self.file.lock:
            return [entry for path in paths if (file := self._current(path)) for entry in file.entries]

    def checked_again(self, entry: Entry) -> Entry | None:
        """The entry as it is now, if its path still holds its object."""
        with self.file.lock:
            files = list(filter(None, [self._current(entry.file.path)]))
            self.revision += self._look_at(files)
        self.read(files)
        now = (each for each in self.entries_at([entry.file.path]) if each.object == entry.object and each.usable)
        return next(now, None)

    def unread(self) -> list[File]:
        with self.file.lock:
            return [each for each in self._files.values() if each.changed and not each.problem]

    def missing(self) -> list[File]:
        return list(dict.fromkeys(each.file for each in self.entries() if not each.file.present))

    def forget_missing(self) -> int:
        """Stop listing the pictures that no file holds, and return how many. Their decisions stay in the project."""
        self.file.require_writable()
        self.refresh()
        self.read(self.unread())
        with self._changing():
            missing = self.missing()
            for file in missing:
                for each in list(self._of_picture.get(file.picture or 0, [file])):
                    self._drop(each)
        return len(missing)

    def _drop(self, file: File) -> None:
        del self._files[file.number]
        self._at_path[file.path].remove(file)
        if file.picture:
            self._of_picture[file.picture].remove(file)
        self._unsaved.add(file)

    def path_of(self, photo: Photo) -> str:
        if photo.path is None:
            raise InputError("A project holds photos that are files; save a picture in memory first.")
        folder, name = os.path.split(self._place(photo.source))
        # The folder has one spelling; the name keeps its own, since accents and case may matter to the disk.
        folder = folder if Path(folder).is_dir() else str(photo.path.parent.resolve())
        return os.path.join(folder, photo.path.name or name)  # noqa: PTH118

    def _current(self, path: str) -> File | None:
        """The file that was last seen at a path."""
        return next((each for each in self._at_path.get(path, ()) if each.stamp), None)

    def _new_file(self, path: str, stamped: str) -> File:
        file = self._index(File(next(reversed(self._files), 0) + 1, path, stamped or "unread"))
        file.present = file.changed = bool(stamped)
        self._unsaved.add(file)
        return file

    def add(self, photos: Sequence[Photo], *, complete: bool = False) -> None:
        """With `complete`, a file's boxes are all that it has, as in a detector's output."""
        self.file.require_writable()
        listed: dict[str, list[Photo]] = {}
        for photo in photos:
            path = self.path_of(photo)
            listed.setdefault(path, []).append(replace(photo, source=path))
        others = sum(each.file.present and each.file.path not in listed for each in self.entries())
        if others + len(photos) > MAX_PHOTOS:
            raise InputError(f"A project holds at most {MAX_PHOTOS:,} photos; split the pile into several.")
        self.refresh()
        # A listing speaks of what a path holds now, which must be known if that may be another picture than before.
        known = filter(None, map(self._current, listed))
        self.read([each for each in known if each.changed and (each.picture or stamp(each.path) != each.stamp)])
        new = {path: (stamp(path), ending_of(path)) for path in listed if not self._current(path)}
        with self._changing():
            unread = (each for each in self._files.values() if not (each.present or each.picture))
            waiting = {_likeness(each.path, each.stamp, each.ending): each for each in unread}
            for path, own in listed.items():
                file = self._current(path)
                if not file:
                    stamped, ending = new.get(path, ("", ""))
                    file = self._new_file(path, stamped)
                    file.ending = ending
                    if ending and (moved := waiting.pop(_likeness(path, stamped, ending), None)):
                        self._take_over(moved, file)
                elif not file.present or (file.picture and file.changed):
                    continue
                self._list(file, own, complete=complete)

    def _take_over(self, moved: File, file: File) -> None:
        file.entries = [Entry(file, replace(each.photo, source=file.path)) for each in moved.entries]
        file.complete = moved.complete
        self._drop(moved)

    def _list(self, file: File, photos: Sequence[Photo], *, complete: bool) -> None:
        before = file.entries
        if not file.picture:
            file.entries = waiting_entries(file, photos, complete=complete)
        else:
            view = _view(file)
            file.entries = listed_entries(file, view, photos, self.pictures, complete=complete)
            if findings(file.entries) != findings(before):
                self._share(file, view)
        if [(each.object, each.photo) for each in file.entries] != [(each.object, each.photo) for each in before]:
            self._unsaved.add(file)

    def _share(self, file: File, view: View) -> None:
        """Give the picture's other files the same objects."""
        for other in self._of_picture[view.picture]:
            if other is not file:
                other.entries = copied_entries(file.entries, view, other, _view(other, view))
                self._unsaved.add(other)

    def read(self, files: Iterable[File]) -> None:
        """Learn which picture each of these holds, if that is not known."""
        paths = list(dict.fromkeys(each.path for each in files if each.changed and not each.problem))
        for some in batched(paths, AT_ONCE, strict=False):
            readings = list(self.runner.map(read_file, some, ""))
            with self._changing():
                for path, reading in zip(some, readings, strict=True):
                    file = self._current(path)
                    if file and isinstance(reading, str):
                        file.problem, file.problem_at = reading, stamp(path)
                        self.revision += 1
                    elif file and isinstance(reading, Reading):
                        self._settle(file, reading)

    def _recognise(self, reading: Reading, before: File | None) -> list[View]:
        """The pictures that a file's hashes are known for. Failing those, that of its path if it has been turned."""
        views: dict[int, View] = {}
        for hashed in (reading.hash.pixels, *reading.byte_hashes):
            if found := self.pictures.known_by(hashed):
                picture, to_own = found
                turn = chained(undone(to_own), reading.hash.orientation) if to_own else 1
                views.setdefault(picture, View(picture, turn, reading.size))
        if not views and before and before.picture and before.facts and before.facts.hash:
            further = before.facts.hash.turn_to(reading.hash)
            taken_at_another_time = abs(before.shot.taken - reading.facts.shot.taken) > 1
            if further and not taken_at_another_time:
                return [View(before.picture, chained(before.turn, further), reading.size)]
        return list(views.values())

    def _settle(self, before: File, reading: Reading) -> None:
        """Record what a path holds. `before` is the file that was last seen there."""
        view, *twins = self._recognise(reading, before) or [View(self.pictures.new(), 1, reading.size)]
        for twin in twins:
            self._join(twin, view)
        for hashed in (reading.hash.pixels, *reading.byte_hashes):
            self.pictures.remember(hashed, view.picture, chained(reading.hash.orientation, undone(view.turn)))

        here = self._at_path[before.path]
        same = [each for each in here if each.picture == view.picture]
        unread = [each for each in here if not each.picture and each.ending in ("", reading.ending)]
        file = next(iter(same + unread), None) or self._new_file(before.path, reading.stamp)
        waiting = [each.photo for each in file.entries if not each.object] if not file.facts else []
        if file is not before:
            before.stamp, before.present, before.changed = "", False, False
            self._unsaved.add(before)
            if not file.entries and any(each.photo.box is None and not each.photo.empty for each in before.entries):
                waiting = [Photo(file.path)]  # what a source said of the last picture does not hold for this one
        self._enter(file, view, reading)
        if waiting:
            self._list(file, waiting, complete=file.complete)

    def _enter(self, file: File, view: View, reading: Reading) -> None:
        """Make it a file of this picture, with the objects that the picture is known to have."""
        if file.picture:
            entries = [each for each in file.entries if each.object or file.facts]
            source = _view(file, view)
            if source.turn != view.turn:
                for number in filter(None, (each.object for each in entries)):
                    self.pictures.describe_again(number)
            turned = file.facts and file.facts.hash and file.facts.hash.digest != reading.hash.digest
            file.entries = copied_entries(entries, source, file, view) if turned else entries
        else:
            copies = self._of_picture.setdefault(view.picture, [])
            file.entries = []
            if copies:
                file.entries = copied_entries(copies[-1].entries, _view(copies[-1], view), file, view)
            copies.append(file)
        file.picture, file.turn, file.facts, file.stamp = view.picture, view.turn, reading.facts, reading.stamp
        file.present, file.changed, file.problem = True, False, None
        self._unsaved.add(file)

    def _join(self, gone: View, kept: View) -> None:
        renumbered = self.pictures.join(gone, kept)
        files = self._of_picture.setdefault(kept.picture, [])
        for file in self._of_picture.pop(gone.picture, []):
            file.picture, file.turn = kept.picture, chained(kept.turn, undone(gone.turn), file.turn)
            for entry in file.entries:
                entry.object = entry.object and renumbered.get(entry.object, entry.object)
            files.append(file)
        for file in files:
            for other in files:
                own = {each.object for each in file.entries}
                lacking = [each for each in other.entries if each.object and each.object not in own]
                if lacking:
                    added = copied_entries(lacking, _view(other, kept), file, _view(file, kept))
                    file.entries = [each for each in file.entries if not each.photo.empty] + added
            self._unsaved.add(file)

    def join(self, pairs: Iterable[tuple[int, str]]) -> None:
        """Each of these pictures, known only by bytes that no file has any more, is the one at this path."""
        with self._changing():
            for picture, path in pairs:
                file = self._current(path)
                if file and file.facts and file.picture != picture and picture in self._of_picture:
                    self._join(View(picture, 1, _view(file).size), _view(file))

    def objects_of(self, photos: Sequence[Photo]) -> list[int | None]:
        """The object that each photo now is; None if its file cannot be read or its box is not known."""
        paths = list(map(self.path_of, photos))
        with self.file.lock:
            files = {path: self._current(path) for path in paths}
            self.revision += self._look_at(filter(None, files.values()))
        self.read(filter(None, files.values()))
        with self.file.lock:
            exact = {
                (path, key): entry.object
                for path in files
                if (file := self._current(path)) and not file.problem
                for entry in file.entries
                for key in (entry.box or entry.photo.box, entry.photo.box)
            }
        return [
            exact.get((path, photo.box)) or self._object_near(photo) for path, photo in zip(paths, photos, strict=True)
        ]

    def _object_near(self, photo: Photo) -> int | None:
        """For a file that lies elsewhere, or a box that is given in other numbers."""
        reading = read_file(photo.name)
        if isinstance(reading, str):
            return None
        with self.file.lock, suppress(PhotoError):
            for view in self._recognise(reading, None):
                objects = self.pictures.objects(view)
                for place in same_objects([reading.facts.box_of(photo)], list(objects.values())).values():
                    return list(objects)[place]
        return None


def _view(file: File, other: View | None = None) -> View:
    """A file that has not been read since format 1 takes its size from another view of its picture."""
    assert file.picture
    if file.facts and file.facts.size:
        return View(file.picture, file.turn, file.facts.size)
    assert other
    return View(file.picture, file.turn, turned_size(other.size, chained(undone(other.turn), file.turn)))


def _likeness(path: str, stamped: str, ending: str) -> tuple:
    """What a file that was never read keeps when it is moved: its name, size, time of change and last bytes."""
    return os.path.basename(path), *stamped.split()[:2], ending  # noqa: PTH119
