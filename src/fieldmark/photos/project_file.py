"""The project file: one SQLite database of a pile's photos and every decision about them."""

import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.photos.identity import file_hash, short_hash
from fieldmark.photos.listing import Listing
from fieldmark.photos.photo import Photo

APPLICATION_ID = 0x464D5250
"""The letters FMRP in SQLite's header, by which a project is told from other databases."""
SCHEMA = """
-- A picture, or a box in one, known by its content.
CREATE TABLE photos (id INTEGER PRIMARY KEY, digest TEXT NOT NULL, box TEXT NOT NULL, UNIQUE (digest, box));
-- Where photos lie. path and given (the box) are JSON; so are facts, the other fields of a Photo.
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL, given TEXT NOT NULL, facts TEXT NOT NULL,
    stamp TEXT, photo INTEGER REFERENCES photos, UNIQUE (path, given)
);
-- One thing that a person did. Undoing it only records when.
CREATE TABLE actions (id INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, undone TEXT);
-- Never changed or deleted. No label means skipped. guess is what the model said just before.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, action INTEGER NOT NULL REFERENCES actions, photo INTEGER NOT NULL REFERENCES photos,
    label TEXT, guess TEXT
);
CREATE INDEX decisions_by_photo ON decisions (photo);
CREATE INDEX decisions_by_action ON decisions (action);
-- Random samples, in the order drawn. One audit's rows share the last decision before it and the pile's size.
CREATE TABLE audits (
    id INTEGER PRIMARY KEY, photo INTEGER NOT NULL REFERENCES photos, after INTEGER NOT NULL, pile INTEGER NOT NULL
);
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
-- Can be computed again from the photos.
CREATE TABLE vectors (photo INTEGER PRIMARY KEY REFERENCES photos, vector BLOB NOT NULL, taken REAL, camera TEXT);
"""
FORMAT = 1
MIGRATIONS: dict[int, list[str]] = {}
"""The statements that lead from each earlier format to the next."""
PATIENCE = 20
"""Seconds to wait for another program that is writing the file."""
STANDING = "SELECT photo, label, decisions.id FROM decisions JOIN actions ON actions.id = action WHERE undone IS NULL"
"""The decisions that have not been undone. Each photo's last is the one that holds."""


def is_project(path: Path) -> bool:
    """By its header alone. Nothing is locked, written or recovered, so any file may be asked about.

    SQLite does the reading, since closing a file in any other way drops every lock that this process holds on it.
    """
    if not path.is_file():
        return False
    address = f"file:{quote(os.fsencode(path), safe='')}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as connection:
        connection.execute("PRAGMA writable_schema = ON")  # or one that is cut off or growing would not be known
        return connection.execute("PRAGMA application_id").fetchone() == (APPLICATION_ID,)
    return False


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=PATIENCE, isolation_level=None, check_same_thread=False)


def _is_read_only(connection: sqlite3.Connection) -> bool:
    """Tries a change and takes it back, since permissions do not tell of locked cards and network shares."""
    connection.execute("PRAGMA busy_timeout = 0")  # a file that is busy is being written
    try:
        connection.execute("BEGIN IMMEDIATE")
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))
    finally:
        connection.rollback()
        connection.execute(f"PRAGMA busy_timeout = {round(1000 * PATIENCE)}")
    return False


def _only_derived(action: int, table: str | None, *_: str | None) -> int:
    """An SQLite authorizer that refuses what a person would expect to be saved: decisions, audits and new files."""
    adds = action == sqlite3.SQLITE_INSERT and table in ("actions", "decisions", "audits", "files")
    undoes = action == sqlite3.SQLITE_UPDATE and table == "actions"
    return sqlite3.SQLITE_DENY if adds or undoes else sqlite3.SQLITE_OK


