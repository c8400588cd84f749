"""Answers as rows of a CSV or JSON Lines file, which a later run of the same model can finish."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from filelock import FileLock, Timeout

from fieldmark.answer import Answer
from fieldmark.errors import InputError
from fieldmark.photos.decode import clipped_box
from fieldmark.photos.photo import Photo, short_key
from fieldmark.photos.tables import BOX, as_text, from_text

Row = dict[str, Any]


def columns(top: int) -> list[str]:
    names = ["path", "label", "confidence", "runner_up", "novelty", "status", "message", *BOX, "model"]
    return names + [f"{name}_{rank}" for rank in range(2, top + 1) for name in ("label", "confidence")]


def header(top: int = 1) -> Row:
    return {name: name for name in columns(top)}


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def as_row(answer: Answer, model: str, top: int = 1) -> Row:
    row: Row = dict.fromkeys(columns(top))
    row |= {"path": printable(answer.photo.name), "status": answer.status, "message": answer.message, "model": model}
    if answer.box:
        row |= zip(BOX, answer.box, strict=True)
    if ranking := answer.ranking(max(top, 2)):
        row |= {"runner_up": ranking[1][0], "novelty": round(answer.novelty, 4)}
        for rank, (label, confidence) in enumerate(ranking[:top], 1):
            suffix = f"_{rank}" if rank > 1 else ""
            row |= {"label" + suffix: label, "confidence" + suffix: round(confidence, 4)}
    return row


def write_row(file: TextIO, row: Row, *, jsonl: bool = False, flush: bool = True) -> None:
    if jsonl:  # the model comes first, so that even a cut-off line shows whose it is
        file.write(json.dumps({"model": row["model"]} | row, ensure_ascii=False) + "\n")
    else:
        csv.writer(file).writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row.values())
    if flush:
        file.flush()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep other runs off an output file. The system frees the lock of a run that is killed."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"The output {path} must end in .csv or .jsonl.")
    real = path.resolve()
    lock = FileLock(real.with_name(f".fieldmark-{short_key(real.name).hex()[:12]}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing {path}; wait for it, or name another file.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


class AnswerFile:
    """An output file, with the rows that it already holds from this model."""

    def __init__(self, path: Path, model: str, top: int, *, overwrite: bool) -> None:
        self.path, self.model, self.columns = path, model, columns(top)
        self.jsonl = path.suffix.lower() == ".jsonl"
        self._whole = 0
        """How many bytes at the file's start are finished rows."""
        self._done = Counter[bytes]()
        if path.exists() and not overwrite:
            self._done.update(
                short_key(row["path"], *(int(row[name]) for name in BOX if row[name] not in (None, "")))
                for row in self.rows()
            )

    def rows(self) -> Iterator[Row]:
        """The finished rows. A last row that a kill cut short is passed over."""
        with self.path.open("rb") as file:
            self._whole, record = 0, b""
            for line in file:
                record += line
                if not self.jsonl and record.count(b'"') % 2:
                    continue
                if not record.endswith(b"\n"):
                    break
                if row := self._parse(record):
                    yield row
                self._whole, record = self._whole + len(record), b""
        start = b'{"model": "%s"' % self.model.encode() if self.jsonl else ",".join(self.columns).encode() + b"\r"
        if not (self._whole or start.startswith(record[: len(start)])):
            raise self._not_ours()

    def _parse(self, record: bytes) -> Row | None:
        try:
            text = record.decode("utf-8-sig")
            if self.jsonl:
                row = json.loads(text)
            else:
                cells = [from_text(cell) for cell in next(csv.reader(io.StringIO(text, newline="")))]
                if not self._whole and cells == self.columns:
                    return None
                row = dict(zip(self.columns, cells, strict=True))
            if set(row) == set(self.columns) and row["model"] == self.model and (self.jsonl or self._whole):
                return row
        except (ValueError, TypeError, csv.Error) as error:
            raise self._not_ours() from error
        raise self._not_ours()

    def _not_ours(self) -> InputError:
        return InputError(
            f"{self.path} exists and is not from this model with these columns; name another file or pass --overwrite."
        )

    def holds(self, photo: Photo) -> bool:
        """Whether a row answers for this photo or box. Each row does so once."""
        if not self._done:
            return False
        name, box = printable(photo.name), photo.box and clipped_box(photo)
        for key in (short_key(name, *box or ()), short_key(name)):  # the row of an error has no box
            if key in self._done:
                self._done[key] -= 1
                if not self._done[key]:
                    del self._done[key]
                return True
        return False

    def open(self) -> TextIO:
        """The file, ready for more rows."""
        file = self.path.open("a", encoding="utf-8", newline="")
        file.truncate(self._whole)
        if not (self._whole or self.jsonl):
            write_row(file, {name: name for name in self.columns})
        return file
