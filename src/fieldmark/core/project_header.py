"""Telling a project from any other file."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

APPLICATION_ID = 0x464D5250
"""The letters FMRP in SQLite's header, by which a project is told from other databases."""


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
