"""The project file: one SQLite database of a pile's pictures and every decision about them."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.core.project_header import APPLICATION_ID, is_project
from fieldmark.record.migration import MIGRATIONS
from fieldmark.record.schema import FORMAT, STATEMENTS

PATIENCE = 20
"""Seconds to wait for another program that is writing the file."""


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
    """An SQLite authorizer that refuses what a person would expect to be saved: decisions and audits."""
    adds = action == sqlite3.SQLITE_INSERT and table in ("actions", "decisions", "audits")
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
        self.joins = 0
        """Rises whenever two objects turn out to be one, whose decisions are then those of both."""
        self.close = weakref.finalize(self, self._connection.close)
        if (number := self._format) not in (*MIGRATIONS, FORMAT):
            self.close()
            raise InputError(f"{path} has format {number}, and this Fieldmark reads up to {FORMAT}; upgrade Fieldmark.")
        self.query("PRAGMA synchronous = EXTRA")
        with self._using() as connection:
            if _is_read_only(connection):
                self._move_to_copy()
        self._migrate()
        if self.read_only:
            self._connection.set_authorizer(_only_derived)

    def _migrate(self) -> None:
        """A kill leaves the file whole in one format or the next. Another program may be migrating it too."""
        while self._format < FORMAT:
            with self.transaction() as change:
                if (number := self._format) < FORMAT:
                    MIGRATIONS[number](change)
                    change.execute(f"PRAGMA user_version = {number + 1}")

    @property
    def _format(self) -> int:
        return self.query("PRAGMA user_version")[0][0]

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

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """The queries inside all see the file at one moment."""
        with self._using() as connection, connection:
            connection.execute("BEGIN")
            yield

    @property
    def outside_changes(self) -> int:
        """A number that changes whenever another program has written the file."""
        return self.query("PRAGMA data_version")[0][0]

    def setting(self, name: str) -> Any:
        return next((value for (value,) in self.query("SELECT value FROM settings WHERE name = ?", name)), None)

    def set(self, name: str, value: str | bytes | int) -> None:
        self.query("REPLACE INTO settings VALUES (?, ?)", name, value)


def _create(path: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as empty, replacing(path) as file:
        for statement in [*STATEMENTS, f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}"]:
            empty.execute(statement)
        file.write(empty.serialize())
