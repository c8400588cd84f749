"""A project's files, and which photo each holds. A photo is known by its content, so it can be moved or copied."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fieldmark.core.arrays import strips
from fieldmark.core.errors import InputError, PhotoError
from fieldmark.photos.decode import clipped_box, content, decode
from fieldmark.photos.identity import digest_of, places
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.project_file import ProjectFile, file_columns, stated_facts
from fieldmark.run.runner import Runner
from fieldmark.run.store import stamp

MAX_FILES = 250_000
"""A refit of this many takes about ten seconds."""
MISSING = "there is no such file"
type Identity = tuple[str, str, Box | None]


@dataclass(slots=True)
class File:
    number: int
    photo: Photo
    stamp: str | None
    content: int | None
    """The number of the photo in it; None until it has been read."""
    problem: str | None = None
    """Why it could not be used this time. It is tried again whenever the project is opened."""


def _identity(photo: Photo) -> Identity | str:
    """A file's stamp, digest and box in pixels, or why it has none."""
    try:
        found, digest = stamp(photo.source), digest_of(content(photo) or b"")
        return found, digest, photo.box and (clipped_box(photo) or decode(photo, 64).box)
    except PhotoError as error:
        return str(error)


class Files:
    """What is in memory changes only after its transaction has ended, since a full disk can still fail that."""

    def __init__(self, file: ProjectFile, runner: Runner) -> None:
        self.file, self.runner, self._place = file, replace(runner, verbose=False), places()
        files = [File(*row) for row in file.files()]
        self._by_place = {(each.photo.source, each.photo.box): each for each in files}
        if file.setting("folder") != (folder := json.dumps(str(file.folder))):
            with file.transaction() as change:
                moves = [(json.dumps(each.photo.source), each.number) for each in files]
                change.executemany("UPDATE OR IGNORE files SET path = ? WHERE id = ?", moves)
                file.set("folder", folder)
        self.revision = 0
        """Rises whenever a file or its photo changes."""
        for each in files:
            self._look_at(each)

    def all(self) -> list[File]:
        with self.file.lock:
            return list(self._by_place.values())

    def usable(self) -> list[File]:
        """Those that can be described."""
        return [each for each in self.all() if not each.problem and not each.photo.empty]

    def _look_at(self, file: File) -> None:
        """A file that has changed must be read again. One that has gone keeps its photo, since it may come back."""
        now = stamp(file.photo.source)
        file.problem = file.photo.problem or (None if now else MISSING)
        if now and now != file.stamp:
            file.content = None

    def _located(self, photo: Photo) -> Photo:
        if photo.path is None:
            raise InputError("A project holds photos that are files; save a picture in memory first.")
        folder, name = os.path.split(self._place(photo.source))
        # The folder has one spelling; the name keeps its own, since accents and case may matter to the disk.
        folder = folder if Path(folder).is_dir() else str(photo.path.parent.resolve())
        return replace(photo, source=os.path.join(folder, photo.path.name or name), label=None)  # noqa: PTH118

    def add(self, photos: Sequence[Photo]) -> list[File]:
        located = [self._located(photo) for photo in photos]
        if len(self._by_place.keys() | {(photo.source, photo.box) for photo in located}) > MAX_FILES:
            raise InputError(f"A project holds at most {MAX_FILES:,} photos; split the pile into several.")
        insert = "INSERT INTO files (path, given, facts) VALUES (?, ?, ?) "
        insert += "ON CONFLICT DO UPDATE SET facts = excluded.facts RETURNING id"
        stored: dict[tuple, tuple[int, Photo]] = {}
        with self.file.lock:
            with self.file.transaction() as change:
                for given, photo in zip(photos, located, strict=True):
                    place = (photo.source, photo.box)
                    known = self._by_place[place].photo if place in self._by_place else None
                    known = stored[place][1] if place in stored else known
                    if known:  # a folder says less than a table did, and a person knows better than a detector
                        photo = replace(known, **stated_facts(photo))
                        photo = replace(photo, empty=False, problem=None) if given.label else photo
                    ((number,),) = change.execute(insert, file_columns(photo)).fetchall()
                    stored[place] = number, photo
            for place, (number, photo) in stored.items():
                self._by_place.setdefault(place, File(number, photo, None, None)).photo = photo
            files = [self._by_place[photo.source, photo.box] for photo in located]
            self.revision += 1
        for each in self.all():
            self._look_at(each)
        return files

    def identify(self, files: Sequence[File]) -> None:
        """Read those whose photo is not known."""
        files = [each for each in files if each.content is None and not each.problem and not each.photo.empty]
        found = list(self.runner.map(_identity, [each.photo for each in files], "")) if files else []
        for strip in strips(len(files), 500):  # in short transactions, so that no label waits
            self._store_identities(files[strip], found[strip])

    def _store_identities(self, files: Sequence[File], identities: Sequence[Identity | str]) -> None:
        identified = []
        with self.file.lock:
            with self.file.transaction() as change:
                for each, identity in zip(files, identities, strict=True):
                    if isinstance(identity, str):
                        each.problem = identity
                        continue
                    found, key = identity[0], (identity[1], json.dumps(identity[2]))
                    change.execute("INSERT OR IGNORE INTO photos (digest, box) VALUES (?, ?)", key)
                    number = self._number(*key)
                    change.execute("UPDATE files SET stamp = ?, photo = ? WHERE id = ?", (found, number, each.number))
                    identified.append((each, found, number))
            for each, found, number in identified:
                each.stamp, each.content = found, number
            self.revision += 1

    def _number(self, digest: str, box: str) -> int | None:
        return next(
            (n for (n,) in self.file.query("SELECT id FROM photos WHERE digest = ? AND box = ?", digest, box)), None
        )

    def forget_moved(self) -> None:
        """Drop the entries of files that have gone, where the same photo lies elsewhere."""
        present = [each for each in self.all() if each.problem != MISSING]
        if len(present) == len(self._by_place):
            return
        here = {each.content for each in present} - {None} | {Path(each.photo.source).name for each in present}
        with self.file.lock:
            gone = [each for each in self.all() if each.problem == MISSING]
            moved = [each for each in gone if (each.content or Path(each.photo.source).name) in here]
            with self.file.transaction() as change:
                change.executemany("DELETE FROM files WHERE id = ?", [(each.number,) for each in moved])
            for each in moved:
                del self._by_place[each.photo.source, each.photo.box]
                self.revision += 1

    def content_of(self, photo: Photo) -> int:
        """The number of the photo that this file holds."""
        known = self._by_place.get((self._located(photo).source, photo.box))
        if known and known.content and stamp(photo.source) in ("", known.stamp):
            return known.content
        if known:
            self._look_at(known)
            self.identify([known])
        if isinstance(identity := _identity(photo), str):
            raise PhotoError(f"{photo.name} cannot be used: {identity}.")
        if not (number := self._number(identity[1], json.dumps(identity[2]))):
            raise InputError(
                f"{photo.name}{' with this box' if photo.box else ''} is not in the project; add it first."
            )
        return number

    def digests(self) -> dict[int, tuple[str, Box | None]]:
        """Each photo's digest and box in pixels."""
        rows = self.file.query("SELECT id, digest, box FROM photos")
        return {number: (digest, None if box == "null" else tuple(json.loads(box))) for number, digest, box in rows}

    def holds(self, number: int, data: bytes) -> bool:
        """Whether a file's bytes are those of this photo."""
        return bool(self.file.query("SELECT 1 FROM photos WHERE id = ? AND digest = ?", number, digest_of(data)))
