"""A file of answers on the disk. It is replaced whole, and set aside first if anything in it would be lost."""

import codecs
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.formats.safekeeping import set_aside
from fieldmark.formats.tables.answer_lines import Line, lines_for
from fieldmark.formats.tables.rows import decoded
from fieldmark.photos.identity import stamp
from fieldmark.record.checked import is_checked
from fieldmark.record.columns import FOUND, is_answer_column
from fieldmark.record.rows import Row

SOONEST, TIMES_AS_LONG = 0.25, 100
"""A run saves after so many seconds, or so many times as long as saving took. A kill costs no more work than that."""


def notes_in(row: Row, *, finds: bool = False) -> Row:
    """The cells in columns that `predict` does not fill from its answers."""
    notes = {name: cell for name, cell in row.items() if name == "checked" or not is_answer_column(name)}
    if finds:
        notes.pop(FOUND, None)
    return notes


def _without_half_letter(data: bytes) -> bytes:
    with suppress(UnicodeDecodeError):
        return codecs.getincrementaldecoder("utf-8")().decode(data).encode()
    return data


class AnswerFile:
    def __init__(self, path: Path, columns: list[str], *, overwrite: bool) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"The output {path} must end in .csv, .jsonl or .json.")
        self.path, self._stamp = path, stamp(path)
        self._found = self._saved = path.read_bytes() if path.exists() else b""
        """The file as it stood, until it has been set aside; and as it stands."""
        self._due = time.monotonic() + SOONEST
        self.form = lines_for(path, "", columns)
        self.tail = b""
        """A last line that stops short, as after a kill while it was being copied or written."""
        self.loses = overwrite and not self._is_untouched(FOUND in columns)
        """Whether the next save drops something that a person may have written."""
        if not overwrite:
            self._read(columns)

    def _read(self, columns: list[str]) -> None:
        data, start = self._found, self.form.start.encode()
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if not end and start.startswith(data[: len(start)]):
            return  # its first line was cut short
        if end:  # a cut may lie within a letter
            data = data[:end] + _without_half_letter(data[end:])
        form = lines_for(self.path, decoded(data, self.path), columns)
        if not form.ours:
            raise InputError(f"{self.path} exists and holds no answers; name another file or pass --overwrite.")
        for line in form.lines:  # an unclear mark is refused before any work is done
            if line.row:
                is_checked(line.row.get("checked"), f"{self.path}, the row of {line.row['path']}")
        self.form = form

    def unended(self) -> Line | None:
        """The last line, if it has no ending. It is given one."""
        last = self.form.lines[-1] if self.form.lines else None
        if last is None:
            self.form.header = self.form.header and self.form.header.rstrip("\r\n") + self.form.ending
        elif not last.text.endswith("\n"):
            whole = last.text.endswith("\r")
            last.text += "\n" if whole else self.form.ending
            return None if whole else last
        return None

    def cut_off(self, last: Line) -> None:
        self.form.lines.remove(last)
        self.tail = last.text.removesuffix(self.form.ending).encode()

    @property
    def held_answers(self) -> bool:
        """Whether the file as it stood held answers, or nothing."""
        with suppress(InputError):
            return lines_for(self.path, self._found.decode("utf-8-sig", errors="replace"), []).ours
        return False

    def _is_untouched(self, finds: bool) -> bool:
        """Whether the file has the column `checked`, and nothing in it or in any column of a person's."""
        with suppress(InputError):
            form = lines_for(self.path, decoded(self._found, self.path), [])
            rows = [line.row for line in form.lines if line.text.strip()]
            return form.ours and all(
                row and "checked" in row and not any(notes_in(row, finds=finds).values()) for row in rows
            )
        return False

    @property
    def due(self) -> bool:
        return time.monotonic() > self._due

    def save(self, texts: Iterable[str], *, final: bool) -> None:
        began = time.monotonic()
        data = (self.form.header + "".join(texts)).encode()
        if not final:
            data += self.tail
        elif b"\n" + self.tail not in b"\n" + data:
            self.loses = True
        if data != self._saved or not self._stamp:
            if self._stamp != stamp(self.path):
                raise InputError(f"Another program changed {self.path} during the run; run the same command again.")
            if self.loses and self._found:
                set_aside(self.path, self._found)
                self._found = b""
            with replacing(self.path) as file:
                file.write(data)
            self._saved, self._stamp = data, stamp(self.path)
        now = time.monotonic()
        self._due = now + max(SOONEST, TIMES_AS_LONG * (now - began))
