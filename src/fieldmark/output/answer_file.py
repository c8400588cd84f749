"""The file that `predict` writes, and brings up to date when it is run again.

People correct these files, so nothing in one is ever lost. A checked row is never changed. Any other row is
answered again if its file or the model has changed, and keeps its notes; the file as it stood is set aside first.
"""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.output.answer_lines import CsvLines, JsonLines
from fieldmark.output.safekeeping import set_aside
from fieldmark.output.table import Row, columns
from fieldmark.photos.decode import clipped_box
from fieldmark.photos.identity import HASH_LENGTH, file_hash, places
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Photo
from fieldmark.photos.readers.checked import is_checked
from fieldmark.photos.readers.columns import BOX, is_answer_column
from fieldmark.photos.readers.paths import listed_file
from fieldmark.photos.readers.rows import decoded
from fieldmark.run.runner import Runner

log = logging.getLogger(__name__)
SAVE_EVERY = 60
"""Seconds of work that a kill can cost, where rows are replaced and so the whole file is written anew."""
NO_GUESS = ("error", "empty", "person", "vehicle")
"""Rows with these statuses are always tried again, which costs next to nothing."""


def _notes(row: Row, photo: Photo | None = None) -> Row:
    """The cells that `predict` has not filled, from its answer or from the photo's own columns."""
    given = {name.lower(): cell for name, cell in photo.details.items()} if photo else {}
    return {
        name: cell
        for name, cell in row.items()
        if (name == "checked" or not is_answer_column(name))
        and not (name.lower() in given and cell in ("", None, given[name.lower()]))
    }


def _hash_of(photo: Photo) -> str:
    """It takes a `Photo` and not a path, since only that reaches a cluster's workers with its whole path."""
    return file_hash(photo.name)


def _box(row: Row) -> tuple[int, ...]:
    with suppress(ValueError, OverflowError):
        return tuple(round(float(str(row.get(name)).replace(",", "."))) for name in BOX)
    return ()


