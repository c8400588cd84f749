"""Changing the rows of a file of answers, with an eye on what a person may have written in them."""

import re
from collections.abc import Sequence

from fieldmark.formats.tables.answer_file import AnswerFile, notes_in
from fieldmark.formats.tables.answer_lines import Line, cell_text, lowered
from fieldmark.output.last_run import LastRun
from fieldmark.photos.bursts import Shot, time_of
from fieldmark.photos.photo import Photo
from fieldmark.photos.pixels.exif import time_text
from fieldmark.record.checked import is_checked
from fieldmark.record.columns import FOUND
from fieldmark.record.rows import GONE, Row
from fieldmark.record.types import MISSING

_FURTHER_GUESS = re.compile(r"(label|confidence)_\d+")
_BOOKKEEPING = ("path", "burst", "file_hash")
"""Changing these loses nothing."""


def checked(row: Row | None) -> bool:
    return bool(row and cell_text(row["label"]) and is_checked(row.get("checked")))


def given_cells(photo: Photo, shot: Shot) -> Row:
    """What a photo's file and its source's table say of it."""
    return {"taken": time_text(time_of(photo, shot))} | lowered(photo.details)


def without_guess(row: Row) -> Row:
    """A row that stays only for a person's notes."""
    guesses = [name for name in row if name in ("label", "confidence", "runner_up", "novelty", "burst_label")]
    guesses += filter(_FURTHER_GUESS.fullmatch, row)
    return row | dict.fromkeys(guesses) | {"status": GONE}


def with_missing_note(row: Row, *, missing: bool) -> Row:
    message = cell_text(row.get("message"))
    if missing == (MISSING in message):
        return row
    rest = message.replace(MISSING, "").removesuffix("; ")
    return row | {"message": "; ".join(filter(None, [rest, MISSING])) if missing else rest}


class RowEdits:
    def __init__(self, file: AnswerFile, run: LastRun, columns: Sequence[str]) -> None:
        self._file, self._run, self._columns = file, run, {name.lower() for name in columns}
        self._given: dict[Line, Row | None] = {}
        """What each old row's source had said, if that is known."""
        self._dropped: set[str] = set()

    def arrange(self, lines: Sequence[Line]) -> None:
        """Give the old rows this run's columns. Further guesses that are no longer asked for go."""
        form, rows = self._file.form, {line: line.row for line in lines if line.row}
        self._given = {line: self._run.given_cells(row) for line, row in rows.items()}
        names = {name for row in rows.values() for name in row} - self._columns
        self._dropped = {name for name in names if _FURTHER_GUESS.fullmatch(name) or self._only_a_source_gave(name)}
        as_found = {line: form.text(row) for line, row in rows.items()} if self._dropped or self._lacks(rows) else {}
        if form.arrange(self._dropped.__contains__):
            for line, row in rows.items():
                self._file.loses |= as_found.get(line, line.text).rstrip() != line.text.rstrip()
                self._file.loses |= any(row.get(name) for name in self._dropped)
                line.text = form.text(row)

    def _lacks(self, rows: dict[Line, Row]) -> bool:
        return not self._columns <= next(iter(rows.values()), dict.fromkeys(self._columns)).keys()

    def _only_a_source_gave(self, name: str) -> bool:
        """Whether a column is one that this run's table has lost, and no person or other table has filled."""
        rows = [(line.row, given) for line, given in self._given.items() if line.row]
        return all(
            given and name in given and given[name] == row.get(name) and self._run.had_these_sources(row)
            for row, given in rows
        )

    def weight(self, line: Line) -> int:
        """2 for a checked row, 1 for one with a person's notes, and otherwise 0."""
        if checked(line.row):
            return 2
        given = self._given.get(line)
        for name, cell in notes_in(line.row or {}, finds=FOUND in self._columns).items():
            from_source = cell == given.get(name) if given else name != "checked" and name in self._columns
            if cell_text(cell) and not from_source:
                return 1
        return 0

    def is_marked(self, line: Line) -> bool:
        return self.weight(line) > 0

    def with_given(self, line: Line, given: Row) -> Row:
        """The row with its source's cells. A person's change to one holds until the source itself changes it."""
        row, earlier = dict(line.row or {}), self._given.get(line)
        for name in (earlier or {}).keys() | given.keys():
            cell = given.get(name)
            changed = bool(cell) if earlier is None else not _same(earlier.get(name), cell)
            if changed or not cell_text(row.get(name)):
                row[name] = cell
        return row

    def set(self, line: Line, row: Row) -> None:
        """A line keeps its very bytes unless a cell changes."""
        old = line.row or {}
        changed = (
            [] if row == old else [name for name in old.keys() | row.keys() if not _same(old.get(name), row.get(name))]
        )
        if not changed:
            return
        if line in self._given:
            given = self._given[line] or {}
            replaced = (name for name in changed if name not in _BOOKKEEPING and cell_text(old.get(name)))
            self._file.loses |= any(old[name] != given.get(name) for name in replaced)
            self._file.loses |= self._file.form.text(old).rstrip() != line.text.rstrip()
        line.row, line.text = row, self._file.form.text(row)

    def drop(self, line: Line) -> None:
        self._file.loses = True


def _same(old: object, new: object) -> bool:
    return old == new or cell_text(old) == cell_text(new)
