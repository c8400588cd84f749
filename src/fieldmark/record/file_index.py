"""A project's files, held in memory and kept in step with the project file, which another program may write too."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fieldmark.photos.identity import stamp
from fieldmark.photos.turns import chained, turned_size, undone
from fieldmark.record.listing import copied_entries
from fieldmark.record.pictures import Pictures, View
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.types import File

NEVER_SEEN = "unread"
"""The stamp of a file that was listed while it was not there."""
_COLUMNS = "id, path, stamp, picture, turn, facts, entries"
_VERSION = "files_version"
"""The setting that rises with every change to the files. Each row holds the version that last changed it."""
_LAST_DROP = "files_dropped"
"""The setting that holds the last version that deleted a row."""


class FileIndex:
    """Hold the project file's lock to read it, and change it only inside `changing`."""

    def __init__(self, project: ProjectFile) -> None:
        self.project, self.pictures = project, Pictures(project)
        self.revision = 0
        """Rises whenever a file or one of its entries changes."""
        self._by_number: dict[int, File] = {}
        self._by_path: dict[str, dict[int, File]] = {}
        self._by_picture: dict[int, dict[int, File]] = {}
        self._unsaved: set[File] = set()
        self._dropped: set[int] = set()
        self._leading: dict[int, File] = {}
        """For a picture whose objects have just changed, the one file that lists them so far."""
        self._version = -1
        self.catch_up()

    def all(self) -> list[File]:
        """In the order added."""
        return list(self._by_number.values())

    def at_path(self, path: str) -> list[File]:
        """A file for each picture that the path has held."""
        return list(self._by_path.get(path, {}).values())

    def current(self, path: str) -> File | None:
        """The file that was last seen at a path."""
        return next((file for file in self.at_path(path) if file.stamp), None)

    def copies(self, picture: int) -> list[File]:
        """Every file of a picture, also those that have gone."""
        return list(self._by_picture.get(picture, {}).values())

    def any_copy(self, picture: int) -> File | None:
        """All files of a picture list the same objects, so one stands for them."""
        return self._leading.get(picture) or next(reversed(self._by_picture.get(picture, {}).values()), None)

    def view_of(self, file: File, other: View | None = None) -> View:
        """How a file's picture lies. One that has not been read since format 1 takes its size from another view."""
        assert file.picture
        if file.facts and file.facts.size:
            return View(file.picture, file.turn, file.facts.size)
        assert other
        return View(file.picture, file.turn, turned_size(other.size, chained(undone(other.turn), file.turn)))

    def look_at(self, files: Iterable[File]) -> None:
        """See which of these have come, gone or changed. None is read."""
        for file in files:
            now = stamp(file.path) if file.stamp else ""
            present = bool(now)
            changed = present and (now != file.stamp or not file.facts)
            worth_another_try = file.problem and now != file.problem_at
            if (present, changed) != (file.present, file.changed) or worth_another_try:
                file.present, file.changed, file.problem = present, changed, None
                self.revision += 1

    def catch_up(self) -> None:
        """Load the rows that another program has written."""
        with self.project.lock:
            version = self.project.setting(_VERSION) or 0
            if version == self._version:
                return
            if self._version < 0 or self._version < (self.project.setting(_LAST_DROP) or 0):
                self._by_number, self._by_path, self._by_picture, self._version = {}, {}, {}, -1
            rows = self.project.query(f"SELECT {_COLUMNS} FROM files WHERE version > ?", self._version)
            files = [File.from_row(row) for row in sorted(rows)]
            for file in files:
                if file.number in self._by_number:
                    self._unlink(self._by_number[file.number])
                self._link(file)
            self.look_at(files)
            self._version = version
            self.revision += 1

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction. If it fails, as on a full disk, what is in memory is loaded again."""
        with self.project.lock:
            try:
                with self.project.transaction() as change:
                    self.catch_up()
                    yield
                    self.share_objects()
                    if self._unsaved or self._dropped:
                        self._version += 1
                        self.revision += 1
                        self.project.set(_VERSION, self._version)
                    if self._dropped:
                        self.project.set(_LAST_DROP, self._version)
                        change.executemany("DELETE FROM files WHERE id = ?", [(number,) for number in self._dropped])
                    rows = ((*file.as_row(), self._version) for file in self._unsaved)
                    change.executemany(f"REPLACE INTO files ({_COLUMNS}, version) VALUES ({'?, ' * 7}?)", rows)
            except BaseException:
                self._version = -1
                self.catch_up()
                raise
            finally:
                self._unsaved, self._dropped, self._leading = set(), set(), {}

    def save(self, file: File) -> None:
        """It is written when the transaction ends."""
        self._unsaved.add(file)

    def lead_with(self, file: File) -> None:
        """Its picture's other files get its objects when the transaction ends, and so only once."""
        assert file.picture
        self._leading[file.picture] = file

    def bring_up_to_date(self, file: File) -> None:
        leading = self._leading.get(file.picture or 0)
        if leading and leading is not file:
            view = self.view_of(leading)
            file.entries = copied_entries(leading.entries, view, file, self.view_of(file, view))
            self.save(file)

    def share_objects(self) -> None:
        for picture in self._leading:
            for file in self.copies(picture):
                self.bring_up_to_date(file)
        self._leading = {}

    def new(self, path: str, stamped: str) -> File:
        """A file that has yet to be read. With no stamp, it is not there."""
        file = File(next(reversed(self._by_number), 0) + 1, path, stamped or NEVER_SEEN)
        file.present = file.changed = bool(stamped)
        self._link(file)
        self.save(file)
        return file

    def set_picture(self, file: File, picture: int) -> None:
        self._unlink(file)
        file.picture = picture
        self._link(file)
        self.save(file)

    def set_path(self, file: File, path: str) -> None:
        self._unlink(file)
        file.move_to(path)
        self._link(file)
        self.look_at([file])
        self.save(file)

    def drop(self, file: File) -> None:
        self._unlink(file)
        del self._by_number[file.number]
        self._unsaved.discard(file)
        self._dropped.add(file.number)

    def _link(self, file: File) -> None:
        self._by_number[file.number] = file
        self._by_path.setdefault(file.path, {})[file.number] = file
        if file.picture:
            self._by_picture.setdefault(file.picture, {})[file.number] = file

    def _unlink(self, file: File) -> None:
        """It keeps its place among all files."""
        del self._by_path[file.path][file.number]
        if file.picture:
            del self._by_picture[file.picture][file.number]