class AnswerFile:
    def __init__(self, path: Path, model: str, top: int, *, overwrite: bool, photos: Sequence[Photo] = ()) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"The output {path} must end in .csv, .jsonl or .json.")
        self.path, self.model, self.columns = path, model, columns(top, photos)
        self._photos = photos
        self._form = JsonLines if path.suffix.lower() == ".jsonl" else CsvLines
        self._found = path.read_bytes() if path.exists() else b""
        """The file as it stood, until it has been set aside."""
        self._stamp, self._saved_at = self._stamp_now(), time.monotonic()
        self._slots: dict[int, int] = {}
        """The line that each photo's answer will replace, by the photo's id."""
        self._answered: dict[int, int] = {}
        """The line that holds each photo's answer."""
        self.lines, self._cut = self._form("", self.columns, path), b""
        self._appending = self._loses = False
        """Whether the next save drops something that a person may have written."""
        if overwrite:
            self._loses = not self._is_untouched()
        else:
            self._read()
        self._unsaved = self._text() + self._cut != self._found

    def _read(self) -> None:
        data, end = self._found, max(map(self._found.rfind, (b"\n", b"\r"))) + 1
        if not end and self.lines.start.encode().startswith(data[: len(self.lines.start.encode())]):
            return  # a kill cut its first line short
        if data.rstrip(b"\r") == self.lines.header.encode().rstrip():
            return
        lines = self._form(decoded(data[:end], self.path), self.columns, self.path)
        if tail := data[end:]:
            row = lines.parse(tail.decode(errors="ignore")) if end else None
            if end and self._was_cut(row, b"file_hash" in data):
                self._cut = tail
            else:
                lines = self._form(decoded(data, self.path), self.columns, self.path)
        if not lines.ours:
            raise InputError(f"{self.path} exists and holds no answers; name another file or pass --overwrite.")
        for row in filter(None, lines.rows):  # an unclear mark is refused before any work is done
            is_checked(row.get("checked"), f"{self.path}, the row of {row['path']}")
        self.lines = lines
        last = lines.texts[-1] if lines.texts else lines.header
        if last and not last.endswith("\n"):
            ending = "\n" if last.endswith("\r") or self._form is JsonLines else "\r\n"
            if lines.texts:
                lines.texts[-1] += ending
            else:
                lines.header += ending

    def _was_cut(self, row: Row | None, had_hashes: bool) -> bool:
        """Whether a last line with no ending stops short of a whole row, as after a kill."""
        if row is None or is_checked(row.get("checked"), f"{self.path}, last row"):
            return row is None
        if self._lacks_own_cells(row):
            return True
        if any(_notes(row).values()):
            return False
        return len(str(row.get("file_hash"))) < HASH_LENGTH if had_hashes else len(row["model"]) < len(self.model)

    def _lacks_own_cells(self, row: Row) -> bool:
        """Whether the row's last cells are only the start of what its photo's source gives."""
        notes, given = _notes(row), (p.details for p in self._photos if printable(p.name) == row["path"])
        wholes = [{name.lower(): cell for name, cell in details.items()} for details in given]
        found = "\0".join(str(cell or "") for cell in notes.values()).rstrip("\0")
        texts = ["\0".join(whole.get(name.lower(), "") for name in notes).rstrip("\0") for whole in wholes]
        return found not in texts and any(text.startswith(found) for text in texts)

    def _is_untouched(self) -> bool:
        """Whether the file has the column `checked`, and nothing in it or in any column of a person's."""
        with suppress(InputError):
            lines = self._form(decoded(self._found, self.path), ["path", "label", "confidence"], self.path)
            rows = [row for row, text in zip(lines.rows, lines.texts, strict=True) if text.strip()]
            return lines.ours and all(row and "checked" in row and not any(_notes(row).values()) for row in rows)
        return False

    def left(self, photos: Sequence[Photo], runner: Runner, kept: Callable[[Photo, Row], None]) -> list[Photo]:
        """The photos that need an answer. `kept` is called with each of the others and its row."""
        place, lines = places(), dict[str, list[int]]()
        for i, row in enumerate(self.lines.rows):
            if row:
                lines.setdefault(self._place_of(row, place), []).append(i)
        if not lines:
            return list(photos)
        names = {photo.name: photo for photo in photos}
        known = [name for name in names if place(printable(name)) in lines or Path(name).name in lines]
        found = runner.map(_hash_of, [names[name] for name in known], "Comparing files")
        hashes = dict(zip(known, found, strict=True))
        left = []
        for photo in photos:
            content, own = hashes.get(photo.name, ""), lines.get(place(printable(photo.name)), [])
            lost = lines.get(Path(photo.name).name, [])
            strays = [i for i in lost if self._row(i).get("file_hash") == content] if content and not own else []
            line = self._line_for(photo, content, own or strays)
            if line is not None:
                (own or lost).remove(line)
            if line is not None and self._holds(self._row(line), content):
                self._answered[id(photo)] = line
                kept(photo, self._row(line))
            else:
                left.append(photo)
                self._slots |= {} if line is None else {id(photo): line}
        for name in known:  # boxes of a file's earlier content, or of an earlier model, that no longer exist
            for line in lines.get(place(printable(name)), []):
                if not self._holds(row := self._row(line), hashes[name]) and not any(_notes(row, names[name]).values()):
                    self._replace(line, "")
        return left

    def _row(self, line: int) -> Row:
        return self.lines.rows[line] or {}

    def _place_of(self, row: Row, place: Callable[[str | Path], str]) -> str:
        """Where a row's file lies. If its path was relative to a folder that is not known here, its name alone."""
        if os.path.lexists(row["path"]):
            return place(row["path"])
        path = listed_file(row["path"], self.path)
        return place(path) if os.path.lexists(path) else path.name if row.get("file_hash") else place(row["path"])

    def _line_for(self, photo: Photo, content: str, lines: list[int]) -> int | None:
        """A checked row of this very photo, or else a row that may be replaced. An error's row has no box."""
        box = (photo.box and lines and clipped_box(photo)) or ()
        rows = {line: self._row(line) for line in lines}
        fitting = [line for line, row in rows.items() if _box(row) == box or row["status"] in NO_GUESS]
        usable = [
            line for line in fitting if self._holds(rows[line], content) or not is_checked(rows[line].get("checked"))
        ]
        return min(usable, key=lambda i: (_box(rows[i]) != box, not is_checked(rows[i].get("checked"))), default=None)

    def _holds(self, row: Row, content: str) -> bool:
        """Whether a row still answers for the file that now has this content."""
        if content and row.get("file_hash") and row["file_hash"] != content:
            return False
        return is_checked(row.get("checked")) or (row["model"] == self.model and row["status"] not in NO_GUESS)

    def write(self, photo: Photo, row: Row) -> None:
        if (line := self._slots.pop(id(photo), None)) is not None:
            old, self._answered[id(photo)] = self._row(line), line
            if any(old.get(name) != row[name] for name in ("status", "message", "model")) or row["label"] is not None:
                self._replace(line, self.lines.line(row | _notes(old, photo)))
            if time.monotonic() > self._saved_at + SAVE_EVERY:
                self.save()
            return
        text = self.lines.line(row)
        rest = text.encode()
        if self._cut and rest.startswith(self._cut) and not self._unsaved:
            rest, self._cut = rest[len(self._cut) :], b""
        elif self._cut:
            self._cut, self._loses, self._unsaved = b"", self._loses or not rest.startswith(self._cut), True
        if not self._appending:  # once, so that the header and the line endings are in place
            self.save()
            self._appending = True
        self._require_unchanged()
        try:
            with self.path.open("ab") as file:
                file.write(rest)
        finally:
            self._stamp = self._stamp_now()
        self._answered[id(photo)] = len(self.lines.texts)
        self.lines.texts.append(text)

    def row_of(self, photo: Photo) -> Row:
        """The photo's answer as it now stands in the file."""
        return self.lines.parse(self.lines.texts[self._answered[id(photo)]]) or {}

    def amend(self, photo: Photo, cells: Row, defaults: Row) -> None:
        """Set `cells` in the photo's row, and those of the `defaults` that are empty there, unless it is checked."""
        row, line = self.row_of(photo), self._answered[id(photo)]
        now = {name.lower(): "" if cell is None else str(cell) for name, cell in row.items()}
        cells = cells | {name: cell for name, cell in defaults.items() if not now.get(name.lower())}
        changes = {
            k: cell for k, cell in cells.items() if now.get(k.lower(), "") != ("" if cell is None else str(cell))
        }
        if changes and not is_checked(row.get("checked")):
            respelled = self.lines.line(row).rstrip() != self.lines.texts[line].rstrip()
            self._loses |= respelled or any(now.get(name.lower()) for name in changes)
            self.lines.texts[line], self._unsaved = self.lines.line(row | changes), True

    def _replace(self, line: int, text: str) -> None:
        self._loses |= bool(self._row(line)["label"])
        self.lines.texts[line], self._unsaved = text, True

    def _text(self) -> bytes:
        return (self.lines.header + "".join(self.lines.texts)).encode()

    def _stamp_now(self) -> tuple[int, int] | None:
        return (found.st_size, found.st_mtime_ns) if self.path.exists() and (found := self.path.stat()) else None

    def _require_unchanged(self) -> None:
        if self._stamp != self._stamp_now():
            raise InputError(f"Another program changed {self.path} during the run; run the same command again.")

    def save(self) -> None:
        """Write the whole file, if more has changed than rows added at its end."""
        if not self._unsaved and self.path.exists():
            return
        self._require_unchanged()
        if self._loses and self._found:
            set_aside(self.path, self._found)
            self._found = b""
        with replacing(self.path) as file:
            file.write(self._text() + self._cut)
        self._unsaved, self._stamp, self._saved_at = False, self._stamp_now(), time.monotonic()