class ProjectFile:
    """Any thread may use it. A change is on the disk when its transaction ends.

    A file that is `read_only` is opened as a temporary copy, which takes only what can be computed again.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            _create(path)
        if not os.access(path, os.R_OK):
            raise InputError(f"{path} cannot be read; check its permissions.")
        if not is_project(path):
            raise InputError(f"{path} is not a Fieldmark project, and was left as it is; name a project or a new file.")
        self.path, self.folder, self.lock = path, path.resolve().parent, threading.RLock()
        self._connection, self.read_only = _connect(path), False
        self.close = weakref.finalize(self, self._connection.close)
        if (number := self.query("PRAGMA user_version")[0][0]) not in (*MIGRATIONS, FORMAT):
            self.close()
            raise InputError(f"{path} has format {number}, and this Fieldmark reads up to {FORMAT}; upgrade Fieldmark.")
        self.query("PRAGMA synchronous = EXTRA")
        with self._using() as connection:
            if _is_read_only(connection):
                self._move_to_copy()
        for step in range(number, FORMAT):
            with self.transaction() as change:
                for statement in [*MIGRATIONS[step], f"PRAGMA user_version = {step + 1}"]:
                    change.execute(statement)
        if self.read_only:
            self._connection.set_authorizer(_only_derived)

    def _move_to_copy(self) -> None:
        copy = _connect("")  # SQLite's name for a temporary database
        self._connection.backup(copy)
        self.close()
        self._connection, self.read_only = copy, True
        self.close = weakref.finalize(self, copy.close)

    def require_writable(self) -> None:
        if self.read_only:
            raise InputError(f"{self.path} or its folder is read-only, so nothing can be saved; work on a copy of it.")

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self.lock:
                yield self._connection
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_AUTH":
                self.require_writable()
            raise InputError(f"{self.path} cannot be used ({error}); check its disk, or restore a copy.") from error

    def query(self, statement: str, *values: Any) -> list[tuple]:
        with self._using() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._using() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @property
    def outside_changes(self) -> int:
        """A number that changes whenever another program has written the file."""
        return self.query("PRAGMA data_version")[0][0]

    def setting(self, name: str) -> Any:
        return next((value for (value,) in self.query("SELECT value FROM settings WHERE name = ?", name)), None)

    def set(self, name: str, value: str | bytes) -> None:
        self.query("REPLACE INTO settings VALUES (?, ?)", name, value)

    def files(self) -> Iterator[tuple[int, Photo, str | None, int | None]]:
        """Each file's number, `Photo`, stamp and photo. If the project has moved, its photos may have come along."""
        home = json.loads(self.setting("folder") or "null")
        for number, path, given, facts, stamp, photo in self.query("SELECT * FROM files ORDER BY id"):
            path = json.loads(path)
            if home not in (None, str(self.folder)):
                with suppress(ValueError):  # it was on another drive
                    beside = os.path.normpath(self.folder / os.path.relpath(path, home))
                    path = beside if Path(beside).is_file() else path
            rest: dict[str, Any] = {
                name: tuple(v) if isinstance(v, list) else v for name, v in json.loads(facts).items()
            }
            yield number, Photo(path, (box := json.loads(given)) and tuple(box), **rest), stamp, photo


def stated_facts(photo: Photo) -> dict[str, Any]:
    """What a `Photo` says beside its source, box and label."""
    said = (each for each in fields(Photo) if each.name not in ("source", "box", "label"))
    return {each.name: value for each in said if (value := getattr(photo, each.name)) != each.default}


def file_columns(photo: Photo) -> tuple[str, str, str]:
    """A `Photo` as the path, given and facts of the table of files."""
    box = photo.box and [float(side) for side in photo.box]
    return json.dumps(os.fspath(photo.source)), json.dumps(box), json.dumps(stated_facts(photo), default=str)


def _create(path: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as empty, replacing(path) as file:
        empty.executescript(f"{SCHEMA} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};")
        file.write(empty.serialize())


def read_project(path: Path, *, labelled: bool) -> Listing:
    """A project's photos; or only those that a person has labelled, and whose file still holds them."""
    with closing(ProjectFile(path)) as project:
        files, digests = list(project.files()), dict(project.query("SELECT id, digest FROM photos"))
        labels = {photo: label for photo, label, _ in project.query(f"{STANDING} ORDER BY decisions.id")}
    if not labelled:
        return Listing([photo for _, photo, _, _ in files])
    wanted = [(photo, number) for _, photo, _, number in files if labels.get(number)]
    found = [(photo, number) for photo, number in wanted if file_hash(photo.source) == short_hash(digests[number])]
    lost = sum(map(bool, labels.values())) - len({number for _, number in found})
    note = f"{path}: {lost} labelled photos are no longer where they were; give 'fieldmark label' their new folder."
    return Listing([replace(photo, label=labels[number]) for photo, number in found], [note] if lost else [])
