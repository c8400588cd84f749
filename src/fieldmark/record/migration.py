"""From each earlier format of the project file to the next. A step reads no photo, and is one transaction."""

import json
import os
import sqlite3
from collections.abc import Callable
from itertools import groupby

import numpy as np

from fieldmark.record.matching import NEARLY_ALL, overlapping
from fieldmark.record.schema import STANDING, STATEMENTS

JITTER = 3
"""Boxes whose edges differ by at most so many pixels, and that nearly coincide, are certainly one object."""
LOST_PATH = "(labelled photo {} whose path was lost)"
"""Stands for the path of a labelled picture that format 1 no longer knew a file of."""
_FORMAT_1 = ("photos", "files", "actions", "decisions", "audits", "settings", "vectors")


def _to_format_2(db: sqlite3.Connection) -> None:
    """Format 1 knew a photo by its file's bytes and an exact box. Each hash of bytes becomes a picture, which is
    joined to the picture of the same pixels once a file with those bytes is read."""
    db.execute("DROP INDEX decisions_by_photo")
    db.execute("DROP INDEX decisions_by_action")
    for table in _FORMAT_1:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in [
        *STATEMENTS,
        "INSERT INTO hashes SELECT digest, min(id), NULL FROM old_photos GROUP BY digest",
        "INSERT INTO pictures SELECT min(id), max(taken) FROM old_photos LEFT JOIN old_vectors ON photo = id "
        "GROUP BY digest",
        "INSERT INTO objects (id, picture, box) SELECT id, picture, box FROM old_photos JOIN hashes ON hash = digest",
        "INSERT INTO actions SELECT *, NULL FROM old_actions",
        "INSERT INTO decisions SELECT * FROM old_decisions",
        "INSERT INTO audits SELECT * FROM old_audits",
        "INSERT INTO settings SELECT * FROM old_settings",
        "INSERT INTO vectors SELECT photo, vector, 0 FROM old_vectors",
    ]:
        db.execute(statement)
    _list_files(db, _join_shifted_boxes(db))
    for table in _FORMAT_1:
        db.execute(f"DROP TABLE old_{table}")


def _join_shifted_boxes(db: sqlite3.Connection) -> dict[int, int]:
    """A detector's second run made new objects of the same animals. Returns the last that each was joined to."""
    joined: dict[int, int] = {}
    boxed = db.execute("SELECT picture, id, box FROM objects WHERE box != 'null' ORDER BY picture, id DESC").fetchall()
    for _, rows in groupby(boxed, lambda row: row[0]):
        _, numbers, texts = zip(*rows, strict=True)
        boxes = np.array([json.loads(text) for text in texts])
        edges = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        pairs = overlapping(boxes, boxes, NEARLY_ALL) if len(boxes) > 1 else []
        for earlier, later in sorted((i, j) for _, i, j in pairs if i > j):
            if np.abs(edges[later] - edges[earlier]).max() <= JITTER:
                joined.setdefault(numbers[earlier], joined.get(numbers[later], numbers[later]))
    for number, last in joined.items():
        db.execute("UPDATE decisions SET object = ? WHERE object = ?", (last, number))
        db.execute("UPDATE audits SET object = ? WHERE object = ?", (last, number))
        db.execute("DELETE FROM vectors WHERE object = ?", (number,))
        db.execute("DELETE FROM objects WHERE id = ?", (number,))
    return joined


def _list_files(db: sqlite3.Connection, joined: dict[int, int]) -> None:
    """Format 1 had a row for each box. Labelled objects whose file it had lost sight of are listed as missing."""
    objects = {row[0]: (row[1], json.loads(row[2])) for row in db.execute("SELECT id, picture, box FROM objects")}
    old_files = db.execute("SELECT id, path, given, facts, stamp, photo FROM old_files ORDER BY id").fetchall()
    read = {path: (objects[joined.get(photo, photo)][0], stamp) for _, path, _, _, stamp, photo in old_files if photo}
    files: dict[tuple[str, int | None], dict[object, list]] = {}
    for place, path, given, facts, _, photo in old_files:
        number = joined.get(photo, photo)
        picture, box = objects[number] if number else (read.get(path, [None])[0], None)
        entry = [number, box, json.loads(given), json.loads(facts), place]
        entries = files.setdefault((path, picture), {})
        first = entries.setdefault(number or given, entry)
        if photo == number:  # of joined boxes the last holds, in the place of the first
            first[2] = entry[2]

    listed = {number for entries in files.values() for number in entries}
    path_of = {picture: path for path, picture in files}
    folder = json.loads(dict(db.execute("SELECT * FROM settings WHERE name = 'folder'")).get("folder", '""'))
    for number in sorted({number for number, label, _ in db.execute(STANDING) if label} - listed):
        picture, box = objects[number]
        path = path_of.get(picture) or json.dumps(os.path.join(folder, LOST_PATH.format(picture)))  # noqa: PTH118
        files.setdefault((path, picture), {})[number] = [number, box, box, {}, 0]

    for (path, picture), entries in files.items():
        latest, stamp = read.get(path, (picture, "unread"))
        db.execute(
            "INSERT INTO files VALUES (?, ?, NULL, ?, ?, 1, '{}', ?, 0)",
            (
                next(iter(entries.values()))[-1] or None,
                path,
                stamp if picture == latest else "",
                picture,
                json.dumps(list(entries.values())),
            ),
        )


def path_was_lost(path: str) -> bool:
    return path.endswith(LOST_PATH.partition("{}")[2])


MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _to_format_2}
