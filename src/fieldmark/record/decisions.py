"""A person's decisions. They are only ever added to, so nothing that was once decided is lost."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from fieldmark.core.errors import InputError
from fieldmark.photos.names import class_name
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.schema import STANDING

NOTHING = "nothing of interest"
"""A class like any other, so that the model learns to set such photos aside."""
LONGEST_NAME = 200
"""Characters; anything longer was pasted by mistake."""
REDO = "redo"
"""The setting that lists the actions that can be redone."""


class Conflict(InputError):
    """Someone else has decided since."""


class Decision(NamedTuple):
    label: str | None
    """None if the photo was skipped."""
    number: int
    first: int
    """The number of the decision that first gave the photo a label, which a correction or a new name keeps."""


class Correction(NamedTuple):
    """A person's judgement of the guess for a suggested photo."""

    photo: int
    corrected: bool


def tidy(label: object) -> str:
    if label is None or not 0 < len(name := class_name(str(label))) <= LONGEST_NAME or "\0" in name:
        raise InputError(f"A class needs a name of 1 to {LONGEST_NAME} characters.")
    return name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Decisions:
    def __init__(self, file: ProjectFile, author: str | None = None) -> None:
        self.file, self.author = file, author
        self.revision = 0
        """Rises with every change."""
        self._standing: dict[int, Decision] = {}
        self._read_at: tuple[int, int] | None = None

    def _note(self, photo: int, label: str | None, number: int) -> None:
        before = self._standing.get(photo)
        if before and before.label and not label:  # it was skipped before it was known to be the labelled object
            return
        self._standing[photo] = Decision(label, number, before.first if before and before.label else number)

    def _catch_up(self) -> None:
        if self._read_at != (changes := (self.file.outside_changes, self.file.joins)):
            before, self._standing, self._read_at = self._standing, {}, changes
            for row in self.file.query(f"{STANDING} ORDER BY decisions.id"):
                self._note(*row)
            self.revision += self._standing != before

    def standing(self) -> tuple[int, dict[int, Decision]]:
        """The revision, and the decision that holds for each photo that has one."""
        with self.file.lock:
            self._catch_up()
            return self.revision, dict(self._standing)

    def record(
        self, kind: str, rows: Sequence[tuple[int, str | None, str | None]], seen: Mapping[int, int] | None = None
    ) -> None:
        """One action of (photo, label, guess) rows. `seen` gives the decision that each had when it was shown, or 0."""
        with self.file.lock:
            with self.file.transaction() as change:
                self._catch_up()
                if not all(self.file.query("SELECT 1 FROM objects WHERE id = ?", row[0]) for row in rows):
                    raise Conflict("Some of these turned out to be copies of others, so nothing was changed.")
                now = {photo: self._standing.get(photo, Decision(None, 0, 0)) for photo, _, _ in rows}
                if seen and any(seen[photo] != decision.number for photo, decision in now.items()):
                    raise Conflict("Some of these were just decided elsewhere, so nothing was changed.")
                # Skipping never takes a label away.
                if not (rows := [row for row in rows if row[1] or not now[row[0]].label]):
                    return
                insert = "INSERT INTO actions (time, kind, author) VALUES (?, ?, ?)"
                action = change.execute(insert, (_now(), kind, self.author)).lastrowid
                insert = "INSERT INTO decisions (action, object, label, guess) VALUES (?, ?, ?, ?)"
                numbers = [change.execute(insert, (action, *row)).lastrowid or 0 for row in rows]
            for (photo, label, _), number in zip(rows, numbers, strict=True):
                self._note(photo, label, number)
            self.revision += 1

    def rename(self, old: str, new: str) -> None:
        with self.file.lock:
            if not (photos := [photo for photo, decision in self.standing()[1].items() if decision.label == old]):
                raise InputError(f"No photo has the label {old!r}; check its spelling.")
            self.record("renamed", [(photo, tidy(new), None) for photo in photos])

    def _summary(self, action: int | None) -> dict[str, Any] | None:
        found = self.file.query(
            "SELECT action, kind, label, count(*) FROM decisions JOIN actions ON actions.id = action "
            "WHERE action = ? GROUP BY action",
            action,
        )
        return dict(zip(("action", "kind", "label", "photos"), found[0], strict=True)) if found else None

    def last_action(self) -> dict[str, Any] | None:
        """What `undo` would take back."""
        return self._summary(self.file.query("SELECT max(id) FROM actions WHERE undone IS NULL")[0][0])

    def last_undone(self) -> dict[str, Any] | None:
        """What `redo` would bring back."""
        undone = self._redoable()
        return self._summary(undone[-1]) if undone else None

    def _redoable(self) -> list[int]:
        """The actions that were undone since the last was taken, in the order of undoing."""
        stored = json.loads(self.file.setting(REDO) or "{}")
        return stored["undone"] if stored and stored["newest"] == self._newest_action() else []

    def _set_redoable(self, undone: list[int]) -> None:
        self.file.set(REDO, json.dumps({"newest": self._newest_action(), "undone": undone}))

    def _newest_action(self) -> int | None:
        return self.file.query("SELECT max(id) FROM actions")[0][0]

    def undo(self, action: int | None = None) -> None:
        """Take back the last action, which must be this one if it is given."""
        with self.file.transaction() as change:
            if not (last := self.last_action()):
                raise InputError("There is nothing to undo.")
            if action not in (None, last["action"]):
                raise Conflict("Something else has been decided since, so nothing was undone.")
            change.execute("UPDATE actions SET undone = ? WHERE id = ?", (_now(), last["action"]))
            self._set_redoable([*self._redoable(), last["action"]])
            self._read_at = None

    def redo(self, action: int | None = None) -> None:
        """Bring back the action that was last undone, which must be this one if it is given."""
        with self.file.transaction() as change:
            undone = self._redoable()
            if action is not None and undone[-1:] != [action]:
                raise Conflict("Something else has been decided since, so nothing was redone.")
            if not undone:
                raise InputError("There is nothing to redo.")
            change.execute("UPDATE actions SET undone = NULL WHERE id = ?", (undone[-1],))
            self._set_redoable(undone[:-1])
            self._read_at = None

    def history(self, photo: int) -> list[dict[str, Any]]:
        names = ("time", "kind", "label", "guess", "undone", "author")
        statement = f"SELECT {', '.join(names)} FROM decisions JOIN actions ON actions.id = action WHERE object = ? "
        statement += "ORDER BY decisions.id"
        history = [dict(zip(names, row, strict=True)) for row in self.file.query(statement, photo)]
        for decision in history:
            if decision["author"] is None:
                del decision["author"]
        return history

    def ever_decided(self) -> set[int]:
        return {photo for (photo,) in self.file.query("SELECT object FROM decisions WHERE label IS NOT NULL")}

    def corrections(self) -> list[Correction]:
        """For each label of a suggested photo, in order, whether it differed from the model's guess."""
        found = self.file.query(
            "SELECT object, label != guess FROM decisions JOIN actions ON actions.id = action WHERE undone IS NULL "
            "AND kind = 'suggested' AND label IS NOT NULL AND guess IS NOT NULL ORDER BY decisions.id"
        )
        return [Correction(photo, bool(differs)) for photo, differs in found]
