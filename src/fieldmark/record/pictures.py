"""Which picture a file holds, and which objects are in it. A method that writes belongs inside a transaction."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fieldmark.photos.photo import Box
from fieldmark.photos.turns import chained, turned_box, turned_size, undone
from fieldmark.record.matching import same_objects
from fieldmark.record.project_file import ProjectFile

_LABELS = "decisions JOIN objects ON objects.id = object WHERE label NOTNULL"


class View(NamedTuple):
    """A way in which a picture lies."""

    picture: int
    turn: int
    """From the picture's own view to this one."""
    size: tuple[int, int]

    def from_own(self, box: Box | None) -> Box | None:
        return box if box is None or self.turn == 1 else turned_box(box, self.turn, self.size)

    def to_own(self, box: Box | None) -> Box | None:
        back = undone(self.turn)
        return box if box is None or back == 1 else turned_box(box, back, turned_size(self.size, back))


class Pictures:
    def __init__(self, file: ProjectFile) -> None:
        self.file = file

    def new(self) -> int:
        return self.file.query("INSERT INTO pictures DEFAULT VALUES RETURNING id")[0][0]

    def known_by(self, hashed: str) -> tuple[int, int | None] | None:
        """The picture with this hash, and the turn from its stored pixels to its own view."""
        return next(iter(self.file.query("SELECT picture, turn FROM hashes WHERE hash = ?", hashed)), None)

    def remember(self, hashed: str, picture: int, turn: int) -> None:
        self.file.query("REPLACE INTO hashes VALUES (?, ?, ?)", hashed, picture, turn)

    def known_by_bytes_only(self) -> dict[int, str]:
        """The pictures from a project of format 1 that have not been read since, with the hash of their bytes."""
        return dict(self.file.query("SELECT picture, min(hash) FROM hashes GROUP BY picture HAVING count(turn) = 0"))

    def old_time(self, picture: int) -> float | None:
        return self.file.query("SELECT old_time FROM pictures WHERE id = ?", picture)[0][0]

    def objects(self, view: View) -> dict[int, Box | None]:
        """Every object that the picture ever had, also those that its source no longer lists."""
        rows = self.file.query("SELECT id, box FROM objects WHERE picture = ? ORDER BY id", view.picture)
        return {number: view.from_own(None if box == "null" else tuple(json.loads(box))) for number, box in rows}

    def labelled(self, picture: int) -> set[int]:
        """Its objects that a person ever labelled, since an undone label can be redone."""
        return {number for (number,) in self.file.query(f"SELECT object FROM {_LABELS} AND picture = ?", picture)}

    def labelled_after(self, decision: int) -> tuple[int, dict[int, set[int]]]:
        """The last label's number, and each picture's objects that were labelled after this decision."""
        rows = self.file.query(f"SELECT decisions.id, picture, object FROM {_LABELS} AND decisions.id > ?", decision)
        labelled = defaultdict(set)
        for _, picture, number in rows:
            labelled[picture].add(number)
        return max((row[0] for row in rows), default=decision), labelled

    def numbers_for(self, view: View, boxes: Sequence[Box | None]) -> list[int]:
        """The object that each box is, which takes that box; or else a new one."""
        known = self.objects(view)
        old_numbers, matches = list(known), same_objects(boxes, list(known.values()))
        numbers = []
        for i, box in enumerate(boxes):
            text = json.dumps(view.to_own(box))
            if i not in matches:
                insert = "INSERT INTO objects (picture, box) VALUES (?, ?) RETURNING id"
                numbers.append(self.file.query(insert, view.picture, text)[0][0])
                continue
            numbers.append(old_numbers[matches[i]])
            if known[numbers[-1]] != box:
                self.file.query("UPDATE objects SET box = ? WHERE id = ?", text, numbers[-1])
                self.describe_again(numbers[-1])
        return numbers

    def describe_again(self, number: int) -> None:
        self.file.query("UPDATE vectors SET stale = 1 WHERE object = ?", number)

    def join(self, gone: View, kept: View) -> dict[int, int]:
        """Two pictures, here lying the same way, have turned out to be one. Returns the objects' new numbers."""
        moving, staying = self.objects(gone), self.objects(kept)
        matches, numbers = same_objects(list(moving.values()), list(staying.values())), list(staying)
        renumbered = {}
        for i, (number, box) in enumerate(moving.items()):
            if i not in matches:
                text = json.dumps(kept.to_own(box))
                self.file.query("UPDATE objects SET picture = ?, box = ? WHERE id = ?", kept.picture, text, number)
                continue
            renumbered[number] = numbers[matches[i]]
            for table in ("decisions", "audits", "OR IGNORE vectors"):
                self.file.query(f"UPDATE {table} SET object = ? WHERE object = ?", renumbered[number], number)
            self.file.query("DELETE FROM vectors WHERE object = ?", number)
            self.file.query("DELETE FROM objects WHERE id = ?", number)
        for hashed, turn in self.file.query("SELECT hash, turn FROM hashes WHERE picture = ?", gone.picture):
            self.file.query(
                "UPDATE hashes SET picture = ?, turn = ? WHERE hash = ?",
                kept.picture,
                turn and chained(turn, gone.turn, undone(kept.turn)),
                hashed,
            )
        self.file.query("DELETE FROM pictures WHERE id = ?", gone.picture)
        self.file.joins += 1
        return renumbered
